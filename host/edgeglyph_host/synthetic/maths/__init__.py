"""New handwritten expressions from real ones."""
