"""The kinds of claim, their quorums and their states. No I/O."""
