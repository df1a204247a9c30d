"""The project's files: which are protected, reading them into a tree, and writing a tree back."""
