"""Facts in; each claim's state and every finding out. No I/O."""
