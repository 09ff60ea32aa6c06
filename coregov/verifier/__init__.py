"""All that `verify` and `require` trust."""
