"""Whether a settings file holds a login or a key. A wrong yes only leaves the file unsaved."""

import os
import re

from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode

_LARGEST = 1 << 20
_NAME = (
    r"(?:(?<!env_)key|token|secret|passw(?:or)?d|passphrase|credentials?|auth|authorization|cookie|"
    r"[_-]pat|[_-]pass|dsn)"
)
#: A value that only names a variable or a file is no key.
_VALUE = r"""(?!(?:Bearer )?(?:\$|\{env:|\{file:))[^\s"']"""
_SIGNS = (
    rf"""{_NAME}["']?\s*[:=]\s*["']{_VALUE}""",  # "API_KEY": "..."
    rf"""{_NAME}={_VALUE}""",  # In a command or an address.
    rf"""--[\w-]*{_NAME}(?:["']\s*,\s*["']| +)(?!-){_VALUE}""",  # "--token", "..."
    rf"""\b(?:Bearer|Basic) {_VALUE}{{8}}""",
    r"""://[^\s/:@"']+:[^\s/@"'$]+@""",
    r"\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|eyJ)[\w-]{16}",
    r"PRIVATE KEY-----",
)
#: The tables in which agents take keys under any name. There, a long run of letters and digits is one.
_TABLE = r"""(?:env|environment|headers)["']?\s*(?:[:=]\s*\{[^}]*|\][^\[]*)"""
_RANDOM = r"(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])[A-Za-z0-9]{20}"


def holds_key(place: str) -> bool:
    if not os.path.isfile(place):
        return False
    try:
        return is_key_in(read_file(os.path.realpath(place), _LARGEST))
    except OSError:
        return True


def is_key_in(settings: bytes) -> bool:
    text = decode(settings)
    if re.search("|".join(_SIGNS), text, re.IGNORECASE):
        return True
    return any(re.search(_RANDOM, table) for table in re.findall(_TABLE, text, re.IGNORECASE))
