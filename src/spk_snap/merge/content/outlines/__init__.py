"""The outline of each format: a function from a file's lines to its nodes."""
