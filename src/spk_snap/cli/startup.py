"""What only the command may do to start sooner, since it has its process to itself."""

import sys


def import_msgspec() -> None:
    """Without typing_extensions, which only older Pythons need. It would be an eighth of a short run."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            __import__("msgspec")
        finally:
            del sys.modules["typing_extensions"]
