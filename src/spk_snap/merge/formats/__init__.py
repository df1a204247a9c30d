"""Merging the contents of one file: functions on bytes, which touch no file."""

from .markers import has_markers
from .merger import marked, merge, syntax_error, without_formatters_work
from .model import Choice, Hunk, Kind, Merged, Prefer, Replacement, Side
from .scripts import DEFINITION, by_function
from .strategies import add_to_settings
from .table import Format, format_of, is_script, kind_of

__all__ = [
    "DEFINITION",
    "Choice",
    "Format",
    "Hunk",
    "Kind",
    "Merged",
    "Prefer",
    "Replacement",
    "Side",
    "add_to_settings",
    "by_function",
    "format_of",
    "has_markers",
    "is_script",
    "kind_of",
    "marked",
    "merge",
    "syntax_error",
    "without_formatters_work",
]
