"""`import`."""

from spk_snap import api
from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, argument, option
from spk_snap.cli.plans import show_transferred
from spk_snap.cli.terminal import out
from spk_snap.core.errors import UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, human_size
from spk_snap.core.results import Snapshot


def run(
    context: Context,
    *,
    file: str = argument("FILE", "An archive that export wrote.", required=True),
    name: str | None = option("--name", "NAME", "A name in place of its own."),
    as_json: bool = JSON,
) -> int:
    """Add an exported snapshot or history. No project file changes."""
    project, file = context.project, context.file(file)
    if api.archives.holds_history(file):
        if name is not None:
            raise UsageError("a whole history cannot be given a name", "Leave out --name.")
        emit(project.import_history(file), as_json, show_transferred)
        return 0

    def show(added: Snapshot) -> None:
        out(
            "Imported ",
            (added.name or added.short_id, "bold"),
            f": {count(added.files, 'file')}, {human_size(added.size)}",
        )
        out(Hint("To use it: ", ["restore", added.short_id]))

    emit(project.import_archive(file, name=name), as_json, show)
    return 0
