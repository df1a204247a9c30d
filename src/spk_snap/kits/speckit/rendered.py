"""The base of a command that Spec Kit rendered from a preset or an extension.

Its source is in the project. A line of the command is Spec Kit's if the source explains it, or if it is part
of the frame that every release puts round a command. That needs no replay, and holds for development builds.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

from spk_snap.core.store.records import is_safe_path
from spk_snap.core.text.diff import diff
from spk_snap.core.text.lines import joined, lines_of, same_text
from spk_snap.kits.files import Files, first_text, parse_yaml, table
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.installation import Installation
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.line import gist, short_hash
from spk_snap.kits.manifests import Addon
from spk_snap.kits.text import front_matter

#: What rendering changes in a line: folders in front of a path, escapes, and how a command is called.
_CHANGED = re.compile(
    r"\.specify/(extensions/[\w-]+/)?|(\.\./)+|(?<![^\s`\"'(\[{<=])\.?/(?=(scripts|memory|templates)/)|\\"
)
_CALL = re.compile(r"(/skill:|[/$])?speckit[.-][\w.-]*\w")
#: Kiro has no placeholder, and gets a sentence.
_ARGUMENTS = re.compile(
    r"\$ARGUMENTS|\{ARGS\}|\{\{(args|parameters)\}\}"
    r"|\(the user will provide the argument in this conversation\)"
)
#: What Spec Kit makes up for a source that has no description.
_MADE_UP = re.compile(r"(?:Extension command|Spec-kit workflow command): (?:speckit-)?([\w-]+)")
_FILLED_IN = re.compile(r"(__[A-Z][A-Z0-9_]*__|\{(?:AGENT_)?SCRIPT\})")
_FRAME = re.compile(r"""(# |<!-- )(Source|Extension|Config): .*|# .+ Skill|(prompt = )?(\"{3}|'{3})|---|""")
_HOOK_NOTE = "hook command names"
_KEY = re.compile(r"([\w-]+)(?::| =)(.*)", re.DOTALL)
_SETTING = re.compile(r"\s*(- |[\w-]+(:| =))")
#: Spec Kit fills these in with the name of the command, of its file or of its add-on.
_NAMING = re.compile(r"\s*(?:name|agent|mode|title|source): (.*)")
#: Some releases shipped it, but far more often it is the user's choice.
_ALWAYS_A_USER_EDIT = "disable-model-invocation: true"


@lru_cache(maxsize=1 << 16)  # Each agent has the same lines.
def _plain(line: str) -> str:
    # These patterns are slow to search for, and most lines have nothing that they need.
    line = line.rstrip()
    if "/" in line or "\\" in line:
        line = _CHANGED.sub("", line)
    line = _ARGUMENTS.sub("$ARGUMENTS", line)
    if "speckit" not in line:
        return line
    return _CALL.sub(lambda call: call[0][call[0].index("speckit") :].replace(".", "-"), line)


def _value(text: str) -> str:
    """A value in the front matter, however it is quoted and wrapped."""
    return " ".join(_plain(text).split()).strip("\"'")


def _values(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, dict | list) and depth < 3:  # Aliases can make a few lines stand for billions.
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values(each, depth + 1)
    elif not isinstance(value, dict | list):
        yield str(value)


class Source:
    """One file of an add-on from which a command may have been rendered."""

    def __init__(self, addon: Addon, path: str, role: str, data: bytes, described: str) -> None:
        self.addon = addon
        self.path = path
        self._table, self._role = fingerprints(spec_kit()), role
        self._bases: dict[bytes, bytes] = {}
        front, self._body = front_matter.split(lines_of(data))
        self._front = parse_yaml("\n".join(front[1:-1]))
        self._said = {_value(each) for each in (described, *_values(self._front))}
        self._names = tuple(gist(name).lower() for name in (role, addon.key, path.rpartition("/")[2]))

    @cached_property
    def _patterns(self) -> dict[str, re.Pattern[str]]:
        """For each line with something to fill in."""
        scripts = [
            _plain(each) for key in ("scripts", "agent_scripts") for each in _values(self._front.get(key))
        ]
        script = (
            "(?:\\S+ )?(?:" + "|".join(re.escape(each).replace("__AGENT__", "\\S+") for each in scripts) + ")"
        )
        found = {}
        for line in map(_plain, filter(_FILLED_IN.search, self._body)):
            parts = enumerate(_FILLED_IN.split(line, 6))
            expression = (
                re.escape(part) if at % 2 == 0 else script if part[0] == "{" else "[^\\s`]*"
                for at, part in parts
            )
            found[line] = re.compile("".join(expression))
        return found

    def _key(self, line: str) -> str:
        plain = _plain(line)
        for key, pattern in self._patterns.items():
            if pattern.fullmatch(plain):
                return key
        return plain

    def base_of(self, data: bytes) -> bytes:
        """The command `data` without what the user added, and with what the user took out."""
        if data not in self._bases:  # A carry asks once for each agent that could take the edits.
            made = joined(self._base_lines(lines_of(data)))
            self._bases[data] = data if same_text(made, data) else made
        return self._bases[data]

    def _base_lines(self, lines: list[str]) -> list[str]:
        front, rest = front_matter.split(lines)
        # In a YAML recipe, the whole text is indented.
        margin = "  " if any(line.startswith("prompt: |") for line in rest) else ""
        keys, body = [self._key(line.removeprefix(margin)) for line in rest], list(map(_plain, self._body))
        made, done = self._generated(front), 0
        if made == front and not any(map(gist, keys)):
            return lines  # The file is a stub that points to the real command.
        first = next((at for at, key in enumerate(keys) if gist(key) and key in body), len(keys))
        for start, end, new_start, new_end in diff(body, keys):
            head, later = rest[new_start : min(new_end, first)], rest[max(new_start, first) : new_end]
            taken_out = [line and margin + line for line in self._body[start:end]]
            made += rest[done:new_start] + self._generated(head)
            made += taken_out if any(map(str.strip, taken_out)) else []
            made += [line for line in later if self._is_frame(line, at_end=end == len(body))]
            done = new_end
        return made + rest[done:]

    def _is_frame(self, line: str, *, at_end: bool) -> bool:
        if _HOOK_NOTE in line:
            return self._table.has_line(line)
        return at_end and _FRAME.fullmatch(line.strip()) is not None

    def _generated(self, lines: list[str]) -> list[str]:
        """The lines above a command's text, without the ones that the user wrote."""
        entries: list[list[str]] = []
        for line in lines:
            if entries and line.startswith((" ", "- ")) and _KEY.match(entries[-1][0]):
                entries[-1].append(line)
            else:
                entries.append([line])
        return [line for entry in entries if self._is_generated(entry) for line in entry]

    def _is_generated(self, entry: list[str]) -> bool:
        text = "\n".join(entry)
        if _FRAME.fullmatch(text.strip()) or (
            text != _ALWAYS_A_USER_EDIT and all(map(self._is_shipped, entry))
        ):
            return True
        if not (found := _KEY.fullmatch(text)):
            return False
        values = _values(parse_yaml(f"{found[1]}:{found[2]}") or found[2])
        return all(self._is_said(_value(value)) for value in values)

    def _is_said(self, value: str) -> bool:
        made_up = _MADE_UP.fullmatch(value)
        is_stock = short_hash(value).hex() in spec_kit().descriptions.get(self._role, ())
        return value in self._said or is_stock or bool(made_up and made_up[1] == self._role)

    def _is_shipped(self, line: str) -> bool:
        found = _NAMING.fullmatch(line)
        is_known = bool(_SETTING.match(line)) and self._table.has_line(line)
        return is_known or bool(found and gist(found[1]).lower().endswith(self._names))


def _provided(files: Files, addon: Addon) -> Iterator[tuple[str, str, str]]:
    """The role, file and description of each command in an add-on's manifest."""
    provides = table(parse_yaml(files.text(addon.manifest)).get("provides"))
    for entries in (provides.get("commands"), provides.get("templates")):
        for entry in map(table, entries if isinstance(entries, list) else ()):
            name, aliases, said = (
                first_text(entry.get("name")),
                entry.get("aliases"),
                first_text(entry.get("description")),
            )
            for called in (name, *_values(aliases or [])):
                role = called.removeprefix("speckit.").replace(".", "-")
                for file in filter(is_safe_path, (first_text(entry.get("file")), f".composed/{name}.md")):
                    yield role, f"{addon.folder}/{file}", said


class Sources:
    """The files that each command may come from, in one state of a project."""

    def __init__(self, installation: Installation) -> None:
        self._files = installation.files
        self._made: dict[tuple[str, str, bytes], Source] = {}
        self._by_role: dict[str, list[tuple[Addon, str, str]]] = {}
        for addon in installation.addons:
            for role, file, described in _provided(self._files, addon):
                self._by_role.setdefault(role, []).append((addon, file, described))

    def paths(self, role: str) -> list[str]:
        files = (file for _, file, _ in self._by_role.get(role, ()))
        return [file for file in files if (node := self._files.file(file)) and node.size]

    def of(self, role: str, instead: Mapping[str, bytes | None]) -> Iterator[Source]:
        """`instead` has the text to assume for some of them."""
        for addon, file, described in self._by_role.get(role, ()):
            if data := instead.get(file) or self._files.read(file):
                if (file, role, data) not in self._made:
                    self._made[file, role, data] = Source(addon, file, role, data, described)
                yield self._made[file, role, data]
