"""Whether a file holds a login or a key. A wrong yes only leaves the file out."""

import os
import re

from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode
from spk_snap.kits.kit import matches

_OFTEN_SECRET = (
    "*mcp.json", "*settings.json", "*.local.*", "*auth.json", "*credentials*", "*secret*", "*token*", "*.env",
    "*.env.*", "*.pem", "*.key", "opencode.json", ".codex/config.toml", "*local-config.yml", "*netrc",
    "*.pgpass", "*.p12", "*.pfx",
)  # fmt: skip
#: Ends the reason for which a carry leaves a file out.
MAY_HOLD_KEY = "may hold a login or key, which is never carried"
#: Leads a list of such files.
NOT_SEARCHED = "look before you share it. It was not searched for keys, and has files that often hold one:"
_LARGEST = 1 << 20
_NAME = (
    r"(?:(?<!env_)key|token|secret|passw(?:or)?d|passphrase|credentials?|auth|authorization|cookie|"
    r"[_-]pat|[_-]pass|dsn)"
)
#: A value that only names a variable or a file is no key.
_VALUE = r"""(?!(?:Bearer )?(?:\$|\{env:|\{file:))[^\s"']"""
#: These mean the same in any text.
_SURE_SIGNS = (
    r"""://[^\s/:@"']+:[^\s/@"'$]+@""",
    r"\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|eyJ)[\w-]{16}",
    r"PRIVATE KEY-----",
)
_PLACEHOLDERS = (":password@", ":pass@", ":PASSWORD@", ":<password>@")
_SIGNS = (
    rf"""{_NAME}["']?\s*[:=]\s*["']{_VALUE}""",  # "API_KEY": "..."
    rf"""{_NAME}={_VALUE}""",  # In a command or an address.
    rf"""--[\w-]*{_NAME}(?:["']\s*,\s*["']| +)(?!-){_VALUE}""",  # "--token", "..."
    rf"""\b(?:Bearer|Basic) {_VALUE}{{8}}""",
    *_SURE_SIGNS,
)
#: The tables in which agents take keys under any name. There, a long run of letters and digits is one.
_TABLE = r"""(?:env|environment|headers)["']?\s*(?:[:=]\s*\{[^}]*|\][^\[]*)"""
_RANDOM = r"(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])[A-Za-z0-9]{20}"


def often_holds_tokens(path: str) -> bool:
    return matches(path.lower(), _OFTEN_SECRET)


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


def line_with_key(data: bytes, *known: bytes | None) -> int | None:
    """The number of the first line of a prose or script that has a key which none of the `known` texts has.

    Such texts talk about tokens, so there a value must also look like one.
    """
    random = r"(?=[\w+/-]{0,40}[0-9])(?=[\w+/-]{0,40}[a-z])[\w+/-]{12}"
    named = rf"""(?:{_NAME}["']?\s*[:=]\s*["']?|\bBearer ){random}"""
    text, others = decode(data), [decode(each) for each in known if each]
    for found in re.finditer("|".join([*_SURE_SIGNS, named]), text, re.IGNORECASE):
        if not (found[0].endswith(_PLACEHOLDERS) or any(found[0] in each for each in others)):
            return text.count("\n", 0, found.start()) + 1
    return None
