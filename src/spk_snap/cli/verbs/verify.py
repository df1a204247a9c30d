"""`verify`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, flag
from spk_snap.cli.terminal import out
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Verification


def run(
    context: Context,
    *,
    repair: bool = flag("--repair", "Mend what can be, from the spare copy and the project's files."),
    as_json: bool = JSON,
) -> int:
    """Check the whole store for damage. Exit 3 if there is any."""

    def show(found: Verification) -> None:
        for line in found.repaired:
            out(("repaired  ", "green"), line)
        for line in found.problems:
            out(("problem   ", "red"), line)
        for damage in found.damage:
            name = f" ({damage.name})" if damage.name else ""
            out(("damaged   ", "red"), f"snapshot {damage.snapshot[-8:]}{name}: {damage.cause}")
            for path in damage.paths:
                out(f"{'':<12}{path}")
        for path in found.foreign:
            out(("not ours  ", "dim"), path)
        checked = f"{count(found.snapshots, 'snapshot')} in {count(found.packs, 'pack')}"
        if found.ok:
            out(("OK", "green"), f": {checked}, no damage")
        elif repair:
            out(f"Checked {checked}. What is named above cannot be mended. All else can be restored by path.")
            out(Hint("If you have exported the history, mend it from there: ", ["import", "FILE"]))
            if damaged := list(dict.fromkeys(each.snapshot[-8:] for each in found.damage)):
                out(Hint("To give up the damaged snapshots: ", ["delete", *damaged]))
        else:
            out(Hint(f"Checked {checked}, and found damage. To mend it: ", ["verify", "--repair"]))

    result = context.project.verify(repair=repair)
    emit(result, as_json, show)
    return 0 if result.ok else 3
