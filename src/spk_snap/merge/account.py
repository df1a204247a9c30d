"""What a merge has to say about its work. It is apart from the merge, which is slow to load."""

from msgspec import Struct

from spk_snap.core.results import Finding, Note, Remark


class Account(Struct, frozen=True, kw_only=True):
    notes: list[Note] = []
    #: What else the user should hear of. It is not stored.
    warnings: list[str] = []
    #: How many of the replaced files were known to hold no edit.
    unedited: int = 0
    #: Whether the state before holds nothing that could be someone's only copy.
    expendable: bool = False
    #: Whether the installer only wrote the project's own release again.
    is_idle: bool = False
    #: The edited files that a carry leaves out, each with the reason.
    skipped: dict[str, str] = {}
    #: Those of them that wait for a conflict here to be decided.
    waiting: list[str] = []
    #: For a carry: the releases of the source and of this project.
    releases: tuple[str, str] = ("", "")
    #: The title of the kit whose installer ran, what `doctor` newly finds, and what is different now.
    kit: str = ""
    findings: list[Finding] = []
    differences: list[Remark] = []
