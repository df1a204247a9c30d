def changed(folders: tuple[tuple[bytes, bytes, bytes], ...], /) -> dict[int, bytes]:
    """As `prints.changed`, on threads."""

def read_files(folder: bytes, wanted: tuple[tuple[bytes, int, int], ...], /) -> list[bytes | None]:
    """For each name, size and print: the file's bytes, if it has that print once they are read."""
