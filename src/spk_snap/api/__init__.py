"""`Project` and `Fleet`, and the work behind their methods.

The module of a verb loads when it is first named, as in `api.restore`, so a command pays only for its own.
"""

TYPE_CHECKING = False  # To import `typing` would cost the hook a tenth of its time.
if TYPE_CHECKING:
    from spk_snap.api import archives as archives
    from spk_snap.api import carry as carry
    from spk_snap.api import checkpoint as checkpoint
    from spk_snap.api import compare as compare
    from spk_snap.api import conflicts as conflicts
    from spk_snap.api import edits as edits
    from spk_snap.api import forget as forget
    from spk_snap.api import gc as gc
    from spk_snap.api import histories as histories
    from spk_snap.api import hook as hook
    from spk_snap.api import listing as listing
    from spk_snap.api import log as log
    from spk_snap.api import recover as recover
    from spk_snap.api import resolve as resolve
    from spk_snap.api import restore as restore
    from spk_snap.api import scripted as scripted
    from spk_snap.api import status as status
    from spk_snap.api import undo as undo
    from spk_snap.api import verify as verify
    from spk_snap.api import wrap as wrap
else:

    def __getattr__(name: str) -> object:
        return __import__(f"{__name__}.{name}", fromlist=["*"])
