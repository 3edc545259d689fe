"""Everything that makes a model. Tracking never imports it."""
