"""How a verb declares its options and arguments: as the defaults of its function's keyword parameters.

`reader.py` reads a command line by these, and `app.py` makes the typer command from them.
"""

from collections.abc import Callable

TYPE_CHECKING = False  # To import `typing` would cost the hook a tenth of its time.
if TYPE_CHECKING:
    from typing import Any


class Parameter:
    def __init__(
        self,
        names: str,
        metavar: str,
        help: str,
        *,
        type: type = str,
        default: object = None,
        many: bool = False,
        required: bool = False,
        least: int | None = None,
        ends_options: bool = False,
    ) -> None:
        """An argument has no `names`. With `many` the value is a list, which may be empty.

        `least` is the smallest number allowed. Once an argument with `ends_options` has begun, all that
        follows belongs to it, even without "--". The metavar REF is completed with snapshots.
        """
        self.names, self.metavar, self.help, self.type = names.split(), metavar, help, type
        self.default, self.many, self.required = default, many, required
        self.least, self.ends_options = least, ends_options


def flag(names: str, help: str) -> "Any":
    return Parameter(names, "", help, type=bool, default=False)


def option(names: str, metavar: str, help: str, **how: "Any") -> "Any":
    return Parameter(names, metavar, help, **how)


def argument(metavar: str, help: str, **how: "Any") -> "Any":
    return Parameter("", metavar, help, **how)


def declared(function: Callable[..., object]) -> dict[str, Parameter]:
    return function.__kwdefaults__ or {}


JSON = flag("--json", "Print the result as JSON.")
SINCE = option("--since", "TIME", "Only from this time on: a date such as 2026-12-01, or an age such as 3d.")
YES = flag("--yes -y", "Do not ask.")
DRY_RUN = flag("--dry-run", "List what would happen, and change nothing.")
MESSAGE = option("--message -m", "TEXT", "A note to keep with the snapshot.", default="")
KEEP = option("--keep", "PATH", "Also protect PATH, and put back what is changed in it.", many=True)
TRACK = option("--track", "PATH", "Also protect PATH, and let changes in it stand.", many=True)
ACCEPT = flag(
    "--accept", "Keep what was written as it is. Your memory is not put back, and nothing is merged."
)
STRICT = flag("--strict", "Roll back on a conflict, and exit 3.")
