"""Whole jobs, from an input to its files: one clip, a batch, or a live source."""
