"""Normal forms, and the proof by them that a change is only a formatter's work."""
