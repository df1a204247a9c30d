"""All or nothing: the journal, running the command, and recovery."""
