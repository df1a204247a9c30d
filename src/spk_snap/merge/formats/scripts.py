"""The merge for scripts: by lines, strictly."""

from .blocks import widened
from .lines import Region, clashes, three_way


def merge_script(base: list[str], ours: list[str], theirs: list[str]) -> list[Region]:
    regions = three_way(base, ours, theirs, "strict")
    return (
        widened(regions, three_way(base, ours, theirs, "none"), ours, theirs) if clashes(regions) else regions
    )
