"""The papers' own feature-based methods, to measure ours against."""
