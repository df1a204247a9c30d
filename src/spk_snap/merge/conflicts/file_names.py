"""Where conflict files are, and what they are called."""

import os
import re

from xxhash import xxh3_64_hexdigest

FOLDER = ".specify/conflicts"
#: No agent, shell or formatter takes an interest in a file that ends so.
SUFFIX = ".conflict"


def file_name(path: str) -> str:
    """For the conflict at `path`. The hash keeps apart paths that flatten alike, or differ in case."""
    words = "-".join(re.findall(r"[A-Za-z0-9_]+", path))[-60:].lstrip("-") or "file"
    return f"{words}-{xxh3_64_hexdigest(os.fsencode(path))[:8]}{SUFFIX}"


def conflict_file(path: str) -> str:
    return f"{FOLDER}/{file_name(path)}"


def is_conflict_file(path: str) -> bool:
    return path.endswith(SUFFIX) and path.rpartition("/")[0] == FOLDER
