"""Texts that name a script, a template or a command's file which is not there, or that call one wrongly."""

import os
import re
from collections.abc import Iterator
from functools import cache, partial

from spk_snap.api.doctor.causes import MOVED
from spk_snap.api.doctor.subject import CALLED, Document, Mend, Subject
from spk_snap.core.results import Finding
from spk_snap.core.store.trees import below
from spk_snap.kits.calls import KIT_FILE, PATH_START, SCRIPTS, stem
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.redirects import PATH, Redirects

_COMMAND_FILE = re.compile(
    PATH_START + r"(?P<path>\.[\w/-]{1,100}/speckit[.-][\w.*-]{1,100}(?:/SKILL)?\.(?:md|toml))\b", re.ASCII
)
_VALUE = r"""(?:"[^"]*"|'[^']*'|<[^<>]*>|[\w$/.{}][^\s`|;&]*)"""
_SCRIPT_CALL = re.compile(
    rf"(?<![\w./$-])(?P<script>[\w./$-]*?[\w-]\.(?:sh|ps1|py))\b[\"']?"
    rf"(?P<options>(?: +(?:\"[^\"]*\"|--?[A-Za-z][\w-]*(?:[ =]{_VALUE})?))*)",
    re.ASCII,
)
_OPTION = re.compile(r"(?<= )--?[A-Za-z][\w-]*")
_KEY = re.compile(r"(?<![\w-])[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", re.ASCII)


def check_paths(subject: Subject) -> Iterator[Finding | Mend]:
    redirects = Redirects(subject.layout.spec_kit, subject.workspace.root)
    for document in subject.suspects:
        is_rendered = document.role and not document.origin.digest
        working = redirects.in_command(document.origin.name, document.text) if is_rendered else {}
        for number, named in document.found(PATH, *working):
            if named[0] in working and document.is_use(number):
                yield document.renaming(
                    "redirected-path", number, named.string, named.span(), working[named[0]]
                )
        is_missing = cache(partial(_is_missing, subject, document))
        for number, named in document.found(KIT_FILE, ".specify/"):
            if named["path"] not in working and is_missing(named["path"]) and document.is_use(number):
                yield from _missing(subject, document, number, named)
        for number, named in document.found(_COMMAND_FILE, "/speckit"):
            new = _command_file(subject, named["path"])
            # An extension's own text gives a pattern only as an example.
            if new and document.is_use(number) and ("*" not in new or document.is_users(named.string)):
                yield document.renaming(MOVED, number, named.string, named.span("path"), new)


def _is_missing(subject: Subject, document: Document, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    if subject.has(path) or not subject.layout.covers(path):
        return False
    was_shipped = path in subject.evidence.matcher.table.paths and subject.layout.names(folder)
    if document.is_guide and not was_shipped:
        return False
    if name.endswith(".md"):
        return name not in subject.kit_files  # It may be an override, or an add-on's.
    # A text for several systems may name a kind of script that this project does not have.
    stems = {stem(each) for each in document.scripts_named if subject.has(each)}
    return bool(subject.layout.names(folder)) or stem(path) not in stems


def _missing(
    subject: Subject, document: Document, number: int, named: re.Match[str]
) -> Iterator[Finding | Mend]:
    path = named["path"]
    folder, _, name = path.rpartition("/")
    later = subject.layout.spec_kit.kit.moved_folders.get(folder)
    if later and subject.has(f"{later}/{name}"):
        yield document.renaming(MOVED, number, named.string, named.span("path"), f"{later}/{name}")
    elif number not in document.samples:
        # Another extension's script of that name does another job.
        homes = (*([document.origin.addon.folder] if document.origin.addon else []), ".specify/scripts")
        alike = (each for home in homes for each in subject.kit_files.get(name, ()) if below(each, home))
        hint = "Bring the file back, or correct the line."
        if other := next(alike, None):
            hint = f"There is {other}, which may take other arguments. Correct the line, or remove it."
        yield Finding("missing-file", document.path, number, f"there is no {path}", hint)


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


def check_arguments(subject: Subject) -> Iterator[Finding]:
    """For an option that a script does not take, and a key that it no longer prints."""
    scripts = subject.scripts
    names = {os.path.basename(each.path) for each in scripts}
    meant_by = cache(partial(_meant, scripts=scripts))
    for document in subject.suspects:
        if document.is_guide or CALLED.fullmatch(document.path):
            continue
        run: dict[str, Document] = {}
        for number, call in document.found(_SCRIPT_CALL, *SCRIPTS):
            meant = meant_by(call["script"]) if os.path.basename(call["script"]) in names else []
            run |= {each.path: each for each in meant}
            if meant and call["options"] and document.is_use(number) and number not in document.samples:
                yield from _options(document, number, call["options"], meant)
        for number, key in _unexplained_keys(document, list(run.values())):
            printed = re.compile(rf"{key}(\\?\" *:|: +\\?\$)")
            printing = (each for each in run.values() if printed.search(subject.earlier_texts(each.path)))
            if script := next(printing, None):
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


def _unexplained_keys(document: Document, run: list[Document]) -> list[tuple[int, str]]:
    """Names in the user's lines that no script which the file runs has, and that the file does not set."""
    if not run or document.is_as_shipped:
        return []
    known = set(_KEY.findall("\n".join([document.source, *(each.text for each in run)])))
    known.update(
        re.findall(r"(?<!\w)(\w++) *=", document.text), re.findall(r"(?i:set) `?(\w+)", document.text)
    )
    places = {
        (number, found[0]): found.string
        for number, found in document.found(_KEY, "_")
        if found[0] not in known
    }
    shipped = {key for (_, key), line in places.items() if not document.is_users(line)}
    return [(number, key) for number, key in places if key not in shipped]
