"""Merging: find the edits, route them, apply each, audit the result, and record it. See `pipeline.py`."""
