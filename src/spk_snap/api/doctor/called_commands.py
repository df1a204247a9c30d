"""Texts and hooks that name a command which is not there."""

import re
from collections.abc import Iterator

from spk_snap.api.doctor.called_files import is_use
from spk_snap.api.doctor.commands import CALL, Agent, role_of
from spk_snap.api.doctor.mend import FIX_HINT, Mend
from spk_snap.api.doctor.subject import PROSE, Document, Subject
from spk_snap.core.results import Finding
from spk_snap.kits.speckit.hook_list import HOOK_LIST

RENAMED, MISSING = "renamed-command", "missing-command"
#: The first releases had no prefix.
_BARE_CALL = re.compile(
    r"(?<![\w./~:*}>)\]-])/(?P<name>[a-z]+)(?![\w/-]|\.\w)(?P<noun>`? command)?", re.ASCII
)
_NO_COMMAND = re.compile(r".*\.(md|toml|ya?ml|json|sh|ps1|py|js)|.*[.-](x+|cmd|command|name|foo)|.*-")
_MAY_HAVE_BARE_CALLS = re.compile(r"/(?:specify(?![\w/-]|\.\w)|[a-z]+`? command)")
_STEP = re.compile(r"^[\s-]*command: *[\"']?(speckit\.[\w.-]+)")


def check(subject: Subject) -> Iterator[Finding | Mend]:
    for document in subject.documents if subject.commands.agents else ():
        if not document.is_source and "spec" in document.text and not document.is_as_listed:
            yield from _prefixed(subject, document)
            yield from _unprefixed(subject, document)


def _prefixed(subject: Subject, document: Document) -> Iterator[Finding | Mend]:
    readers = subject.commands.readers(document.origin.name)
    for number, call in document.found(CALL, "speckit"):
        name, role = call["name"], role_of(call["name"])
        if any(_has(agent, name) for agent in readers) or not document.is_users(call.string):
            continue
        having = [agent for agent in readers if role in agent.paths or role == "*"]
        if agent := min(having, key=lambda agent: agent.sign != call["sign"], default=None):
            new = f"speckit{'-' if '.' in name else '.'}*" if role == "*" else agent.names[role]
            # A text that gives both spellings is about the difference.
            is_used = any(_has(other, name) for other in subject.commands.agents)
            if _has(agent, new) and new not in (document.text if is_used else call.string):
                yield _renamed(document, number, call, agent, new)
        elif (
            role not in subject.commands.roles
            and is_use(document, number)
            and not (document.is_guide or _is_no_command(subject, name))
        ):
            hint = "Install the command, or correct the line."
            yield Finding(MISSING, document.name, number, f"there is no command {call['sign']}{name}", hint)


def _has(agent: Agent, name: str) -> bool:
    if name.endswith("*"):
        return any(each.startswith(name[:-1]) for each in agent.every_name)
    return name in agent.every_name


def _is_no_command(subject: Subject, name: str) -> bool:
    """A file's name, a placeholder, or the start that several commands share."""
    starts = (role.startswith(role_of(name) + "-") for role in subject.commands.roles)
    return _NO_COMMAND.fullmatch(name) is not None or any(starts)


def _renamed(document: Document, number: int, call: re.Match[str], agent: Agent, name: str) -> Mend:
    sign = call.string[call.start() : call.start("name")]
    old = sign + call["name"]
    if sign != "Skill(":
        # In a script or a workflow, a dollar sign would start a variable.
        sign = agent.sign if agent.sign != "$" or document.name.endswith(PROSE) else "/"
    finding = Finding(RENAMED, document.name, number, f"{old} is now {sign}{name}", FIX_HINT)
    return Mend(finding, call.start(), call.end("name"), sign + name)


def _unprefixed(subject: Subject, document: Document) -> Iterator[Mend]:
    """`/plan` may be the agent's own, and `/tasks` a route. So they count only beside `/specify`."""
    agent = subject.commands.readers(document.origin.name)[0]
    if not (document.name.endswith(PROSE) and _MAY_HAVE_BARE_CALLS.search(document.text)):
        return
    found = document.found(_BARE_CALL, *(f"/{role}" for role in agent.paths))
    calls = [(number, call) for number, call in found if call["name"] in agent.paths]
    passage, passages = 0, list[int]()
    for line in document.lines:
        passage += not line.strip()
        passages.append(passage)
    sure = {passages[number - 1] for number, call in calls if call["name"] == "specify"}
    for number, call in calls:
        is_sure = passages[number - 1] in sure or (call["noun"] and (sure or document.origin.ships))
        new = agent.names[call["name"]]
        is_gone = new not in call.string and not _is_own_command(subject, call["name"])
        if is_sure and is_gone and new != call["name"] and document.is_users(call.string):
            yield _renamed(document, number, call, agent, new)


def _is_own_command(subject: Subject, name: str) -> bool:
    own = re.compile(rf"(?!\.specify/|specs/).*/{name}(/SKILL|\.prompt|\.agent)?\.(md|toml)")
    return any(map(own.fullmatch, subject.nodes))


def check_steps(subject: Subject) -> Iterator[Finding]:
    """The hooks of extensions, and the steps of workflows, name commands by a dotted id for every agent."""
    for document in subject.documents if subject.commands.agents else ():
        is_hook_list = document.name == HOOK_LIST
        if not (is_hook_list or re.match(r"\.specify/workflows/.*\.ya?ml", document.name)):
            continue
        for number, line in enumerate(document.lines, 1):
            step = _STEP.match(line)
            if not step or role_of(step[1]) in subject.commands.roles:
                continue
            if is_hook_list and step[1] in {hook.command for hook in subject.hooks if hook.enabled}:
                hint = "Add its extension again, or set enabled: false for this hook."
                yield Finding(
                    MISSING, document.name, number, f"a hook runs {step[1]}, which no agent has", hint
                )
            elif not is_hook_list and document.is_users(line):
                hint = "Install the command, or correct the step."
                yield Finding(
                    MISSING, document.name, number, f"a step runs {step[1]}, which no agent has", hint
                )
