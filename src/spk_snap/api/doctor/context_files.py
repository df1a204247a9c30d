"""An agent's context file that Spec Kit used to keep current, and no longer does."""

import re
from collections.abc import Iterator

from spk_snap.api.doctor.subject import Subject
from spk_snap.core.results import Finding
from spk_snap.kits.speckit import agent_context

#: A block that names no plan has nothing to go stale.
_MARK = re.compile(
    r"<!-- SPECKIT START -->(?=[^<]*specs/)|^Auto-generated from all feature plans", re.MULTILINE
)


def check(subject: Subject) -> Iterator[Finding]:
    files, agents = subject.files, subject.commands.agents
    updated = agent_context.updated_files(files, subject.spec_kit.bookkeeping)
    hint = f"Add it to context_files in {agent_context.CONFIG}"
    if updated is None:
        hint = "To have it updated: spk-snap wrap -- specify extension add agent-context"
        # Before that extension, the plan command did this itself.
        texts = (each.text for each in subject.documents if each.role and not each.is_source)
        if any("update-agent-context" in text or "SPECKIT START" in text for text in texts):
            return
    real = {files.resolved(files.cover.behind_links(name)) for name in updated or ()}
    for name in dict.fromkeys(agent.layout.instructions for agent in agents):
        mark = _MARK.search(text := subject.read(name) or "")
        if mark and files.resolved(files.cover.behind_links(name)) not in real:
            number = text.count("\n", 0, mark.start()) + 1
            message = "Spec Kit used to keep this part current, and nothing does now"
            yield Finding("context-not-updated", name, number, message, hint)
