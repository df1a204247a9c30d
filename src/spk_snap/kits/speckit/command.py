"""Recognising a `specify` command line."""

from collections.abc import Sequence

from msgspec import Struct

from spk_snap.kits.kit import spec_kit
from spk_snap.kits.launch import launch_of


class Invocation(Struct, frozen=True):
    #: Up to and including `specify`.
    launcher: list[str]
    arguments: list[str]

    def _init_words(self) -> list[tuple[int, str]]:
        """The options and positional arguments of `init`, without the options' values."""
        words, skip = [], False
        for index, word in enumerate(self.arguments[1:] if self.arguments[:1] == ["init"] else [], 1):
            if not skip:
                words.append((index, word))
            skip = not skip and word in spec_kit().target.valued
        return words

    @property
    def is_upgrade(self) -> bool:
        return self.arguments[:1] == ["init"] or self.arguments[:2] == ["integration", "upgrade"]

    def has(self, flag: str) -> bool:
        return any(word == flag for _, word in self._init_words())

    def init_target(self) -> str | None:
        """The folder that `init` writes to, relative to the current one."""
        if self.has("--here"):
            return "."
        return next((word for _, word in self._init_words() if not word.startswith("-")), None)

    def with_integration_for_ai(self) -> list[str] | None:
        """The command with `--integration` for `--ai`, if it has that flag and this `specify` does not."""
        found = [index for index, word in self._init_words() if word.partition("=")[0] == "--ai"]
        if not found or self._takes_ai():
            return None
        arguments = list(self.arguments)
        for index in found:
            arguments[index] = "--integration" + arguments[index].removeprefix("--ai")
        return self.launcher + arguments

    def _takes_ai(self) -> bool:
        from spk_snap.core.system.programs import capture

        # An unknown option is rejected before --help is acted on, and --help stops all else.
        done = capture([*self.launcher, "init", "--ai", "claude", "--help"])
        return done is None or done.returncode != 2 or b"No such option" not in done.stderr + done.stdout


def recognise(command: Sequence[str]) -> Invocation | None:
    at, names = launch_of(command)
    return Invocation(list(command[: at + 1]), list(command[at + 1 :])) if names[0] == "specify" else None
