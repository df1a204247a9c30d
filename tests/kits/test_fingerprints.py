"""The table that comes with the package, and the generator that extends it."""

import os
import runpy
from pathlib import Path

import pytest

from spk_snap.kits.fingerprints import Fingerprints, file_of, fingerprints
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.line import hashes_of

GENERATOR = Path(__file__).parents[2] / "benchmarks/fingerprints"
TABLE = fingerprints(spec_kit())


def test_it_is_small_and_has_every_release_in_order():
    assert os.path.getsize(file_of(spec_kit())) < 400_000
    assert TABLE.releases[0] == "0.0.1" and TABLE.releases.index("0.9.4") < TABLE.releases.index("0.10.0")


@pytest.mark.parametrize(
    ("version", "releases"),
    [
        ("0.14.0", ["0.14.0"]),
        ("0.14.1.dev0", ["0.14.0", "0.14.1"]),
        ("1.0.0", ["0.16.5", "1.0.1"]),
        ("99.0.0", []),
        ("", []),
    ],
)
def test_a_version_between_two_releases_may_have_the_files_of_either(version, releases):
    assert [TABLE.releases[at] for at in TABLE.window(version) or ()] == releases


def test_what_is_packed_comes_back():
    packing = runpy.run_path(str(GENERATOR / "pack.py"))
    first, second = (tuple(map(hashes_of, text.split())) for text in ("a b c d", "a x c d e"))
    installs = {
        ("t.md", first): {"1.0.0", "1.2.0"},
        ("t.md", second): {"1.1.0"},
        ("other/t.md", ()): {"1.2.0"},
    }
    assert packing["unpack"](Fingerprints(packing["pack"](installs, ["1.2.0", "1.0.0", "1.1.0"]))) == installs
