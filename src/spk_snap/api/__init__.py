"""`Project` and `Fleet`, and the work behind their methods."""
