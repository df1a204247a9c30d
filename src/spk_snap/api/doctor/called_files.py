"""Texts that name a script, a template or a command's file which is not there."""

import os
import re
from collections.abc import Iterator

from spk_snap.api.doctor.mend import FIX_HINT, Mend
from spk_snap.api.doctor.subject import SCRIPTS, Document, Subject
from spk_snap.core.results import Finding
from spk_snap.kits.manifests import top_folder
from spk_snap.kits.speckit import layouts

MISSING, MOVED, REDIRECTED = "missing-file", "moved-file", "redirected-path"
#: A path starts at the project's root, or at a variable that stands for it.
_START = r"(?:(?<![\w./-])(?:\./|\$\{?\w+\}?\"?/)?|(?<=[})\"']/))"
KIT_FILE = re.compile(
    _START + r"(?P<path>\.specify/(?:(?:extensions/[\w-]+/)?scripts/[\w/-]+\.(?:sh|ps1|py)"
    r"|templates/[\w-]+-template\.md))(?![\w-]|\.\w)",
    re.ASCII,
)
_COMMAND_FILE = re.compile(
    _START + r"(?P<path>\.[\w/-]+/speckit[.-][\w.*-]+(?:/SKILL)?\.(?:md|toml))\b", re.ASCII
)
_IN_EXTENSION = re.compile(r"(\.specify/extensions/[\w-]+/)([\w-]+/[\w./-]*)")
#: A line that asks whether the file is there, says that it is not, or only permits an agent to run it.
_NO_USE = re.compile(
    r"(?i)\[ +!? *-[efx] |\btest -[efx] |Test-Path|\bexists?\b|if (present|available)"
    r"|no longer|removed|retired"
    r"|^\s*\"(Bash|Read|Edit|Write|Shell|PowerShell)\(|\": *(true|false),?\s*$"
)


def check(subject: Subject) -> Iterator[Finding | Mend]:
    for document in subject.documents:
        # What a source names is judged in the commands that are rendered from it.
        if document.is_source:
            continue
        for number, named in document.found(KIT_FILE, ".specify/"):
            path = named["path"]
            if _is_there(subject, path, document) or not is_use(document, number):
                continue
            is_kits = path in subject.evidence.matcher.table.paths and subject.files.names(
                os.path.dirname(path)
            )
            if is_kits or not document.is_guide:
                yield _missing(subject, document, number, named)
        for number, named in document.found(_COMMAND_FILE, "/speckit"):
            if (new := _command_file(subject, named["path"])) and is_use(document, number):
                yield _moved(document, number, named, new)


def is_use(document: Document, number: int) -> bool:
    """Whether the line has an agent or a program use what it names. A comment does not."""
    line = document.lines[number - 1]
    if document.name.endswith((*SCRIPTS, ".yml", ".yaml")) and not document.role:
        return not line.lstrip().startswith("#") and not _NO_USE.search(line)
    above = "\n".join(document.lines[: number - 1])
    is_comment = "<!--" in line or above.rfind("<!--") > above.rfind("-->")
    return not (is_comment or _NO_USE.search(line))


def _is_there(subject: Subject, path: str, document: Document) -> bool:
    folder, _, name = path.rpartition("/")
    if subject.read(path) is not None or not subject.files.cover.covers(path):
        return True
    if name.endswith(".md"):
        return any(each.endswith("/" + name) for each in subject.nodes)  # An override, or an add-on's.
    # A text for several systems may name a kind of script that this project does not have.
    others = (each["path"] for each in KIT_FILE.finditer(document.text) if stem(each["path"]) == stem(path))
    return not subject.files.names(folder) and any(subject.read(each) is not None for each in others)


def stem(path: str) -> str:
    """What the bash, PowerShell and Python forms of one script share."""
    return path.rpartition("/")[2].rpartition(".")[0].replace("_", "-")


def _missing(subject: Subject, document: Document, number: int, named: re.Match[str]) -> Finding | Mend:
    path = named["path"]
    folder, _, name = path.rpartition("/")
    later = subject.spec_kit.kit.moved_folders.get(folder)
    if later and subject.read(f"{later}/{name}") is not None:
        return _moved(document, number, named, f"{later}/{name}")
    hint = "Bring the file back, or correct the line."
    if alike := [
        each for each in subject.nodes if each.startswith(".specify/") and each.endswith("/" + name)
    ]:
        hint = f"There is {alike[0]}, which may take other arguments. Correct the line, or remove it."
    return Finding(MISSING, document.name, number, f"there is no {path}", hint)


def _command_file(subject: Subject, path: str) -> str | None:
    """Where the agent has this command now, if it is no longer at `path`. That may be a pattern."""
    role, keys = layouts.command_name(path), layouts.owners(path)
    if not role or subject.read(path) is not None or (role == "*" and subject.files.glob(path)):
        return None
    successors = {layouts.agents()[key].successor for key in keys}
    for agent in (agent for agent in subject.commands.agents if agent.key in (*keys, *successors)):
        if new := layouts.pattern_of(min(agent.paths.values())) if role == "*" else agent.paths.get(role):
            return new if new != path else None
    return None


def _moved(document: Document, number: int, named: re.Match[str], new: str) -> Mend:
    finding = Finding(MOVED, document.name, number, f"{named['path']} is now {new}", FIX_HINT)
    return Mend(finding, *named.span("path"), new)


def check_redirected(subject: Subject) -> Iterator[Finding]:
    """Spec Kit points a path into an extension if the extension has a folder with the path's first name."""
    for document in (each for each in subject.documents if each.role and not each.is_source):
        for number, named in document.found(_IN_EXTENSION, ".specify/extensions/"):
            folder, path = named[1], named[2].rstrip(".")
            if subject.files.get((folder + path).rstrip("/")) or not subject.files.get(
                folder + top_folder(path)
            ):
                continue
            source = "".join(
                subject.read(each) or "" for each in subject.spec_kit.sources_of(document.origin.name)
            )
            # The extension's own script that is missing has another finding.
            is_script = path.startswith("scripts/") and not os.path.lexists(
                os.path.join(subject.workspace.root, path)
            )
            if path in source and folder + path not in source and not is_script:
                message = f"Spec Kit turned {path} into {folder}{path}, which is not there"
                hint = (
                    f"If the project's own is meant, write <project>/{path} there. Upgrades keep that edit."
                )
                yield Finding(REDIRECTED, document.name, number, message, hint)
