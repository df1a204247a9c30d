"""What every command shares: finding the project, reading paths, and `--json`."""

import os
import sys
from collections.abc import Callable, Iterable

from spk_snap.cli.terminal import TerminalReporter, aim_hints_at, aimed, is_terminal, out_bytes
from spk_snap.core.errors import NotFoundError
from spk_snap.core.system.places import home_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from spk_snap.api.project import Project

    T = TypeVar("T")

#: The `directory` that stands for `--home`.
HOME = "~"


class Context:
    """`directory` is `-C`: everything happens as if we had been started there."""

    def __init__(self, directory: str | None = None) -> None:
        self._is_home = directory == HOME
        self._directory = home_folder() if self._is_home else directory
        self._project: Project | None = None
        self.reporter = TerminalReporter()
        try:
            #: The folder that the user's shell is in, whatever `-C` says. Empty if it has been removed.
            self.typed_in = os.getcwd()
        except OSError:
            self.typed_in = ""

    def enter(self) -> str:
        """Change to `-C`'s folder, once, and return how to name it."""
        if self._directory is None:
            return "."
        try:
            os.chdir(self._directory)
        except OSError as error:
            raise NotFoundError(
                f"-C {self._directory}: {error.strerror}", "Name the project's folder."
            ) from error
        self._directory = os.environ["PWD"] = os.getcwd()
        return self._directory

    @property
    def project(self) -> "Project":
        if self._project is None:
            from spk_snap.api.nested import enclosing_project
            from spk_snap.api.project import Project

            self._project = Project.open(self.enter(), reporter=self.reporter)
            root, here = os.fspath(self._project), self.typed_in
            if (
                self._directory is not None
                and (here != root or root == home_folder())
                and not (here and enclosing_project(here) == root)
            ):
                aim_hints_at(root)
        return self._project

    def path(self, typed: str) -> str:
        """A path starts at the current folder. One that fits only the root, as our hints do, starts there."""
        root, first = os.fspath(self.project), typed.replace(os.sep, "/").partition("/")[0]
        from_root = not os.path.lexists(first) and os.path.lexists(os.path.join(root, first))
        return os.path.join(root, typed) if from_root else os.path.abspath(typed)

    def file(self, typed: str) -> str:
        """An archive or a page. With `--home`, its path still starts where the user typed it."""
        return os.path.join(self.typed_in, typed) if self._is_home else typed

    def saved_path(self, typed: str) -> str:
        """As `path`, but the end of a saved file's path will do, where nothing has that very name."""
        place = self.path(typed)
        if os.path.lexists(place) or os.path.isabs(typed) or typed.startswith(("./", "../", ".\\", "..\\")):
            return place
        return os.path.join(self.project, self.project.locate(place, ending=typed))

    def saved_paths(self, typed: Iterable[str] | None) -> list[str]:
        return [self.saved_path(each) for each in typed or ()]

    def paths(self, typed: Iterable[str] | None) -> list[str]:
        return [self.path(each) for each in typed or ()]


def emit_json(value: object) -> None:
    from spk_snap.core.store import codec

    data = codec.encode(value, aimed)
    if not data.isascii() and is_terminal(sys.stdout):
        import json

        # JSON lets some control characters stand as they are, and a terminal would obey them.
        data = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in data.decode()).encode()
    out_bytes(data + b"\n")


def emit(value: "T", as_json: bool, show: "Callable[[T], None]") -> None:
    if as_json:
        emit_json(value)
    else:
        show(value)
