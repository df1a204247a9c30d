"""`checkpoint`."""

from collections.abc import Sequence

from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.parameters import JSON, MESSAGE, argument, option
from spk_snap.cli.terminal import out
from spk_snap.core.errors import UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, human_size


def run(
    context: Context,
    *,
    name: str | None = argument(
        "NAME", "1 to 50 ASCII letters, digits, - and _. With a name it stays until deleted."
    ),
    message: str = MESSAGE,
    paths: Sequence[str] = option("--path", "DIR", "Save only this folder or file.", many=True),
    meta: Sequence[str] = option("--meta", "K=V", "Metadata to keep with it.", many=True),
    as_json: bool = JSON,
) -> int:
    """Take a snapshot of the protected files."""
    metadata = {}
    for pair in meta:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise UsageError(f'--meta takes KEY=VALUE, not "{pair}"', "For example: --meta feature=login")
        metadata[key] = value
    saved = context.project.checkpoint(name, message=message, paths=context.paths(paths), metadata=metadata)
    if as_json:
        emit_json(saved)
        return 0
    label = f"{saved.name} ({saved.short_id})" if saved.name else saved.short_id
    out("Saved checkpoint ", (label, "bold"), f": {count(saved.files, 'file')}, {human_size(saved.size)}")
    if not saved.files:
        context.reporter.notice(Hint("it holds no file. To see what is protected: ", ["status"]))
    return 0
