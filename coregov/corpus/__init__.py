"""Searching files, folders and object stores, such as a training corpus, in place of git history."""
