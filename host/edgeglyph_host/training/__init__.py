"""The one training loop, and conversion to int8."""
