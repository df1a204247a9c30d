"""An opened project. `Workspace` reads, and `LockedRepo`, which holds the lock, alone may write."""
