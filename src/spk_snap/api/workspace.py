"""The workspace that knows the kits: this is where they, and the merge, plug into the core."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from spk_snap.api.agent_folders import DATA_FILE, AgentFolder, agent_folders
from spk_snap.api.discoveries import Discoveries
from spk_snap.api.unchanged import SEARCH_HOLDS_SECONDS
from spk_snap.core.reconciled import Reconciled
from spk_snap.core.reporter import some
from spk_snap.core.results import Policy
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.records import Record, Scope
from spk_snap.core.store.spare import Spare
from spk_snap.core.store.trees import parents
from spk_snap.core.system.places import home_folder
from spk_snap.core.system.reading import changed_at, lstat_if_there, read_file
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import Coverage
from spk_snap.core.worktree.names import CONFIG_NAME, LOCK_NAME
from spk_snap.core.worktree.scan import Scan
from spk_snap.core.worktree.withheld import Ban
from spk_snap.kits.instruction_files import find_instruction_files
from spk_snap.kits.kit import DATA, active_kits, all_kits, is_bookkeeping, is_instructions, matches, scope_of
from spk_snap.kits.lock_markers import locked_by
from spk_snap.kits.speckit.claimed import claimed_paths, generic_folders, likely_paths


class KitWorkspace(Workspace):
    #: For how many seconds a search of the source tree holds. With None, it holds only for a reader.
    search_holds_for: float | None = None
    #: A time, in nanoseconds, at which every instruction file had been found and saved.
    all_known_at: int | None = None

    @cached_property
    def discoveries(self) -> Discoveries:
        return Discoveries.load(Spare(self.root).layout)

    def flush(self) -> None:
        super().flush()
        if self.store.spare:
            self.discoveries.save(self.store.spare.layout)

    def scope(self, command: Sequence[str] = ()) -> Scope:
        scope, known = scope_of(active_kits(self.root, command), self.config), self.discoveries
        holds_for = self.search_holds_for or (0 if self.is_locked else SEARCH_HOLDS_SECONDS)
        may_have_moved = not set(known.missing(self.root)).issubset(known.gone)
        if may_have_moved or not 0 <= time.time() - known.searched_at < holds_for:
            known.take_search(self.root, find_instruction_files(self.root, scope.rules))
        found: dict[str, Policy] = {
            path: "merge" for path in known.paths if not any(up in scope.rules for up in parents(path))
        }
        return replace(scope, rules=found | scope.rules)

    def arrivals(self, since: Scope) -> list[str]:
        if self.all_known_at is None:
            return []
        new = (path for path in self.discoveries.paths if path not in since.rules)
        stats = {path: lstat_if_there(os.path.join(self.root, path)) for path in new}
        return [path for path, info in stats.items() if info and changed_at(info) >= self.all_known_at]

    def scope_inputs(self) -> list[str]:
        """The places that decide the scope, and may lie outside it."""
        config = os.path.join(self.root, CONFIG_NAME)
        data = [DATA_FILE, *(os.path.join(DATA, name) for name in os.listdir(DATA))]
        marks = [
            os.path.join(self.root, path) for kit in all_kits() if not kit.always for path in kit.present
        ]
        return [config, os.path.realpath(config), *data, *marks]

    def agent_homes(self) -> Iterator[tuple[AgentFolder, str]]:
        """Each agent, with each place that is or was its own folder."""
        home = home_folder()
        for agent in agent_folders():
            moved = (place for name, place in self.discoveries.folders if name == agent.agent)
            for place in dict.fromkeys([*agent.usual_places(home), *moved]):
                yield agent, place

    def find_bans(self) -> list[Ban]:
        is_home = {
            (agent, os.path.normpath(os.path.join(self.root, agent.folder))): False
            for agent in agent_folders()
        }
        is_home |= dict.fromkeys(self.agent_homes(), True)
        bans = []
        for (agent, place), at_home in is_home.items():
            exists = os.path.exists(place)
            shows_signs = exists and any(os.path.lexists(os.path.join(place, name)) for name in agent.signs)
            if patterns := (*agent.never, *(agent.never_at_home if at_home or shows_signs else ())):
                spellings = dict.fromkeys([place, os.path.realpath(place) if exists else place])
                bans += [Ban(each, patterns, agent.memory) for each in spellings]
        return bans

    def claimed_paths(self, cover: Coverage, command: Sequence[str] = ()) -> list[str]:
        listed = claimed_paths(self.root, cover.is_under_root)
        return [
            *generic_folders(self.root, command),
            *likely_paths(command),
            *listed,
            *_shared_files(self.root),
        ]

    def reconcile(self, record: Record, raw: Scan, command: Sequence[str]) -> Reconciled:
        from spk_snap.api.merging import after_command
        from spk_snap.core.system.programs import bash, is_shell_script

        result = after_command(self, self.objects, record, raw, command)
        merged = [note.path for note in result.account.notes if note.action == "merged"]
        if (scripts := list(filter(is_shell_script, merged))) and not bash():
            self.reporter.notice(
                f"there is no bash here to check that these still parse once merged: {some(scripts)}"
            )
        return result

    def locked_by(self) -> str | None:
        return super().locked_by() or locked_by(self.root)

    def is_bookkeeping(self, path: str) -> bool:
        return is_bookkeeping(path)

    def is_instructions(self, path: str) -> bool:
        return is_instructions(path)

    def is_shipped(self, path: str) -> bool:
        return "speckit" in path or any(matches(path, kit.ships) for kit in all_kits())

    def is_empty_form(self, cover: Coverage, path: str, node: Node) -> bool:
        if "/memory/" not in path:
            return False
        from spk_snap.api.merging import is_empty_form

        return is_empty_form(self, cover, path, node)

    def holds_hook(self, path: str, read: Callable[[], bytes]) -> bool:
        may_hold = path.endswith((".json", ".js")) and path.startswith(".")
        return may_hold and re.search(rb"spk[-_]snap\S*\s[^\n]*?\bhook\b", read()) is not None

    def merge_file(self, path: str, base: Node, ours: Node, theirs: Node) -> Node | None:
        from spk_snap.merge.apply import Edit, Merger

        return Merger(self.objects).cleanly(Edit(path, base, ours), theirs)

    def has_prompt_hook(self) -> bool:
        from spk_snap.api.hook_files import is_installed

        return is_installed(self.root)


def _shared_files(root: str) -> list[str]:
    """Those that came from another project may lie anywhere. Every snapshot asks, so no entry is parsed."""
    try:
        lock = read_file(os.path.join(root, LOCK_NAME), 64 << 20)
    except OSError:
        return []
    if b"\nshared " not in lock:
        return []
    from urllib.parse import unquote

    return [unquote(path, errors="surrogateescape") for path in re.findall(rb"\nshared +(\S+)", lock)]
