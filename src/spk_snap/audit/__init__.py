"""The checker that decides whether a merge's result may be written.

The merge may guess. This package may not: it has no threshold, and it shares no code with `merge` or
`bases`. `sequences.py` has the rule, `texts.py` applies it to one file, and `states.py` to a project.
"""
