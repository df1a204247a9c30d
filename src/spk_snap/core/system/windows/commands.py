"""Finding a program on Windows, and writing the one line that it gets in place of a list of words."""

import ntpath
import os
import re
from collections.abc import Sequence

from spk_snap.core.errors import ProgramError

#: What CreateProcess can start, in the order of cmd.exe. PATHEXT lists more, which need a shell.
_RUNNABLE = (".com", ".exe", ".bat", ".cmd")
#: With /s, cmd.exe drops the outer quotes of what follows /c, and takes the rest as it is.
_SCRIPT_FOLLOWS = ["/s", "/c"]


def candidates(name: str, cwd: str) -> list[str]:
    """A bare name is never looked for in the current folder, which may be a stranger's project."""
    if ntpath.dirname(name):
        places = [ntpath.normpath(ntpath.join(cwd, name))]
    else:
        folders = (folder.strip('"') for folder in os.environ.get("PATH", "").split(";"))
        places = [ntpath.join(folder, name) for folder in folders if ntpath.isabs(folder)]
    return [place + ending for place in places for ending in ("", *_RUNNABLE)]


def is_runnable(path: str) -> bool:
    return path.lower().endswith(_RUNNABLE)


def _cmd() -> str:
    return ntpath.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "cmd.exe")


def shell_command(script: str) -> list[str]:
    return [_cmd(), "/d", *_SCRIPT_FOLLOWS, script]


def command_line(words: Sequence[str]) -> str:
    from subprocess import list2cmdline

    if words[0].lower().endswith((".bat", ".cmd")):
        script = " ".join(map(_for_batch_file, words))
        if "\n" in script or "\r" in script or script.count("%") > 1:
            message = (
                f"cannot run {words[0]} with a line break or two % in its words: cmd.exe would change it"
            )
            raise ProgramError(message, "Name the program that this batch file starts.", 126)
        words = [_cmd(), "/d", "/e:on", "/v:off", *_SCRIPT_FOLLOWS, script]
    if ntpath.basename(words[0]).lower() == "cmd.exe" and list(words[-3:-1]) == _SCRIPT_FOLLOWS:
        return f'{list2cmdline(words[:-1])} "{words[-1]}"'
    return list2cmdline(words)


def _for_batch_file(word: str) -> str:
    """cmd.exe reads a batch file's arguments as script, so `a&b` would run b."""
    if re.fullmatch(r"[\w#$*+./:?@\\-]+", word):
        return word
    return '"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) + '"'
