"""The checker that decides whether a merge's result may be written.

The merge may guess. This package may not: it has no threshold, and it imports nothing of the merge.
`sequences.py` has the rule of counts and order, `structure.py` and `calls.py` those that counting cannot see,
`texts.py` applies them to one file, and `states.py` to a project. `normal/` has what it knows of each format.
"""
