def changed(folders: tuple[tuple[bytes, bytes, bytes], ...], /) -> dict[int, bytes]:
    """As `stat_hashes.changed`, on threads."""
