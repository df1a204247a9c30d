"""`.spk-snap.toml`: its keys and their defaults."""

from typing import Annotated

from msgspec import Meta, Struct

from spk_snap.core.worktree.names import DEFAULT_STORE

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
    store: str = DEFAULT_STORE
    lock: bool = True
    locked: bool = False
    read_only: bool = False
    retention: Retention = Retention()
    limits: Limits = Limits()


def is_omitted(path: str, omit: list[str]) -> bool:
    return any(path == each or path.startswith(each + "/") for each in omit)
