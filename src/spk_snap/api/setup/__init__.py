"""What `init` adds to a project."""
