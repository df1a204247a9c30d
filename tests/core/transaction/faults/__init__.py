"""The fault harness: fail every step that changes the file system, and see that nothing is lost."""
