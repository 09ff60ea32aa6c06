"""The built-in domain, arithmetic word problems. `checks` and `generators` implement the interface."""

# Records hold a digest of this name. Change it whenever the verifier accepts other traces, or the
# generators make other cases, so that old records aren't taken for the work of the new code.
VERSION = "arithmetic-1"
