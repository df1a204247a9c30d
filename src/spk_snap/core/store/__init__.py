"""The durable, deduplicating store. `docs/format.md` describes what it writes."""
