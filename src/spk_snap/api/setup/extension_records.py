"""The two files that all of Spec Kit's extensions share: their registry, and their hooks."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from spk_snap.api.setup.extension_files import ID, REGISTRY, registry_text
from spk_snap.api.setup.files import read
from spk_snap.core.text import lines as text
from spk_snap.core.text.diff import diff
from spk_snap.kits.files import dump_yaml, table
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST

_COMMENT = re.compile(r"(^|\s+)#.*")
_BLANK_HOOKS = {"installed": [], "settings": {"auto_execute_hooks": True}, "hooks": {}}


def shared_records(root: str) -> dict[str, object]:
    """The two files that all extensions share, parsed. Raises ValueError, naming one that does not parse."""
    import yaml  # It is slow to load.

    records: dict[str, object] = {}
    for path, parse in ((HOOK_LIST, yaml.safe_load), (REGISTRY, json.loads)):
        try:
            records[path] = parse((read(root, path) or b"").decode().rstrip() or "{}")
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else getattr(error, "lineno", None)
            raise ValueError(f"{path} does not parse" + (f" at line {line}" if line else "")) from error
    return records


def is_contained(old: object, new: object) -> bool:
    """Whether `new` still says all that `old` did, apart from what it said of our extension."""
    if isinstance(old, dict):
        later = new if isinstance(new, dict) else {}
        return old.get("extension") == ID or all(is_contained(old[key], later.get(key)) for key in old)
    if isinstance(old, list):
        candidates = [*new, None] if isinstance(new, list) else [None]
        return all(any(is_contained(item, each) for each in candidates) for item in old)
    return old is None or old == new


def with_comments(before: bytes, after: bytes) -> bytes | None:
    """specify writes its YAML afresh. This is `after` with the comments of `before`, if they fit."""
    import yaml

    mine, theirs = text.lines_of(before), text.lines_of(after)
    lines, at = list[str](), 0
    for start, end, new_start, new_end in diff([_COMMENT.sub("", line) for line in mine], theirs):
        lines += [*mine[at:start], *_comments(mine[start:end]), *theirs[new_start:new_end]]
        at = end
    result = text.restyle(text.joined(lines + mine[at:]), before)
    try:
        return result if yaml.safe_load(result) == yaml.safe_load(after) else None
    except yaml.YAMLError:
        return None


def only_comments(data: bytes) -> bytes:
    return text.joined(line.strip() for line in _comments(text.lines_of(data)) if line.strip())


def _comments(lines: list[str]) -> Iterator[str]:
    """With the blank lines among them."""
    for line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            yield line
        elif comment := _COMMENT.search(line):
            yield comment[0].strip()


def without_us(root: str) -> dict[str, bytes | None]:
    """Those that name our extension, as they would be without it; None if blank. Raises ValueError."""
    raw = {path: read(root, path) or b"" for path in (HOOK_LIST, REGISTRY)}
    if not any(ID.encode() in data for data in raw.values()):
        return {}
    records, found = shared_records(root), dict[str, bytes | None]()
    registry, old = table(records[REGISTRY]), table(records[HOOK_LIST])
    if table(registry.get("extensions")).pop(ID, None) is not None:
        found[REGISTRY] = registry_text(root, registry) if registry["extensions"] else None
    if (new := _without_our_hooks(old)) == old:
        return found
    if new == _BLANK_HOOKS and b"#" not in raw[HOOK_LIST]:
        return found | {HOOK_LIST: None}
    if (data := with_comments(raw[HOOK_LIST], dump_yaml(new).encode())) is None:
        raise ValueError(f"the comments in {HOOK_LIST} would be lost")
    return found | {HOOK_LIST: data}


def _without_our_hooks(old: dict[str, Any]) -> dict[str, Any]:
    new = deepcopy(old)
    if isinstance(old.get("installed"), list):
        new["installed"] = [key for key in old["installed"] if key != ID]
    for event, hooks in table(old.get("hooks")).items():
        if isinstance(hooks, list) and hooks:
            new["hooks"][event] = [hook for hook in hooks if table(hook).get("extension") != ID]
            if not new["hooks"][event]:
                del new["hooks"][event]
    return new
