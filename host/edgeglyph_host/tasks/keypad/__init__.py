"""Characters drawn on a grid of keys."""
