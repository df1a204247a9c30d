"""The two files that all of Spec Kit's extensions share: their registry, and their hooks."""

import json
import re
from difflib import SequenceMatcher

import yaml

from spk_snap.api.setup.extension_files import HOOKS, ID, REGISTRY, read
from spk_snap.core.text import lines as text
from spk_snap.kits.files import table

COMMENT = re.compile(r"(^|\s+)#.*")
_BLANK_HOOKS = {"installed": [], "settings": {"auto_execute_hooks": True}, "hooks": {}}


def shared_records(root: str) -> dict[str, object]:
    """The two files that all extensions share, parsed. Raises ValueError, naming one that does not parse."""
    records: dict[str, object] = {}
    for path, parse in ((HOOKS, yaml.safe_load), (REGISTRY, json.loads)):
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
    old, new = text.read(before), text.read(after)
    if old is None or new is None:
        return None
    mine, theirs = text.bare_lines(old.lines), text.bare_lines(new.lines)
    lines: list[str] = []
    matcher = SequenceMatcher(None, [COMMENT.sub("", line) for line in mine], theirs, autojunk=False)
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            lines += mine[start:end]
            continue
        for line in mine[start:end]:
            if not line.strip() or line.lstrip().startswith("#"):
                lines.append(line)
            elif comment := COMMENT.search(line):
                lines.append(comment[0].strip())
        lines += theirs[new_start:new_end]
    result = old.rewrite(text.with_endings(lines, old.newline), True)
    try:
        return result if yaml.safe_load(result) == yaml.safe_load(after) else None
    except yaml.YAMLError:
        return None


def without_us(root: str) -> dict[str, bytes | None]:
    """Those that name our extension, as they would be without it; None if blank. Raises ValueError."""
    raw = {path: read(root, path) or b"" for path in (HOOKS, REGISTRY)}
    if not any(ID.encode() in data for data in raw.values()):
        return {}
    records, found = shared_records(root), dict[str, bytes | None]()
    registry, old = table(records[REGISTRY]), table(records[HOOKS])
    if table(registry.get("extensions")).pop(ID, None) is not None:
        found[REGISTRY] = (
            text.restyle(json.dumps(registry, indent=2).encode(), raw[REGISTRY])
            if registry["extensions"]
            else None
        )
    new = dict(old)
    if isinstance(old.get("installed"), list):
        new["installed"] = [key for key in old["installed"] if key != ID]
    for event, hooks in table(old.get("hooks")).items():
        rest = [h for h in hooks if table(h).get("extension") != ID] if isinstance(hooks, list) else hooks
        if rest != hooks:
            new["hooks"] = {key: rest if key == event else each for key, each in new["hooks"].items()}
            if not rest:
                del new["hooks"][event]
    if new == _BLANK_HOOKS != old and b"#" not in raw[HOOKS]:
        found[HOOKS] = None
    elif new != old:
        plain = yaml.safe_dump(new, sort_keys=False, allow_unicode=True).encode()
        found[HOOKS] = with_comments(raw[HOOKS], plain)
        if found[HOOKS] is None:
            raise ValueError(f"the comments in {HOOKS} would be lost")
    return found
