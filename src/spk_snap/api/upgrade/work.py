"""Carrying out the plan of an upgrade, in the project or in a rehearsal's copy of it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

from spk_snap.core.hints import Hint
from spk_snap.core.programs import Failure, Programs
from spk_snap.core.reporter import Reporter, some
from spk_snap.core.system import fs
from spk_snap.core.workspace import Workspace
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.launchers import scratch
from spk_snap.kits.speckit import addons, continuity, obstacles, upgrade_steps
from spk_snap.kits.speckit.bookkeeping import RECORDS, Bookkeeping, workflow_file
from spk_snap.kits.speckit.continuity import Needs
from spk_snap.kits.speckit.installation import INIT
from spk_snap.kits.speckit.obstacles import environment_for_steps


class UpgradeWork(Struct, frozen=True):
    launcher: list[str]
    steps: list[list[str]]
    needs: Needs
    #: The agents that Spec Kit has retired, whose manifests go.
    retired: list[str] = []
    #: The bundled workflows to update.
    workflows: list[str] = []

    def do(
        self, programs: Programs, reporter: Reporter, root: str, env: Mapping[str, str] | None = None
    ) -> list[str]:
        """Returns what the user should hear of."""
        warnings = []
        with _explaining_links(root), _ending_steps(reporter), addons.generic_commands_out_of_the_way(root):
            for number, step in enumerate(self.steps, 1):
                reporter.step(f"Step {number} of {len(self.steps)}: specify {' '.join(step)}")
                if step == addons.FROM_CATALOGS:
                    warnings += self._update_from_catalogs(programs, root, env)
                else:
                    programs.quietly([*self.launcher, *step], " ".join(["specify", *step]), root, env)
                if step[:2] == ["extension", "add"]:
                    addons.remove_compiled_python(root, step[2])
            for key in self.workflows:
                reporter.step(f"Updating the {key} workflow")
                if data := self._workflow(programs, key):
                    addons.install_workflow(root, key, data)
                else:
                    warnings.append(
                        f"the {key} workflow was not updated, as this specify's copy was not found"
                    )
        self.needs.write(root)
        for key in self.retired:
            if os.path.lexists(manifest := os.path.join(root, f".specify/integrations/{key}.manifest.json")):
                fs.unlink(manifest)
        return warnings

    def _update_from_catalogs(
        self, programs: Programs, root: str, env: Mapping[str, str] | None
    ) -> list[str]:
        """Spec Kit puts an extension back if its update fails, so the rest of the upgrade can stand."""
        before, why = addons.third_party(Bookkeeping.of_folder(root)), "no catalog has a later version"
        try:
            # It asks before it acts, and the user has agreed already.
            programs.quietly(
                [*self.launcher, *addons.FROM_CATALOGS], "specify extension update", root, env, b"y\n"
            )
        except Failure as failure:
            if failure.signal or addons.third_party(Bookkeeping.of_folder(root)).keys() != before.keys():
                raise
            why = "specify extension update failed, as it does when no catalog can be reached"
        after = addons.third_party(Bookkeeping.of_folder(root))
        same = [key for key, version in before.items() if after.get(key) == version]
        hint = Hint(
            "For one from a folder: ",
            ["wrap", "--", "specify", "extension", "add", "--dev", "FOLDER", "--force"],
        )
        return [f"not updated: {some(same, 20)}, because {why}. {hint}"] if same else []

    def _workflow(self, programs: Programs, key: str) -> bytes | None:
        if (data := addons.packaged_workflow(self.launcher, key)) or key != addons.DEFAULT_WORKFLOW:
            return data
        with scratch() as (folder, apart):
            fs.mkdir(fresh := os.path.join(folder, "project"))
            programs.quietly(
                [*self.launcher, *INIT, "gemini", "--script", "sh"], "specify init", fresh, apart
            )
            return FolderFiles(fresh).read(workflow_file(key))


@contextmanager
def _ending_steps(reporter: Reporter) -> Iterator[None]:
    try:
        yield
    finally:
        reporter.step("")


@contextmanager
def _explaining_links(root: str) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        links = [path for path in RECORDS if os.path.islink(os.path.join(root, path))]
        if links and not failure.signal:
            failure.reason = failure.reason.partition("\n")[0] + (
                f"\n{some(links)} is a link, which Spec Kit refuses to read. "
                "Put a copy of its target in its place, and upgrade again."
            )
        raise


class WrappedUpgrade:
    """What `upgrade` would do besides the user's own `specify` command. Make it before that runs."""

    def __init__(self, workspace: Workspace, launcher: list[str]) -> None:
        obstacles.check_checkout(workspace.root, obstacles.submodules(workspace.root))
        self._root, self._reporter, self._launcher = workspace.root, workspace.reporter, launcher
        self._needs = continuity.needs_of(workspace.root)
        self.earliest_files = continuity.earliest_files(workspace.root)

    def finish(self, programs: Programs) -> None:
        root, now = self._root, Bookkeeping.of_folder(self._root)
        needs = self._needs.in_release(now.version, now)
        for words in needs.words:
            self._reporter.notice(f"this will also {words} (--verbatim turns this off)")
        keys = sorted(now.registered, key=lambda key: key == now.default)
        more = upgrade_steps.for_every_agent(root, keys, now.default) if needs.steps else []
        with environment_for_steps(root) as env:
            UpgradeWork(self._launcher, needs.steps + more, needs).do(programs, self._reporter, root, env)
