"""The set `collector`: an interpreter with planted bugs, whose runs are long."""
