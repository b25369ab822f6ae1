"""Makes a labelled set from a program and some seeds."""
