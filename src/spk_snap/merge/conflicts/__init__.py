"""Conflicts: where they are kept, their file format, how they are shown, and resolving them."""
