"""Opening the user's editor."""

import os
import subprocess

from spk_snap.core.errors import RefusedError
from spk_snap.core.reporter import quote
from spk_snap.core.system.programs import FROM_PATH_ALONE


def run_editor(path: str) -> None:
    editor = os.environ.get("EDITOR") or os.environ.get("VISUAL") or ("notepad" if os.name == "nt" else "vi")
    word = f'"{path}"' if os.name == "nt" else quote(path)
    if code := subprocess.call(f"{editor} {word}", shell=True, env=os.environ | FROM_PATH_ALONE):
        raise RefusedError(
            f"the editor ({editor}) exited with {code}, so nothing was changed", "Set EDITOR, and try again."
        )
