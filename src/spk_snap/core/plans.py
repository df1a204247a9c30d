"""Setting a plan, which is a list of differences, against what is really in the project."""

from spk_snap.core.reporter import Reporter
from spk_snap.core.store import trees
from spk_snap.core.store.nodes import Node, ObjectStore, same
from spk_snap.core.store.trees import Difference, TreeView
from spk_snap.core.system import fs
from spk_snap.core.system.fs import noting_refusal
from spk_snap.core.worktree.apply import is_among, move_aside
from spk_snap.core.worktree.coverage import shown
from spk_snap.core.worktree.scan import Scan


def without_unsaved(plan: list[Difference], scan: Scan) -> tuple[list[Difference], dict[str, str]]:
    """What has no copy is not touched. Returns the other steps, and the paths that hold these up."""
    rest = [step for step in plan if not is_among(step.path, scan.unsaved)]
    held = [path for path in scan.unsaved if any(trees.below(step.path, path) for step in plan)]
    return rest, dict.fromkeys(held, "it cannot be read")


def foreign_paths(objects: ObjectStore, plan: list[Difference], current: Node) -> list[str]:
    """The planned paths that hold neither their source nor their target."""
    view, found = TreeView(objects, current), []
    for step in plan:
        node = view.get(step.path)
        if node is None:
            known = not (step.old and step.new) or step.old.is_folder != step.new.is_folder
        elif node.is_folder:
            planned = [each for each in (step.old, step.new) if each and each.is_folder]
            # A folder that is to become a file must hold nothing new.
            known = bool(planned) and not (step.new_file and _has_more(objects, step, node))
        else:
            known = same(node, step.old) or same(node, step.new)
        if not known:
            found.append(step.path)
    return found


def _has_more(objects: ObjectStore, step: Difference, folder: Node) -> bool:
    return any(each.new_file for each in trees.compare(objects, step.old, folder, step.path))


def finished(objects: ObjectStore, plan: list[Difference], current: Node, target: Node) -> Node:
    """`current` with the plan carried out. Parents get their modes back, in case one was left unlocked."""
    view = TreeView(objects, target)
    edits = {up: node for step in plan for up in trees.parents(step.path) if (node := view.get(up))}
    return trees.edit(objects, current, {**edits, **{step.path: step.new for step in plan}}, target)


def changed_besides(objects: ObjectStore, source: Node, target: Node, current: Node) -> list[str]:
    """The paths of `current` that hold something which neither end of a plan has."""
    plan = list(trees.compare(objects, source, target))
    planned = {step.path for step in plan}
    others = [step.path for step in trees.compare(objects, target, current) if step.new_file]
    return foreign_paths(objects, plan, current) + [path for path in others if path not in planned]


def move_unsaved_aside(objects: ObjectStore, scan: Scan, before: Node, reporter: Reporter) -> None:
    """Move to the root what a failed command left unreadable, or nested past the limit.

    Among the protected paths, it would stop every later snapshot.
    """
    cover, known, stays = scan.cover, TreeView(objects, before), dict[str, str]()

    def is_new(folder: str) -> bool:
        ours = any(trees.below(private, folder) for private in cover.private)
        return cover.is_under_root(folder) and known.get(folder) is None and not ours

    # A new folder goes whole, since its depths may be past what a path can name.
    tops = {[path, *filter(is_new, trees.parents(path))][-1]: error for path, error in scan.unsaved.items()}
    for path, error in tops.items():
        with noting_refusal(path, stays):
            name = move_aside(cover.place(path), cover.root)
            fs.sync_paths([cover.root], "debris removal")
            reporter.notice(f"{error.message}\nSo {shown(path)} is moved aside, to {name}")
    for path, why in stays.items():
        reporter.notice(f"{tops[path].message}\n{shown(path)} cannot be moved aside either: {why}")
