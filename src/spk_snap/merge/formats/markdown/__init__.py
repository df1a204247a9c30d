"""Markdown: front matter by key, sections followed when moved, then lines, then words."""
