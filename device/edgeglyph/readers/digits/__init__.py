"""Numbers on paper and in meters' windows."""
