"""`browse`: the history as one page. `timeline` gathers it, and `page` writes it."""
