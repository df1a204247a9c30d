"""`upgrade`: planning it, rehearsing it in a copy, and running it."""
