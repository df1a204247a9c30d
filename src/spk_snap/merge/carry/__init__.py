"""`carry`: merging the edits that one state has onto the same roles in another."""
