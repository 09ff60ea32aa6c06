"""The ten obligations of the tier `expert`: `ObligationInputs` in, an `Assessment` out.

They decide `require --tier expert`, so they are pure, and they believe no recorded verdict that they can
work out again. Two rules hold for all ten.

First, a fault in any record fails the obligation. Otherwise a team could run again until one run passed.

Second, the minimum amount of evidence has to be in a single record that counts in the subject's favor.
Otherwise an obligation could hold on no evidence, or on small runs that were each picked for passing.
"""
