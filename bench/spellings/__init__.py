"""Small programs with planted bugs, each spelt in a way that its seed decides."""
