"""The content merge: functions on the bytes of one file, which touch no file."""

from spk_snap.merge.formats import (
    DEFINITION,
    Choice,
    Format,
    Hunk,
    Kind,
    Replacement,
    Side,
    add_to_settings,
    by_function,
    commands,
    format_of,
    has_markers,
    is_script,
    kind_of,
    without_formatters_work,
)

from .merger import Reason, Result, merge, syntax_error

__all__ = [
    "DEFINITION",
    "Choice",
    "Format",
    "Hunk",
    "Kind",
    "Reason",
    "Replacement",
    "Result",
    "Side",
    "add_to_settings",
    "by_function",
    "commands",
    "format_of",
    "has_markers",
    "is_script",
    "kind_of",
    "merge",
    "syntax_error",
    "without_formatters_work",
]
