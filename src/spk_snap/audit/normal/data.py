"""The normal forms of JSON and TOML."""

import re

from spk_snap.audit.normal.code import TRIPLE_QUOTES, long_strings, with_verbatim_strings
from spk_snap.audit.normal.form import Dialect, NormalForm, Place, Rank, Structure, indentation
from spk_snap.audit.normal.markdown import MARKDOWN
from spk_snap.audit.normal.yaml import YAML
from spk_snap.kits.text import jsonc

_JSON_WORD = re.compile(r'"(?:[^"\\]++|\\.)*+"?|//.*|[\w.+-]+|\S')
_TOML_STRING = r"""\#.* | (?s: \"{3} (?:[^\\]|\\.)*? (?:\"{3,5}|\Z) | '{3} .*? (?:'{3,5}|\Z) )
    | "(?:[^"\\\n]++|\\.)*+"? | '[^'\n]*+'?"""
_TOML_TABLE = re.compile(r"""\s*\[\[?[\w"' .-]+\]\]?\s*(#.*)?""")


def _json_words(line: str) -> list[str]:
    return _JSON_WORD.findall(line.rstrip())


def _load_json(source: str) -> object:
    return {} if jsonc.is_empty(source) else jsonc.load(source)


# Word by word, so that nothing can be joined to a comment.
_TOKENS = Dialect(
    reading=lambda lines: [word for line in lines for word in _json_words(line)],
    is_ambiguous=lambda _: False,
    core=lambda line: " ".join(_json_words(line)),
)
_JSON_STRUCTURE = YAML.structure._replace(is_by_custom=True)
JSON = NormalForm(_json_words, lambda lines: [Place(_TOKENS)] * len(lines), _JSON_STRUCTURE, _load_json)


def _toml_rank(line: str) -> Rank | None:
    if line.lstrip().startswith("#"):
        return None
    if _TOML_TABLE.fullmatch(line):
        return Rank(0, "table")
    return Rank(1 + indentation(line), "key" if line.rstrip().endswith("[") else "")


def _load_toml(source: str) -> object:
    import tomllib

    return tomllib.loads(source)


# A long string is nearly always a prompt.
_TOML_STRUCTURE = Structure(_toml_rank, long_strings(_TOML_STRING, TRIPLE_QUOTES, MARKDOWN.structure))
TOML = with_verbatim_strings(_TOML_STRUCTURE)._replace(load=_load_toml)
