"""The ten obligations of the tier `expert`: a dossier in, an assessment out."""
