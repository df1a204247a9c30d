"""JSON, TOML and YAML: by key, in the user's own text."""
