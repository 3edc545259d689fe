"""The frame loop and what it needs beyond the two papers."""
