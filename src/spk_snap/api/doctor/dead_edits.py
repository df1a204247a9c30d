"""Edits that no agent reads and nothing runs."""

import re
from collections.abc import Iterator

from spk_snap.api.doctor.called_files import stem
from spk_snap.api.doctor.dead import DEAD
from spk_snap.api.doctor.subject import SCRIPTS, Document, Subject
from spk_snap.core.reporter import quote
from spk_snap.core.results import Finding
from spk_snap.core.system import git

_CALLED = re.compile(r"\.specify/(extensions/[\w-]+/)?(scripts/.*\.(sh|ps1|py)|templates/[\w-]+\.md)")
_ANY_TEMPLATE = re.compile(r"\.specify/templates(?!/[\w-])")
_COMMENT = re.compile(r"(?m)^[ \t]*#.*|(?s:<#.*?#>)")
_PERMISSION = re.compile(r"(?m)^\s*\"\w+\(.*\)\",?\s*$|^.*\": *true,?\s*$")


def check(subject: Subject) -> Iterator[Finding]:
    for document, why in _unused(subject) if subject.commands.agents else ():
        if document.is_edited:
            hint = f"Move your edit to where it counts. To see it: spk-snap edits {quote(document.name)}"
            yield Finding(DEAD, document.name, None, f"your edit has no effect: {why}", hint)


def caller_of(subject: Subject, name: str) -> str | None:
    """A command, rule or hook that names this script or template by its path."""
    callers = (each for each in subject.documents if name in each.text and not _CALLED.fullmatch(each.name))
    path = name.replace("_", "-")
    return next((each.name for each in callers if _is_caller(each) and path in _code(each)), None)


def _unused(subject: Subject) -> Iterator[tuple[Document, str]]:
    for document in subject.documents:
        if (role := document.role) and subject.spec_kit.is_left_over(document.origin.name):
            readers = subject.commands.readers(document.origin.name)
            for agent in [agent for agent in readers if role in agent.paths][:1]:
                yield document, f"this command is now {agent.paths[role]}"
        elif override := _overriding(subject, document):
            yield document, f"{override} takes its place"
    for document in _uncalled(subject):
        if document.is_edited and not _is_used_elsewhere(subject, document):
            yield (
                document,
                "no command runs this script" if document.name.endswith(SCRIPTS) else "no command uses it",
            )


def _overriding(subject: Subject, template: Document) -> str | None:
    """An override does not count for a command that names the template by its path."""
    override = template.name.replace(".specify/templates/", ".specify/templates/overrides/")
    if override == template.name or subject.read(override) is None:
        return None
    return None if any(each.role and template.name in each.text for each in subject.documents) else override


def _uncalled(subject: Subject) -> list[Document]:
    """The scripts and templates to which no chain of names leads from a command, a rule or a hook."""
    left = [each for each in subject.documents if _CALLED.fullmatch(each.name) and each.origin.ships]
    if not any(each.is_edited if each.origin.addon else not each.is_as_listed for each in left):
        return []
    callers = [each for each in subject.documents if each not in left and _is_caller(each)]
    scripts = [each for each in left if each.name.endswith(SCRIPTS)]
    while callers and left:
        callers = _named(callers, left)
        left = [each for each in left if each not in callers]
    # A script can be run by hand, and then uses its template.
    by_hand = _named([each for each in scripts if each.is_as_listed], left)
    return [each for each in left if each in scripts or each not in by_hand]


def _named(callers: list[Document], among: list[Document]) -> list[Document]:
    needles = {".specify/templates", *(stem(each.name).partition("-")[0] for each in among)}
    texts = [(each, _code(each)) for each in callers if any(needle in each.text for needle in needles)]
    return [each for each in among if any(_names(caller, text, each) for caller, text in texts)]


def _is_caller(document: Document) -> bool:
    """Not what only describes the project, nor a command that its agent has moved on from."""
    if document.is_source or document.is_guide or document.name.startswith(".specify/memory/"):
        return document.name.endswith((*SCRIPTS, "extension.yml"))
    return not (document.role and document.origin.installation.is_left_over(document.origin.name))


def _code(document: Document) -> str:
    """Its text without what only speaks of a script, and with Python's names spelled as the others are."""
    text = _COMMENT.sub("", document.text) if document.name.endswith((*SCRIPTS, ".yml")) else document.text
    return (_PERMISSION.sub("", text) if document.name.endswith(".json") else text).replace("_", "-")


def _names(caller: Document, text: str, called: Document) -> bool:
    """Any form of a script stands for all of them, since a team may be on several systems."""
    name, home = stem(called.name), _home(called.name)
    is_template = called.name.endswith(".md")
    if is_template and any(
        caller.is_users(each.string) for _, each in caller.found(_ANY_TEMPLATE, "templates")
    ):
        return True
    addon = None if is_template else caller.origin.addon
    for found in re.finditer(rf"{re.escape(name)}(?![\w-])", text) if name in text else ():
        before = re.split(r"[^\w./-]", text[max(0, found.start() - 100) : found.start()])[-1]
        # Without a folder, an extension means its own script.
        meant = _home(before) if ".specify/" in before else addon.key if addon else home
        if before[-1:] in ("", "/", ".") and meant == home:
            return True
    return False


def _home(path: str) -> str:
    """The extension that a path is in, if any."""
    return found[1] if (found := re.search(r"\.specify/extensions/([\w-]+)", path)) else ""


def _is_used_elsewhere(subject: Subject, document: Document) -> bool:
    """By a Makefile or a program of the project's. Specs and other prose only speak of it."""
    users = git.files_with(subject.workspace.root, [stem(document.name) + "."])
    if users is None:
        return True
    return any(not name.endswith(".md") and not subject.files.cover.covers(name) for name in users)
