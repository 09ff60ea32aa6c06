"""The built-in domain, arithmetic word problems: its verifier and its generators."""
