"""What only Windows needs. `commands` has only rules about text, and loads anywhere."""
