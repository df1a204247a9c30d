"""Decoding, diffs, patches and patterns."""
