"""Checks what a diagnosis and a guard claim, with a debugger and a compiler."""
