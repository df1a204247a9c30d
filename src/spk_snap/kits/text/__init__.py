"""Reading the kinds of text that kits ship."""
