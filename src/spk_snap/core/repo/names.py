"""What a checkpoint may be called."""

from spk_snap.core.errors import RefusedError, UsageError
from spk_snap.core.store.ids import is_id, short
from spk_snap.core.workspace import Workspace

NAME_RULE = (
    "A name has 1 to 50 ASCII letters, digits, - and _. It is unique, does not start with -, "
    'and is neither "last" nor an id.'
)


def check_name(name: str) -> None:
    plain = name.isascii() and name.replace("-", "a").replace("_", "a").isalnum()
    if (
        not plain
        or len(name) > 50
        or name.startswith("-")
        or name == "last"
        or (is_id(name.upper()) and name[0] <= "7")
    ):
        raise UsageError(f'"{name[:60]}" cannot be a checkpoint\'s name', NAME_RULE)


def check_name_is_free(workspace: Workspace, name: str, advice: str = "Pick another") -> None:
    for entry in workspace.store.catalog.entries:
        if entry.name == name or (len(name) == 8 and entry.id.endswith(name)):
            hint = f"Names are unique. {advice}, or free this one: spk-snap delete {short(entry.id)}"
            raise RefusedError(f"the name {name} is taken", hint)
