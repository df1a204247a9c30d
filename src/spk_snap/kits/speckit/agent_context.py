"""The agent-context extension, which keeps a part of the agents' context files current."""

import json
import os

from spk_snap.core.system.fs import save
from spk_snap.kits.files import Files, FolderFiles, first_text, table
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


def serve_every_agent(root: str) -> None:
    """Each agent's plan command used to update that agent's file. The extension updates only one."""
    files = FolderFiles(root)
    defaults, config = table(files.json(_DEFAULTS).get("agents")), files.read(CONFIG) or b""
    names = filter(None, (first_text(defaults.get(key)) for key in Bookkeeping(files).agents))
    distinct = {os.path.realpath(os.path.join(root, name)): name for name in names}
    if len(distinct) > 1:
        listed = json.dumps(sorted(distinct.values())).encode()
        save(
            os.path.join(root, CONFIG), config.replace(b"\ncontext_files: []", b"\ncontext_files: " + listed)
        )
