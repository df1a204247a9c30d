import shutil

import pytest


@pytest.fixture
def old(empty, speckits, on_path, offline):
    """As the releases before the index had it: commands in place of skills, and no records or extensions."""
    speckits.install(empty, "0.9.4", "qwen")
    for name in ("integrations", "extensions", "workflows"):
        shutil.rmtree(empty / ".specify" / name)
    for name in ("integration.json", "init-options.json", "extensions.yml"):
        (empty / ".specify" / name).unlink()
    for place in empty.root.glob(".qwen/commands/speckit.*.*.md"):
        place.unlink()
    (empty / ".qwen").rename(empty / ".claude")
    on_path("1.2.3", uv=False)
    return empty
