"""Texts that name a script, a template or a command's file which is not there, or that call one wrongly."""

import os
import re
from collections.abc import Iterator
from functools import cache

from spk_snap.api.doctor.subject import Document, Mend, Subject
from spk_snap.core.results import Finding
from spk_snap.core.system import git
from spk_snap.core.text.lines import decode
from spk_snap.kits.calls import KIT_FILE, PATH_START, stem
from spk_snap.kits.manifests import top_folder
from spk_snap.kits.speckit import layouts

MISSING, MOVED, REDIRECTED = "missing-file", "moved-file", "redirected-path"
_COMMAND_FILE = re.compile(
    PATH_START + r"(?P<path>\.[\w/-]+/speckit[.-][\w.*-]+(?:/SKILL)?\.(?:md|toml))\b", re.ASCII
)
_IN_EXTENSION = re.compile(r"(\.specify/extensions/[\w-]+/)([\w-]+/[\w./-]*)")
_SCRIPT = re.compile(r"\.specify/(.*/)?scripts/.*\.(sh|ps1|py)")
_VALUE = r"""(?:"[^"]*"|'[^']*'|<[^>]*>|[\w$/.{}][^\s`|;&]*)"""
_SCRIPT_CALL = re.compile(
    rf"(?<![\w./-])(?P<script>[\w./$-]*?[\w-]\.(?:sh|ps1|py))\b[\"']?"
    rf"(?P<options>(?: +(?:\"[^\"]*\"|--?[A-Za-z][\w-]*(?:[ =]{_VALUE})?))*)",
    re.ASCII,
)
_OPTION = re.compile(r"(?<= )--?[A-Za-z][\w-]*")
_KEY = re.compile(r"(?<![\w-])[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", re.ASCII)


def check_paths(subject: Subject) -> Iterator[Finding | Mend]:
    for document in subject.documents:
        # What a source names is judged in the commands that are rendered from it.
        if document.is_source:
            continue
        for number, named in document.found(KIT_FILE, ".specify/"):
            path = named["path"]
            if _is_there(subject, path, document) or not document.is_use(number):
                continue
            was_shipped = path in subject.evidence.matcher.table.paths
            if (was_shipped and subject.layout.names(os.path.dirname(path))) or not document.is_guide:
                yield _missing(subject, document, number, named)
        for number, named in document.found(_COMMAND_FILE, "/speckit"):
            if (new := _command_file(subject, named["path"])) and document.is_use(number):
                yield document.renaming(MOVED, number, named.string, named.span("path"), new)


def _is_there(subject: Subject, path: str, document: Document) -> bool:
    folder, _, name = path.rpartition("/")
    if subject.has(path) or not subject.layout.covers(path):
        return True
    if name.endswith(".md"):
        return any(each.endswith("/" + name) for each in subject.nodes)  # An override, or an add-on's.
    # A text for several systems may name a kind of script that this project does not have.
    others = (each["path"] for each in KIT_FILE.finditer(document.text) if stem(each["path"]) == stem(path))
    return not subject.layout.names(folder) and any(subject.has(each) for each in others)


def _missing(subject: Subject, document: Document, number: int, named: re.Match[str]) -> Finding | Mend:
    path = named["path"]
    folder, _, name = path.rpartition("/")
    later = subject.layout.spec_kit.kit.moved_folders.get(folder)
    if later and subject.has(f"{later}/{name}"):
        return document.renaming(MOVED, number, named.string, named.span("path"), f"{later}/{name}")
    hint = "Bring the file back, or correct the line."
    if alike := [
        each for each in subject.nodes if each.startswith(".specify/") and each.endswith("/" + name)
    ]:
        hint = f"There is {alike[0]}, which may take other arguments. Correct the line, or remove it."
    return Finding(MISSING, document.path, number, f"there is no {path}", hint)


def _command_file(subject: Subject, path: str) -> str | None:
    """Where the agent has this command now, if it is no longer at `path`. That may be a pattern."""
    role, keys = layouts.command_name(path), layouts.owners(path)
    if not role or subject.has(path) or (role == "*" and subject.layout.glob(path)):
        return None
    successors = {layouts.agent(key).successor for key in keys}
    for agent in (agent for agent in subject.agents if agent.key in (*keys, *successors)):
        new = layouts.pattern_of(min(agent.commands.values())) if role == "*" else agent.commands.get(role)
        if new:
            return new if new != path else None
    return None


def check_redirected(subject: Subject) -> Iterator[Finding]:
    """Spec Kit points a path into an extension if the extension has a folder with the path's first name."""
    layout = subject.layout
    for document in subject.commands:
        for number, named in document.found(_IN_EXTENSION, ".specify/extensions/"):
            folder, path = named[1], named[2].rstrip(".")
            if layout.get((folder + path).rstrip("/")) or not layout.get(folder + top_folder(path)):
                continue
            source = "".join(map(subject.text, layout.spec_kit.sources_of(document.origin.name)))
            # The extension's own script that is missing has another finding.
            is_script = path.startswith("scripts/") and not os.path.lexists(os.path.join(layout.root, path))
            if path in source and folder + path not in source and not is_script:
                message = f"Spec Kit turned {path} into {folder}{path}, which is not there"
                hint = (
                    f"If the project's own is meant, write <project>/{path} there. Upgrades keep that edit."
                )
                yield Finding(REDIRECTED, document.path, number, message, hint)


def check_arguments(subject: Subject) -> Iterator[Finding]:
    """For an option that a script does not take, and a key that it no longer prints."""
    scripts = [each for each in subject.documents if _SCRIPT.fullmatch(each.path)]
    names = {os.path.basename(each.path) for each in scripts}
    earlier = cache(lambda script: "".join(_earlier_texts(subject, script)))
    for document in subject.documents:
        if document.is_source or document.is_guide or document in scripts:
            continue
        run: dict[str, Document] = {}
        for number, call in document.found(_SCRIPT_CALL, *names):
            meant = _meant(call["script"], scripts)
            run |= {each.path: each for each in meant}
            if meant and call["options"] and document.is_use(number):
                yield from _options(document, number, call["options"], meant)
        for number, key in _unexplained_keys(document, list(run.values())):
            printed = re.compile(rf"{key}(\\?\" *:|: +\\?\$)")
            if script := next((each for each in run.values() if printed.search(earlier(each))), None):
                hint = f"To see what it prints now, read {script.path}"
                message = f"{os.path.basename(script.path)} no longer prints {key}"
                yield Finding("missing-key", document.path, number, message, hint)


def _meant(named: str, scripts: list[Document]) -> list[Document]:
    """A script may be named by its path, or by its file's name alone."""
    if ".specify/" in named:
        return [each for each in scripts if named.endswith(each.path)]
    return [each for each in scripts if "/" not in named and each.path.endswith("/" + named)]


def _options(document: Document, number: int, given: str, scripts: list[Document]) -> Iterator[Finding]:
    text, name = "".join(each.text for each in scripts), scripts[0].path
    if not re.search(r"(?i)-json|param", text):
        return  # It reads no options itself, and may pass them on.
    for option in _OPTION.findall(re.sub(r"\"[^\"]*\"|'[^']*'", "", given)):
        if name.endswith(".ps1"):  # It takes any case, and any start of a parameter's name.
            is_known = re.search(rf"(?i)[$'\"-]{option.replace('-', '')}", text) is not None
        else:
            is_known = not option.startswith("--") or re.search(rf"{option}(?![\w-])", text) is not None
        if not is_known and option.lower() not in ("--help", "-verbose"):
            message = f"{os.path.basename(name)} has no {option}"
            yield Finding(
                "missing-option", document.path, number, message, f"To see its options, read {name}"
            )


def _unexplained_keys(document: Document, run: list[Document]) -> Iterator[tuple[int, str]]:
    """Names in the user's lines that no script which the file runs has, and that the file does not set."""
    if not run or document.is_as_listed:
        return
    known = set(_KEY.findall("\n".join(each.text for each in run)))
    for number, found in document.found(_KEY, "_"):
        key = found[0]
        if key in known or re.search(rf"{key} *=|(?i:set) `?{key}", document.text):
            continue
        is_shipped = any(key in line and not document.is_users(line) for line in document.lines)
        if not is_shipped:
            yield number, key


def _earlier_texts(subject: Subject, script: Document) -> Iterator[str]:
    """From the snapshots and from git."""
    evidence = subject.evidence
    yield subject.earlier.text(script.path) if subject.earlier else ""
    yield from (decode(evidence.text(node) or b"") for node in evidence.versions(script.path))
    yield from map(decode, git.versions(evidence.root, script.path))
