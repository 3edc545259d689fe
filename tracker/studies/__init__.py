"""Measurements of the tracker and of the papers' claims."""
