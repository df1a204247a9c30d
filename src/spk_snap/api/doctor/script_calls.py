"""Texts that give a script an option that it does not take, or read a key that it no longer prints."""

import re
from collections.abc import Iterator
from functools import cache

from spk_snap.api.doctor.called_files import is_use
from spk_snap.api.doctor.subject import SCRIPTS, Document, Subject
from spk_snap.core.results import Finding
from spk_snap.core.system import git
from spk_snap.core.text.lines import decode

_VALUE = r"""(?:"[^"]*"|'[^']*'|<[^>]*>|[\w$/.{}][^\s`|;&]*)"""
_CALL = re.compile(
    rf"(?<![\w./-])(?P<script>[\w./$-]*?[\w-]\.(?:sh|ps1|py))\b[\"']?"
    rf"(?P<options>(?: +(?:\"[^\"]*\"|--?[A-Za-z][\w-]*(?:[ =]{_VALUE})?))*)",
    re.ASCII,
)
_OPTION = re.compile(r"(?<= )--?[A-Za-z][\w-]*")
_KEY = re.compile(r"(?<![\w-])[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", re.ASCII)


def check(subject: Subject) -> Iterator[Finding]:
    scripts = [each for each in subject.documents if re.match(r"\.specify/(.*/)?scripts/", each.name)]
    scripts = [each for each in scripts if each.name.endswith(SCRIPTS)]
    names = {each.name.rpartition("/")[2] for each in scripts}
    earlier = cache(lambda script: "".join(_earlier_texts(subject, script)))
    for document in subject.documents:
        if (
            document.is_source
            or document.is_guide
            or document in scripts
            or not any(name in document.text for name in names)
        ):
            continue
        run: dict[str, Document] = {}
        for number, call in document.found(_CALL, *names):
            meant = _meant(call["script"], scripts)
            run |= {each.name: each for each in meant}
            if meant and call["options"] and is_use(document, number):
                yield from _options(document, number, call["options"], meant)
        for number, key in _unexplained_keys(document, list(run.values())):
            printed = re.compile(rf"{key}(\\?\" *:|: +\\?\$)")
            if script := next((each for each in run.values() if printed.search(earlier(each))), None):
                hint = f"To see what it prints now, read {script.name}"
                message = f"{script.name.rpartition('/')[2]} no longer prints {key}"
                yield Finding("missing-key", document.name, number, message, hint)


def _meant(named: str, scripts: list[Document]) -> list[Document]:
    """A script may be named by its path, or by its file's name alone."""
    if ".specify/" in named:
        return [each for each in scripts if named.endswith(each.name)]
    return [each for each in scripts if "/" not in named and each.name.endswith("/" + named)]


def _options(document: Document, number: int, given: str, scripts: list[Document]) -> Iterator[Finding]:
    text, name = "".join(each.text for each in scripts), scripts[0].name
    for option in _OPTION.findall(re.sub(r"\"[^\"]*\"|'[^']*'", "", given)):
        if name.endswith(".ps1"):  # It takes any case, and any start of a parameter's name.
            is_known = re.search(rf"(?i)[$'\"-]{option.replace('-', '')}", text) is not None
        else:
            is_known = not option.startswith("--") or re.search(rf"{option}(?![\w-])", text) is not None
        if (
            not is_known
            and option.lower() not in ("--help", "-verbose")
            and re.search(r"(?i)-json|param", text)
        ):
            hint = f"To see its options, read {name}"
            yield Finding(
                "missing-option", document.name, number, f"{name.rpartition('/')[2]} has no {option}", hint
            )


def _unexplained_keys(document: Document, run: list[Document]) -> Iterator[tuple[int, str]]:
    """Names in the user's lines that no script which the file runs has, and that the file does not set."""
    if not run or document.is_as_listed:
        return
    known = set(_KEY.findall("\n".join(each.text for each in run)))
    seen = set()
    for number, found in document.found(_KEY, "_"):
        key = found[0]
        if key in known or (number, key) in seen or re.search(rf"{key} *=|(?i:set) `?{key}", document.text):
            continue
        seen.add((number, key))
        is_shipped = any(key in line and not document.is_users(line) for line in document.lines)
        if not is_shipped:
            yield number, key


def _earlier_texts(subject: Subject, script: Document) -> Iterator[str]:
    """From the snapshots and from git."""
    evidence = subject.evidence
    yield (subject.earlier and subject.earlier.read(script.name)) or ""
    yield from (decode(evidence.text(node) or b"") for node in evidence.history.versions(script.path))
    yield from map(decode, git.versions(evidence.root, script.name))
