"""The tier `expert`: its ten obligations, and the experiments that gather evidence for them.

Each module imports only those that are listed below it. These run programs, through `coregov.measuring`:

    experiments            the kinds of trial
    controls               the trial that a domain's own commands face
    laboratory             runs a subject, and notes what the obligations need to know about each case
    command_tools, packs   a domain's own commands; the pack file in an export

These are pure, and they are all that `verify` and `require` use:

    obligations            records in, an assessment out
    domains                chooses between a domain's own commands and the built-in tools
    arithmetic             the built-in domain
    interface              what any domain has to provide
    transforms, lemmas     the parts of the protocol that are the same in every domain
    invented               words that mean nothing, for the hidden adversary
"""
