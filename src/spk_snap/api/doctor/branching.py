"""A rule against making branches, beside a hook that makes one without asking."""

import re
from collections.abc import Iterator

from spk_snap.api.doctor.called_files import KIT_FILE
from spk_snap.api.doctor.commands import role_of
from spk_snap.api.doctor.subject import PROSE, Subject
from spk_snap.core.results import Finding
from spk_snap.kits.speckit.hook_list import HOOK_LIST, Hook

_A_BRANCH = r"(?:an? |any |the )?(?:new |git |separate |feature[ -])*branch(?:es)?"
#: Only wordings that can mean nothing else. A rule with a condition may well allow Spec Kit's branches.
_FORBIDDING = (
    r"\b(?:never|(?:do|must|shall|should) ?n[o']t)\** (?:auto\w*[ -])?(?:create|make)(?: or \w+(?: to)?)? "
    rf"{_A_BRANCH}|(?:^|[*.:-] ?)no feature branch(?:es)?"
)
_UNQUALIFIED = (
    r"\**(?:$|[.;!:]| [-\u2013\u2014(]| automatically| for (?:specs|features)"
    r"| without (?:asking|\w* ?(?:permission|approval|confirm))| unless (?:the user|explicitly|asked))"
)
_ASKING = (
    r"\b(?:ask|confirm)\b[^.]{0,40}\b(?:before|whether to) "
    rf"(?:branching|(?:creat|mak)(?:e|ing) {_A_BRANCH})"
)
_RULE = re.compile(rf"(?i)(?:{_FORBIDDING})(?={_UNQUALIFIED})|{_ASKING}")
_EXCEPTION = re.compile(r"(?i)\b(unless|except)\b.*\bspec[ -]?kit")


def check(subject: Subject) -> Iterator[Finding]:
    hooks = branching_hooks(subject) if "before_specify" in (subject.read(HOOK_LIST) or "") else []
    for document in subject.documents if hooks else ():
        is_rule = document.role == "specify" or not (
            document.role or re.search("skills/|commands/", document.name)
        )
        if (
            not (is_rule and document.name.endswith((*PROSE, ".toml")))
            or document.is_source
            or document.is_guide
        ):
            continue
        for number, rule in document.found(_RULE, "ranch", "RANCH"):
            if not _EXCEPTION.search(rule.string) and document.is_users(rule.string):
                message = f"the hook {hooks[0].command} makes a branch without asking, against this rule"
                hint = f"To turn the hook off, set enabled: false under {hooks[0].event} in {HOOK_LIST}"
                yield Finding("contradiction", document.name, number, message, hint)


def branching_hooks(subject: Subject) -> list[Hook]:
    """Those that must run before a feature is specified, and whose command runs a script that branches."""

    def branches(hook: Hook) -> bool:
        paths = (agent.paths.get(role_of(hook.command)) for agent in subject.commands.agents)
        texts = (subject.read(path) or "" for path in paths if path)
        scripts = (subject.read(named["path"]) or "" for text in texts for named in KIT_FILE.finditer(text))
        return any(re.search(r"checkout[^\n]{0,12}-b\b|switch[^\n]{0,12}-c\b", script) for script in scripts)

    return [
        hook for hook in subject.hooks if hook.event == "before_specify" and hook.is_forced and branches(hook)
    ]
