"""The measurements. Each is a function of the sets' folders, and prints a table."""
