"""Spec Kit's YAML files. PyYAML is slow to load, so that waits until a text needs it."""

from functools import lru_cache
from typing import Any

from spk_snap.kits.files import table

#: PyYAML's C loader recurses without a limit, so deep nesting would end the process.
_MOST_BRACKETS = 2000


@lru_cache(maxsize=4096)  # Every manifest and front matter of a large project. Callers must not change them.
def parsed(text: str) -> dict[str, Any]:
    if not text:
        return {}
    import yaml

    is_shallow = sum(map(text.count, ("[", "{", "- ", "? "))) < _MOST_BRACKETS
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader) if is_shallow else yaml.SafeLoader
    try:
        return table(yaml.load(text, loader))
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}


def dumped(value: dict[str, Any]) -> str:
    """As Spec Kit writes it."""
    import yaml

    return yaml.dump(value, sort_keys=False, allow_unicode=True)
