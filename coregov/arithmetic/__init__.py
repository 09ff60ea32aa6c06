"""The public home of the bundled generator of word problems."""
