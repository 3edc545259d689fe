"""The two papers' experiments, repeated on public data."""
