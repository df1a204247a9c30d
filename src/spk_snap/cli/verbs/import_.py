"""`import`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, argument, option
from spk_snap.cli.terminal import out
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
    """Add an exported snapshot as a checkpoint. No project file changes."""

    def show(added: Snapshot) -> None:
        out(
            "Imported ",
            (added.name or added.short_id, "bold"),
            f": {count(added.files, 'file')}, {human_size(added.size)}",
        )
        out(Hint("To use it: ", ["restore", added.short_id]))

    emit(context.project.import_archive(file, name=name), as_json, show)
    return 0
