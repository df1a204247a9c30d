"""A rule against making branches, beside a hook that makes one without asking."""

import re
from collections.abc import Iterator

from spk_snap.doctor.called_files import KIT_FILE
from spk_snap.doctor.commands import role_of
from spk_snap.doctor.subject import PROSE, Subject
from spk_snap.kits.speckit.hook_list import HOOK_LIST, Hook
from spk_snap.results import Finding

_A_BRANCH = r"(?:an? |any |the )?(?:new |git |separate |feature[ -])*branch(?:es)?"
#: Only wordings that can mean nothing else. A rule with a condition may well allow Spec Kit's branches.
_RULE = re.compile(
    rf"(?i)\b(?:(?:never|(?:do|must|shall|should) ?n[o']t)\** (?:auto\w*[ -])?(?:create|make)"
    rf"(?: or \w+(?: to)?)? {_A_BRANCH}|(?:^|[*.:-] ?)no feature branch(?:es)?)"
    r"(?=\**(?:$|[.;!:]| [-\u2013\u2014(]| automatically| without (?:asking|\w* ?(?:permission|approval|confirm))"
    r"| unless (?:the user|explicitly|asked)| for (?:specs|features)))"
    rf"|\b(?:ask|confirm)\b[^.]{{0,40}}\b(?:before|whether to) (?:branching|(?:creat|mak)(?:e|ing) {_A_BRANCH})"
)
_EXCEPTION = re.compile(r"(?i)\b(unless|except)\b.*\bspec[ -]?kit")


def check(subject: Subject) -> Iterator[Finding]:
    hooks = branching_hooks(subject) if "before_specify" in (subject.read(HOOK_LIST) or "") else []
    for document in subject.documents if hooks else ():
        is_rule = document.role == "specify" or not (document.role or re.search("skills/|commands/", document.name))
        if not (is_rule and document.name.endswith((*PROSE, ".toml"))) or document.is_source:
            continue
        for number, line in enumerate(document.lines, 1):
            if "branch" in line.lower() and _RULE.search(line) and not _EXCEPTION.search(line):
                if document.is_users(line):
                    message = f"this rule is against what the hook {hooks[0].command} does: it branches unasked"
                    yield Finding("contradiction", document.name, number, message, how_to_turn_off(hooks[0]))


def how_to_turn_off(hook: Hook) -> str:
    return f"To turn it off, set enabled: false under {hook.event} in {HOOK_LIST}"


def branching_hooks(subject: Subject) -> list[Hook]:
    """Those that must run before a feature is specified, and whose command runs a script that branches."""

    def branches(hook: Hook) -> bool:
        paths = (agent.paths.get(role_of(hook.command)) for agent in subject.commands.agents)
        texts = (subject.read(path) or "" for path in paths if path)
        scripts = (subject.read(named["path"]) or "" for text in texts for named in KIT_FILE.finditer(text))
        return any(re.search(r"checkout[^\n]{0,12}-b\b|switch[^\n]{0,12}-c\b", script) for script in scripts)

    return [hook for hook in subject.hooks if hook.event == "before_specify" and hook.is_forced and branches(hook)]
