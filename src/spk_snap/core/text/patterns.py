"""Exclude patterns, matched in bounded time: those of a snapshot or an archive may be anyone's.

pathspec's expressions backtrack, so that each wildcard multiplies the time. Between two wildcards the
leftmost match is as good as any other, and an atomic group commits to it.
"""

import re
from collections.abc import Callable

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from spk_snap.core.errors import ConfigError

_MAX_TEXT = 100_000
_STAR_BEFORE_STAR = re.compile(r"\[\^/\]\*((?:\[\^/\](?![*+])|[^/])*?)(?=\[\^/\]\*)")
_ANYWHERE, _ANY_FOLDERS = "^(?:.+/)?", "(?:/.+)?"


def _committed(expression: str) -> str:
    first, *rest = _STAR_BEFORE_STAR.sub(r"(?>[^/]*?\1)", expression).split(_ANY_FOLDERS)
    if not rest:
        return first
    if first.startswith(_ANYWHERE):
        first = f"^(?>(?:.+?/)??{first.removeprefix(_ANYWHERE)}(?=/))"
    middle = "".join(f"(?>(?:/.+?)??{part}(?=/))" for part in rest[:-1])
    return first + middle + _ANY_FOLDERS + rest[-1]


class _Pattern(GitIgnoreSpecPattern):
    @classmethod
    def pattern_to_regex(cls, pattern: str) -> tuple[str | None, bool | None]:  # type: ignore[override]
        expression, include = super().pattern_to_regex(pattern)
        return expression and _committed(expression), include


def matcher(patterns: list[str]) -> Callable[[str], bool]:
    if sum(len(pattern) + 1 for pattern in patterns) > _MAX_TEXT:
        message = f"the exclude patterns have more than {_MAX_TEXT:,} characters"
        raise ConfigError(message, "Use fewer, with wildcards.")
    try:
        return GitIgnoreSpec.from_lines(patterns, _Pattern, backend="simple").match_file
    except (ValueError, re.error) as error:
        raise ConfigError(f"an exclude pattern is not valid: {error}", "Use gitignore syntax.") from error
