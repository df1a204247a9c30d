"""The agent-context extension, which keeps a part of the agents' context files current."""

from spk_snap.kits.files import Files, first_text, table
from spk_snap.kits.speckit.bookkeeping import Bookkeeping
from spk_snap.kits.speckit.yaml_text import parsed

KEY = "agent-context"
CONFIG = f".specify/extensions/{KEY}/{KEY}-config.yml"
_DEFAULTS = f".specify/extensions/{KEY}/{KEY}-defaults.json"


def updated_files(files: Files, bookkeeping: Bookkeeping) -> list[str] | None:
    """None without the extension."""
    if KEY not in bookkeeping.extensions:
        return None
    config = parsed(files.text(CONFIG))
    if isinstance(listed := config.get("context_files"), list) and listed:
        return [name.removeprefix("./") for name in map(first_text, listed) if name]
    default = table(files.json(_DEFAULTS).get("agents")).get(bookkeeping.default)
    named = first_text(config.get("context_file"), default, bookkeeping.options.get("context_file"))
    return [named.removeprefix("./")] if named else []
