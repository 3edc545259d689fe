"""What makes a shape model."""
