"""The MCP tools that give patches."""

from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from spk_snap.cli.mcp import wire
from spk_snap.cli.mcp.calls import MAX_TEXT, Call, Path, Ref, Tool
from spk_snap.core import results
from spk_snap.core.reporter import some


def _shortened(call: Call, files: list[results.FileDiff], command: str) -> list[results.FileDiff]:
    # The shortest first, so that one huge file does not crowd out the rest.
    listed, room, cut = files[: wire.MAX_ITEMS], MAX_TEXT, []
    for done, (at, file) in enumerate(sorted(enumerate(listed), key=lambda each: len(each[1].patch))):
        share = room // (len(listed) - done)
        if len(file.patch) > share:
            files[at] = replace(file, patch=file.patch[: file.patch.rfind("\n", 0, share) + 1])
            cut.append(file.path)
        room -= len(files[at].patch)
    if cut:
        call.left_out(
            f"cut short, to stay within {MAX_TEXT:,} characters: the patch of {some(cut)}. "
            f"Narrow it with path, or run: spk-snap {command}"
        )
    return files


class Diff(Tool):
    """Show what changed from `old`, or the last snapshot, to `new`, or the files as they are."""

    old: Ref | None = None
    new: Ref | None = None
    path: Path | None = None

    def run(self, call: Call) -> results.Diff:
        files = call.project.diff(self.old, self.new, paths=call.paths(self.path)).files
        return results.Diff(_shortened(call, files, "diff"))


class Show(Tool):
    """Show what one snapshot changed. For a checkpoint, that is what changed since the snapshot before it."""

    name: Ref
    path: Path | None = None

    def run(self, call: Call) -> results.Diff:
        files = call.project.patch(self.name, paths=call.paths(self.path)).files
        return results.Diff(_shortened(call, files, "show --patch"))


class History(Struct, frozen=True):
    versions: list[results.Version]


class Log(Tool):
    """List the stored versions of a file or folder, newest first. A version's `ref` names it to the other
    tools. To find when a text came or went, give `search`; then `path` may be left out."""

    path: Path | None = None
    search: Annotated[str, Meta(min_length=1, description="Only versions that add or remove it.")] | None = (
        None
    )
    patch: Annotated[bool, Meta(description="Give what each version changed.")] = False

    def run(self, call: Call) -> History:
        found = call.project.log(call.path(self.path or ""), patch=self.patch, search=self.search)
        files = [file for version in found for file in version.files]
        if len(files) > wire.MAX_ITEMS:
            call.left_out(f"only the first {wire.MAX_ITEMS} changed files are given. Narrow it with path")
        rest = iter(_shortened(call, files[: wire.MAX_ITEMS], "log --patch"))
        return History([replace(each, files=list(islice(rest, len(each.files)))) for each in found])
