"""Labelled data sets in memory, and their augmentation."""
