"""`.spk-snap.toml`: its keys, reading it however an editor saved it, and saying what is wrong with it."""

import os
import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from spk_snap.core.errors import ConfigError
from spk_snap.core.results import Policy
from spk_snap.core.store.records import Scope, is_safe_path
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode, is_binary
from spk_snap.core.worktree.names import CONFIG_NAME, DEFAULT_STORE

POLICIES: tuple[Policy, ...] = ("merge", "track", "keep", "upstream")
_Count = Annotated[int, Meta(ge=0)]
_Positive = Annotated[int, Meta(ge=1)]


class Retention(Struct, frozen=True):
    keep_last: _Count = 10
    keep_days: _Count = 30
    max_checkpoints: _Positive | None = None
    max_checkpoint_days: _Positive | None = None


class Limits(Struct, frozen=True):
    max_files: _Positive = 1_000_000
    max_bytes: _Positive = 20_000_000_000


class Config(Struct, frozen=True):
    keep: list[str] = []
    track: list[str] = []
    merge: list[str] = []
    upstream: list[str] = []
    exclude: list[str] = []
    omit: list[str] = []
    share: list[str] = []
    store: str = DEFAULT_STORE
    home: bool = True
    lock: bool = True
    locked: bool = False
    read_only: bool = False
    retention: Retention = Retention()
    limits: Limits = Limits()


def configured(scope: Scope, config: Config) -> Scope:
    """`scope` with the config's own paths and patterns."""
    own = {path: policy for policy in POLICIES for path in getattr(config, policy)}
    return Scope(scope.rules | own, scope.skip, config.exclude)


def is_omitted(path: str, omit: list[str]) -> bool:
    return any(path == each or path.startswith(each + "/") for each in omit)


_TABLES: dict[str, type[msgspec.Struct]] = {"": Config, "retention": Retention, "limits": Limits}
_MEND = f"Mend {CONFIG_NAME}, or move it away to use the defaults."
# A comment, a literal string, or a basic string, which may end in the backslash of a Windows path.
# One that is left open matches too: backtracking over its backslashes would never end.
_TOKEN = r"""#.*|'[^'\n]*'|"(?:\\\\|\\"(?!\s*(?:[,\]#]|$))|[^"\n])*"?"""
_ESCAPE = r'\\\\|\\"(?!$)|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}|\\'


def load_config(root: str) -> Config:
    path = os.path.join(root, CONFIG_NAME)
    if not os.path.lexists(path):
        return Config()
    try:
        data = read_file(os.path.realpath(path), 1 << 20)
    except OSError as error:
        raise ConfigError(f"{CONFIG_NAME} cannot be read: {error.strerror}", _MEND) from error
    return parse_config(data)


def parse_config(data: bytes) -> Config:
    has_only_comments = all(line.lstrip()[:1] in (b"", b"#") for line in data.splitlines())
    if has_only_comments and data.isascii() and b"\0" not in data:
        return Config()  # `init` leaves it so, and loading the parser takes a twentieth of a command's time.
    import tomllib

    text = decode(data)
    if (odd := re.search("[\udc80-\udcff]", text)) or is_binary(data):
        line = text.count("\n", 0, odd.start()) + 1 if odd else 1
        raise ConfigError(f"{CONFIG_NAME} is not UTF-8 (line {line})", "Save it as UTF-8.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\\" in text:
        text = re.sub(_TOKEN, _with_plain_backslashes, text, flags=re.MULTILINE)
    try:
        table = tomllib.loads(text)
        _check_keys(table, "")
        config = msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).replace("`", "").replace(" | null", "").partition(" - at $.")
        hint = _MEND
        if cause.startswith("Expected array"):
            hint = f'Write a list, such as: {key} = ["docs/notes"]'
        raise ConfigError(f"{CONFIG_NAME}: {key}: {cause[:1].lower()}{cause[1:]}", hint) from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{CONFIG_NAME} is not valid TOML: {error}", _MEND) from error
    return _cleaned(config)


def _with_plain_backslashes(token: re.Match[str]) -> str:
    """In "docs\\notes" people mean a folder, never a line break."""
    if not token[0].startswith('"'):
        return token[0]
    return re.sub(_ESCAPE, lambda escape: escape[0] if len(escape[0]) > 1 else "\\\\", token[0])


def _check_keys(table: dict[str, Any], section: str) -> None:
    for key, value in table.items():
        if key not in _TABLES[section].__struct_fields__:
            where = f" under [{section}]" if section else ""
            raise ConfigError(f"{CONFIG_NAME}: unknown key {key}{where}", _suggestion(key, section))
        if key in _TABLES and isinstance(value, dict):
            _check_keys(value, key)


def _suggestion(key: str, section: str) -> str:
    from difflib import get_close_matches

    homes = {field: name for name, shape in _TABLES.items() for field in shape.__struct_fields__}
    for match in get_close_matches(key.lower(), homes, n=1):
        if homes[match] == section:
            return f"Did you mean {match}?"
        where = f"under [{homes[match]}]" if homes[match] else "above any [section]"
        return f"Did you mean {match}, {where}?"
    return f"The keys here are: {', '.join(_TABLES[section].__struct_fields__)}."


def _cleaned(config: Config) -> Config:
    changes: dict[str, Any] = {"store": _path("store", config.store)}
    owners: dict[str, str] = {}
    for policy in ("keep", "track", "merge", "upstream"):
        changes[policy] = [_path(policy, path) for path in getattr(config, policy)]
        for path in changes[policy]:
            if owners.setdefault(path, policy) != policy:
                message = f"{CONFIG_NAME}: {path} is under both {owners[path]} and {policy}"
                raise ConfigError(message, "Give each path one policy.")
    changes["omit"] = [_path("omit", path) for path in config.omit]
    changes["exclude"] = [_pattern(pattern) for pattern in config.exclude]
    changes["share"] = [_pattern(pattern.strip()) for pattern in config.share]
    return msgspec.structs.replace(config, **changes)


def _path(key: str, written: str) -> str:
    path = written.strip().replace("\\", "/")
    cleaned = "/".join(part for part in path.split("/") if part not in ("", "."))
    problem, hint = "", "Name a path below the project's root, such as docs/notes."
    if path.startswith(("/", "~")) or path[1:3] == ":/" or ".." in path.split("/"):
        problem = "is not inside the project"
        hint = "Set SPK_SNAP_STORE to keep the store elsewhere." if key == "store" else hint
    elif not is_safe_path(cleaned):
        problem = "cannot be used"
    elif "*" in cleaned or "?" in cleaned:
        problem, hint = "is a pattern", "Name a file or folder. Only exclude and share take patterns."
    if problem:
        raise ConfigError(f'{CONFIG_NAME}: {key}: "{written}" {problem}', hint)
    return cleaned


def _pattern(written: str) -> str:
    """Backslashes separate folders, except where gitignore syntax needs one to escape a character."""
    pattern = re.sub(r"\\(?![#!\[\] ])", "/", written)
    return re.sub(r"^(!?)(?:\./+)+", r"\1/", pattern)
