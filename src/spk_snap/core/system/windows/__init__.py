"""What only Windows needs. `commands` and `names` are plain text rules, and load anywhere."""
