"""`init --agents`: installing the extension `snap` for every agent, through the real `specify`."""

import os
from collections.abc import Mapping

from msgspec.structs import replace

from spk_snap.api.setup import extension_files as extension
from spk_snap.api.setup.extension_records import is_contained, only_comments, shared_records, with_comments
from spk_snap.api.setup.files import obstacle, read
from spk_snap.core.errors import RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.programs import Failure, Programs
from spk_snap.core.reconciled import Reconciled, as_written
from spk_snap.core.reporter import Reporter, some
from spk_snap.core.results import SetupStep
from spk_snap.core.store import ledger, trees
from spk_snap.core.store.records import Record, State
from spk_snap.core.system.fs import save
from spk_snap.core.system.programs import have_program
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage, shown
from spk_snap.core.worktree.scan import Scan
from spk_snap.kits.launchers import scratch
from spk_snap.kits.layout import Layout
from spk_snap.kits.speckit.bookkeeping import HOOK_LIST, Bookkeeping
from spk_snap.kits.speckit.claimed import generic_folder
from spk_snap.kits.speckit.obstacles import agents_at_home, environment_for_steps

_REINSTALL = Hint("to replace it: specify extension remove snap, then ", ["init", "--agents"])
_WITHOUT_COMMANDS = "none"


class ExtensionSetup:
    """Making one changes nothing. `blocked` is why nothing may be written."""

    def __init__(self, root: str, cover: Coverage, blocked: str | None) -> None:
        self._root = root
        bookkeeping = Bookkeeping.of_folder(root)
        self.agents = bookkeeping.registered or [key for key in [bookkeeping.default] if key]
        self._installed = bookkeeping.extensions.get(extension.ID)
        self._had = self._reached()
        self._left_alone = self._why_left_alone()
        wanted = not self._left_alone and (not self._installed or bool(self._lacking()))
        self._skipped = (blocked or self._obstacle(cover)) if wanted else None
        if self._installed and read(root, extension.MANIFEST) is None:
            self._skipped = Hint("it is registered, but its files are gone; ", _REINSTALL)
        self.is_needed = wanted and not self._skipped
        if self.is_needed:
            self._check_ready()

    def _reached(self) -> list[str]:
        return [agent for agent in self.agents if extension.command_files(self._root, agent)]

    def _lacking(self) -> list[str]:
        served = (*self._reached(), *agents_at_home(), _WITHOUT_COMMANDS)
        return [agent for agent in self.agents if agent not in served]

    def _why_left_alone(self) -> str:
        if self._installed and self._installed.version != extension.version():
            return Hint(f"version {self._installed.version}; ", _REINSTALL)
        if self._installed and not self._installed.enabled:
            return "it is disabled; to turn it on: specify extension enable snap"
        return ""

    def _obstacle(self, cover: Coverage) -> str | None:
        chosen = generic_folder(self._root) if "generic" in self.agents else None
        for path in filter(None, (HOOK_LIST, extension.REGISTRY, extension.MANIFEST, chosen)):
            if why := obstacle(cover, os.path.realpath(os.path.join(self._root, path)), path):
                return why
        return None

    def _check_ready(self) -> None:
        if not self.agents:
            raise RefusedError(
                "--agents needs a Spec Kit project, and no agent is installed here",
                Hint(
                    "First run: ",
                    ["wrap", "--", "specify", "init", "--here", "--force", "--integration", "claude"],
                ),
            )
        if not have_program("specify"):
            raise RefusedError(
                "--agents needs specify, which is not on the PATH", "Install it: uv tool install specify-cli"
            )
        folder = [extension.FOLDER] if os.path.lexists(os.path.join(self._root, extension.FOLDER)) else []
        if not self._installed and (taken := folder + extension.command_files(self._root)):
            raise RefusedError(
                f"the extension is not registered, and installing it would overwrite {some(taken)}",
                "Move that away, then run the command again.",
            )
        try:
            shared_records(self._root)
        except ValueError as error:
            raise RefusedError(
                f"{error}, and specify would start it afresh", "Mend that file, then run the command again."
            ) from error

    def install(self, programs: Programs, reporter: Reporter) -> None:
        if not self.is_needed:
            return
        with scratch() as (folder, env), environment_for_steps(self._root) as for_add:
            if not self._installed:
                self._add(folder, for_add, programs)
            # specify serves only the default agent. Changing that also rewrites the shared scripts and
            # templates, so the other agents' commands are rendered in a skeleton of the project.
            for agent in self._lacking():
                copy = os.path.join(folder, f"for-{agent}")
                extension.copy_skeleton(self._root, copy)
                try:
                    programs.quietly(
                        ["specify", "integration", "use", agent], "specify integration use", copy, env
                    )
                except Failure as failure:
                    if failure.signal:
                        raise
                    reporter.notice(" ".join(failure.reason.split()))
                else:
                    extension.take_commands(self._root, copy, agent)

    def _add(self, folder: str, env: Mapping[str, str] | None, programs: Programs) -> None:
        root, source = self._root, os.path.join(folder, extension.ID)
        extension.stage(source)
        before, records = read(root, HOOK_LIST), shared_records(root)
        programs.quietly(["specify", "extension", "add", "--dev", source], "specify extension add", root, env)
        if extension.ID not in Bookkeeping.of_folder(root).extensions:
            raise Failure("specify extension add did not register the extension")
        for path, now in shared_records(root).items():
            if not is_contained(records[path], now):
                raise Failure(f"specify extension add dropped entries of {path} that it did not expect")
        extension.unlink_commands(root)
        if before and b"#" in before:
            after = read(root, HOOK_LIST) or b""
            save(os.path.join(root, HOOK_LIST), with_comments(before, after) or only_comments(before) + after)

    def steps(self) -> list[SetupStep]:
        """Once the work is done. It tells what is there, not what was meant to be."""
        step = SetupStep("extension", "present", extension.FOLDER, self._left_alone)
        if self._skipped:
            return [replace(step, outcome="skipped", detail=self._skipped)]
        if self._left_alone:
            return [step]
        reached = self._reached()
        if not self._installed or reached != self._had:
            step = replace(step, outcome="updated" if self._installed else "created")
        missed = [
            replace(step, outcome="skipped", detail=_how_to_add(agent))
            for agent in self.agents
            if agent not in (*reached, _WITHOUT_COMMANDS)
        ]
        return [replace(step, detail=f"for {', '.join(reached)}" if reached else ""), *missed]


def _how_to_add(agent: str) -> str:
    why = ", whose skills are in your home folder" if agent in agents_at_home() else ""
    return f"for {agent}{why}; to add it: specify integration use {agent}"


def with_bases(workspace: Workspace, record: Record, raw: Scan) -> Reconciled:
    """What init adds to the user's files is the user's. Only the extension's own new files get a base."""
    objects, result = workspace.store.objects, as_written(record.before, raw.tree)
    new = {
        step.path: step.new_file
        for step in trees.compare(objects, record.before.tree, raw.tree)
        if step.new_file and not step.old and extension.is_ours(shown(step.path))
    }
    if not new:
        return result
    installed = Layout(trees.TreeView(objects, raw.tree), raw.cover)
    known = ledger.load(objects, record.before.ledger)
    for path, node in new.items():
        known.bases[path] = ledger.Base(node, True, installed.origin(path).version)
    stored = ledger.store(objects, known)
    return replace(result, after=State(raw.tree, stored), ledger_raw=stored)
