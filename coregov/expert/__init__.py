"""The ten obligations of the tier `expert`, and the experiments that feed them."""
