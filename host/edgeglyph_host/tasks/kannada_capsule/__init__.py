"""The Kannada reader as a capsule network, beside the default."""
