"""One module for each verb. Its `run` declares the options, and the docstring of `run` is its help.

`run` takes a `Context` and keywords, and returns the exit code. No module here imports typer.
"""

from collections.abc import Callable

from spk_snap import __version__
from spk_snap.cli.context import Context
from spk_snap.cli.startup import import_msgspec
from spk_snap.cli.terminal import out

Run = Callable[..., int]

#: The first help page, in its order.
SECTIONS = {
    "Upgrade": ("upgrade", "conflicts", "resolve", "doctor", "edits", "carry"),
    "Protect": ("init", "checkpoint", "wrap"),
    "Look": ("status", "list", "show", "diff", "log", "browse"),
    "Go back": ("undo", "restore", "rollback"),
    "Many projects": ("fleet",),
    "For scripts and agents": ("begin", "commit", "hook", "mcp"),
    "Upkeep": ("recover", "verify", "delete", "forget", "gc", "export", "import", "uninstall"),
}
NAMES = [name for names in SECTIONS.values() for name in names]


class Group:
    """The `run` of a verb that has verbs of its own."""

    def __init__(self, help: str, **verbs: Run) -> None:
        self.help, self.verbs = help, verbs


def load(name: str) -> Run | Group:
    """`name` is one of `NAMES`."""
    if name != "hook":  # It mostly needs no msgspec.
        import_msgspec()
    module = f"{__name__}.{'import_' if name == 'import' else name}"
    found: Run | Group = __import__(module, fromlist=["run"]).run
    return found


def version(context: Context) -> int:
    out(f"spk-snap {__version__}")
    return 0
