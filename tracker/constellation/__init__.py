"""The constellation model of Weber et al. (2000), and the part detectors that feed it."""
