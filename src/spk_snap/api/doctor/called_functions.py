"""Scripts that call a function which neither they nor the scripts that they load define any longer."""

import re
from collections.abc import Iterator

from spk_snap.api.doctor.subject import Document, Subject
from spk_snap.audit.calls import functions_in
from spk_snap.core.results import Finding
from spk_snap.kits.calls import stem

#: For each language: what may be a call, and the line with which Spec Kit's scripts define a function.
_LANGUAGES = {
    ".sh": (
        re.compile(r"(?:^|[;&|(!]|\b(?:if|then|else|do|while) ) {0,40}+([a-z_]\w*+)(?=[ ;)]|$)(?! *\()"),
        "{}() {{",
    ),
    ".ps1": (re.compile(r"(?<![\w$-])([A-Z][a-z]+-[A-Z]\w+)"), "function {} {{"),
    ".py": (re.compile(r"(?<![\w.])([a-z_]\w*+)\("), "def {}():"),
}
#: A script may ask whether a function is there, and do without it.
_ASKING = r"(?:type(?: -t)?|declare -[fF]|command -v|Get-Command(?: -Name)?) +[\"']?([\w-]+)"


def check(subject: Subject) -> Iterator[Finding]:
    """Any word may be a program's name. It counts as a function only if a script once defined it."""
    for suffix, (call, definition) in _LANGUAGES.items():
        scripts = [each for each in subject.scripts if each.path.endswith(suffix)]
        for script in () if all(each.is_as_shipped for each in scripts) else scripts:
            loaded = _loaded_by(script, scripts)
            if all(each.is_as_shipped for each in loaded):
                continue
            known = {name for each in loaded for name in each.functions}
            known.update(re.findall(_ASKING, script.text))
            calls: dict[str, int] = {}
            for number, line in enumerate(script.lines, 1):
                for name in call.findall(line):
                    if name not in known and ("_" in name or "-" in name) and script.is_use(number):
                        calls.setdefault(name, number)
            gone = [name for name in calls if _was_defined(subject, name, definition, loaded)]
            # The user's own script may be run by hand.
            if gone and (script.author.state == "own" or subject.user_of(script.path) is not None):
                hint = "Bring the function back, or take out the call."
                for name in gone:
                    message = f"it calls {name}, which is no longer defined"
                    yield Finding("missing-function", script.path, calls[name], message, hint)


def _loaded_by(script: Document, scripts: list[Document]) -> list[Document]:
    """The script itself, those that it names, and so on. Another extension's needs that one's name too."""
    found, keys = [script], script.words | ({script.origin.addon.key} if script.origin.addon else set())
    near = [each for each in scripts if not each.origin.addon or each.origin.addon.key in keys]
    for each in found:
        found += [other for other in near if stem(other.path) in each.words and other not in found]
    return found


def _was_defined(subject: Subject, name: str, definition: str, scripts: list[Document]) -> bool:
    if subject.evidence.matcher.table.has_line(definition.format(name)):
        return True
    earlier = (subject.earlier_texts(script.path) for script in scripts if not script.origin.addon)
    return any(name in text and name in functions_in(text.splitlines()) for text in earlier)
