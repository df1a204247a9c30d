"""The only layer that writes, renames, syncs, locks or starts a process."""
