"""The commands that make a release of Spec Kit install a project again."""

import shlex

from spk_snap.core.store.records import is_safe_path
from spk_snap.kits.replay import Recipe
from spk_snap.kits.speckit.bookkeeping import Bookkeeping

INIT = ("init", "--here", "--force", "--ignore-agent-tools", "--integration")


def _options(bookkeeping: Bookkeeping, agent: str) -> tuple[str, ...]:
    given = bookkeeping.integration_options(agent)
    try:
        # The options come from the project, and may name a folder: it must be below the scratch one.
        values = [word.rpartition("=")[2].removeprefix("./").rstrip("/") for word in shlex.split(given)]
    except ValueError:
        values = []
    safe = values and all(is_safe_path(value) and value[0] != "~" for value in values)
    return (
        "--script",
        bookkeeping.script(agent) or "sh",
        *([f"--integration-options={given}"] if safe else []),
    )


def recipe_for(bookkeeping: Bookkeeping, version: str) -> Recipe | None:
    if not bookkeeping.default:
        return None
    first, *others = dict.fromkeys([bookkeeping.default, *bookkeeping.agents])
    steps = [(*INIT, first, *_options(bookkeeping, first))]
    steps += [("extension", "add", key) for key, each in bookkeeping.extensions.items() if each.is_bundled]
    steps += [("integration", "install", key, "--force", *_options(bookkeeping, key)) for key in others]
    return Recipe("spec-kit", version, tuple(steps))
