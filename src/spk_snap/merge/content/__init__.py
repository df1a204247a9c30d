"""The content merge: functions on the bytes of one file, which touch no file.

`merger.py` has the one entry. `strategies.py` tries the ways to merge, `tree.py` is the merge over nodes, and
`formats.py` lists the formats, each with its outline in `outlines/`.
"""

from . import commands
from .formats import BASH, TOML, Format, format_of, is_script
from .instructions import kit_blocks
from .merger import Reason, Result, merge, syntax_error, without_formatters_work
from .regions import Choice, Hunk, Replacement, Side, has_markers
from .scripts import DEFINITION, by_function
from .settings import add_to_settings, remove_from_settings
from .strategies import merged_lines
from .syntax import toml_value

__all__ = [
    "BASH",
    "DEFINITION",
    "TOML",
    "Choice",
    "Format",
    "Hunk",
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
    "kit_blocks",
    "merge",
    "merged_lines",
    "remove_from_settings",
    "syntax_error",
    "toml_value",
    "without_formatters_work",
]
