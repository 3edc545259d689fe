"""What makes a head model."""
