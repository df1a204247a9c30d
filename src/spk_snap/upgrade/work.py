"""Carrying out the plan of an upgrade, in the project or in a rehearsal's copy of it."""

import os
from collections.abc import Mapping

from msgspec import Struct

from spk_snap.kits.launchers import scratch
from spk_snap.kits.speckit import upgrade_steps, workflow
from spk_snap.kits.speckit.bookkeeping import Bookkeeping
from spk_snap.kits.speckit.continuity import Needs
from spk_snap.kits.speckit.recipes import INIT
from spk_snap.kits.speckit.unreachable import environment_for_steps
from spk_snap.platform import fs
from spk_snap.transaction.programs import Programs
from spk_snap.transaction.run import Runner


class UpgradeWork(Struct, frozen=True):
    launcher: list[str]
    steps: list[list[str]]
    needs: Needs
    #: The agents that Spec Kit has retired, whose manifests go.
    retired: list[str] = []
    updates_workflow: bool = False

    def do(self, programs: Programs, root: str, env: Mapping[str, str] | None = None) -> None:
        for step in self.steps:
            # `extension update` asks before it acts, and the user has agreed already.
            answers = b"y\n" if step == ["extension", "update"] else b""
            programs.quietly([*self.launcher, *step], " ".join(["specify", *step]), root, env, answers)
        self.needs.write(root)
        for key in self.retired:
            if os.path.lexists(manifest := os.path.join(root, f".specify/integrations/{key}.manifest.json")):
                fs.unlink(manifest)
        if self.updates_workflow:
            with scratch() as (folder, apart):
                fs.mkdir(fresh := os.path.join(folder, "project"))
                programs.quietly(
                    [*self.launcher, *INIT, "gemini", "--script", "sh"], "specify init", fresh, apart
                )
                workflow.take_from(fresh, root)


def finish_wrapped(runner: Runner, launcher: list[str], needs: Needs) -> None:
    """Do what `upgrade` would, once the user's own `specify` command has upgraded the project."""
    repo = runner.transaction.repo
    now = Bookkeeping.of_folder(repo.root)
    needs = needs.in_release(now.version, now)
    for words in needs.words:
        repo.reporter.notice(f"this will also {words} (--verbatim turns this off)")
    keys = sorted(now.registered, key=lambda key: key == now.default)
    more = upgrade_steps.for_every_agent(repo.root, keys, now.default) if needs.steps else []
    with environment_for_steps(repo.root) as env:
        UpgradeWork(launcher, needs.steps + more, needs).do(runner, repo.root, env)
