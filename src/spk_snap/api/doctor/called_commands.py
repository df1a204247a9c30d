"""Texts and hooks that name a command which is not there."""

import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import accumulate

from spk_snap.api.doctor.subject import Document, Mend, Subject
from spk_snap.core.results import Finding
from spk_snap.kits.calls import PROSE
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST
from spk_snap.kits.speckit.inventory import COMMAND_CALL, AgentInUse

RENAMED, MISSING = "renamed-command", "missing-command"
#: The first releases had no prefix.
_BARE_CALL = re.compile(
    r"(?<![\w./~:*}>)\]-])/(?P<name>[a-z]+)(?![\w/-]|\.\w)(?P<noun>`? command)?", re.ASCII
)
_NO_COMMAND = re.compile(r".*\.(md|toml|ya?ml|json|sh|ps1|py|js)|.*[.-](x+|cmd|command|name|foo)|.*-")
_MAY_HAVE_BARE_CALLS = re.compile(r"/(?:specify(?![\w/-]|\.\w)|[a-z]+`? command)")
_WITH_STEPS = re.compile(rf"{re.escape(HOOK_LIST)}\Z|\.specify/workflows/.*\.ya?ml")
_STEP = re.compile(r"^[\s-]*command: *[\"']?(speckit\.[\w.-]+)")
#: What stands before an address on the web, or a route, which may be spelled like a command.
_ADDRESS = re.compile(r"(?:://\S*|\]\(<?|\]: |[#?&]|\w=[\"']?|\b(?:GET|POST|PUT|PATCH|DELETE|HEAD)\W{1,6})$")
_ABOUT_ROUTES = re.compile(r"\b(?:GET|POST|PUT|PATCH|DELETE|(?i:routes?|endpoints?))\b")


def check_names(subject: Subject) -> Iterator[Finding | Mend]:
    for document in subject.suspects if subject.agents else ():
        if "spec" in document.text and not document.is_as_shipped:
            yield from _prefixed(subject, document)
            yield from _unprefixed(subject, document)


def _prefixed(subject: Subject, document: Document) -> Iterator[Finding | Mend]:
    readers = subject.readers(document)
    is_in = cache(str.__contains__)
    for number, call in document.found(COMMAND_CALL, "speckit"):
        name, role = call["name"], layouts.role_of(call["name"])
        if any(_has(agent, name) for agent in readers) or _is_address(call):
            continue
        if name in document.source or not document.is_users(call.string):
            continue
        having = [agent for agent in readers if role in agent.commands or role == "*"]
        if agent := min(having, key=lambda agent: agent.sign != call["sign"], default=None):
            new = f"speckit{'-' if '.' in name else '.'}*" if role == "*" else agent.names[role]
            # A text that gives both spellings is about the difference.
            is_used = any(_has(other, name) for other in subject.agents)
            if _has(agent, new) and not is_in(document.text if is_used else call.string, new):
                yield _renamed(document, number, call, agent, new)
        elif (
            role not in subject.roles
            and document.is_use(number)
            and not (document.is_guide or _is_no_command(subject, name))
        ):
            hint = "Install the command, or correct the line."
            yield Finding(MISSING, document.path, number, f"there is no command {call['sign']}{name}", hint)


def _is_address(call: re.Match[str]) -> bool:
    return _ADDRESS.search(call.string, max(0, call.start() - 200), call.start()) is not None


def _has(agent: AgentInUse, name: str) -> bool:
    if name.endswith("*"):
        return any(each.startswith(name[:-1]) for each in agent.every_name)
    return name in agent.every_name


def _is_no_command(subject: Subject, name: str) -> bool:
    """A file's name, a placeholder, or the start that several commands share."""
    starts = (role.startswith(layouts.role_of(name) + "-") for role in subject.roles)
    return _NO_COMMAND.fullmatch(name) is not None or any(starts)


def _renamed(document: Document, number: int, call: re.Match[str], agent: AgentInUse, name: str) -> Mend:
    sign = call.string[call.start() : call.start("name")]
    if sign != "Skill(":
        # In a script or a workflow, a dollar sign would start a variable.
        sign = agent.sign if agent.sign != "$" or document.path.endswith(PROSE) else "/"
    return document.renaming(RENAMED, number, call.string, (call.start(), call.end("name")), sign + name)


def _unprefixed(subject: Subject, document: Document) -> Iterator[Mend]:
    """`/plan` may be the agent's own, and `/tasks` a route. So they count only beside `/specify`."""
    agent = subject.readers(document)[0]
    if not (document.path.endswith(PROSE) and _MAY_HAVE_BARE_CALLS.search(document.text)):
        return
    found = document.found(_BARE_CALL, *(f"/{role}" for role in agent.commands))
    calls = [
        (number, call) for number, call in found if call["name"] in agent.commands and not _is_address(call)
    ]
    # The lines of one passage have the same number of blank lines above them.
    passages = list(accumulate(not line.strip() for line in document.lines))
    sure = {passages[number - 1] for number, call in calls if call["name"] == "specify"}
    sure -= {at for at, line in zip(passages, document.lines, strict=True) if _ABOUT_ROUTES.search(line)}
    is_in, is_own = cache(str.__contains__), cache(partial(_is_own_command, subject))
    for number, call in calls:
        is_sure = passages[number - 1] in sure or (call["noun"] and (sure or document.origin.ships))
        new = agent.names[call["name"]]
        is_gone = not (is_in(call.string, new) or is_own(call["name"]))
        if is_sure and is_gone and new != call["name"] and document.is_users(call.string):
            yield _renamed(document, number, call, agent, new)


def _is_own_command(subject: Subject, name: str) -> bool:
    own = re.compile(rf"(?!\.specify/|specs/).*/{name}(/SKILL|\.prompt|\.agent)?\.(md|toml)")
    return any(map(own.fullmatch, subject.nodes))


def check_steps(subject: Subject) -> Iterator[Finding]:
    """The hooks of extensions, and the steps of workflows, name commands by a dotted id for every agent."""
    for document in subject.documents(_WITH_STEPS.match) if subject.agents else ():
        is_hook_list = document.path == HOOK_LIST
        for number, line in enumerate(document.lines, 1):
            step = _STEP.match(line)
            if not step or layouts.role_of(step[1]) in subject.roles:
                continue
            if is_hook_list and step[1] in {hook.command for hook in subject.hooks if hook.enabled}:
                kind, hint = "hook", "Add its extension again, or set enabled: false for this hook."
            elif not is_hook_list and document.is_users(line):
                kind, hint = "step", "Install the command, or correct the step."
            else:
                continue
            yield Finding(
                MISSING, document.path, number, f"a {kind} runs {step[1]}, which no agent has", hint
            )
