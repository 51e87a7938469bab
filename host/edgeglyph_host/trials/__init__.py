"""Long measurements of the standalone reader, for `host trial`."""
