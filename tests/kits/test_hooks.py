import pytest

from spk_snap.api.setup.hooks import added_to
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.hooks import formats, switched_off

COPILOT = ".github/copilot/settings"


@pytest.mark.parametrize(
    ("agent", "files", "culprit"),
    [
        ("codex", {".codex/config.toml": "\ufeff[features]\r\nhooks = false"}, ".codex/config.toml"),
        ("codex", {".codex/config.toml": "features.hooks = true\n[other]\nhooks = false"}, None),
        ("codex", {".codex/config.toml": "[features]\ncodex_hooks = false"}, ".codex/config.toml"),
        ("codex", {".codex/config.toml": "[broken"}, None),
        ("copilot", {f"{COPILOT}.json": '{"disableAllHooks": true}'}, f"{COPILOT}.json"),
        (
            "copilot",
            {".github/hooks/spk-snap.json": '{"disableAllHooks": true}'},
            ".github/hooks/spk-snap.json",
        ),
        (
            "copilot",
            {
                f"{COPILOT}.json": '{"disableAllHooks": true}',
                f"{COPILOT}.local.json": '{"disableAllHooks": false}',
            },
            None,
        ),
        (
            "gemini",
            {".gemini/settings.json": '{"hooksConfig": {"disabled": ["x", /* ours */ "spk-snap"]}}'},
            ".gemini/settings.json",
        ),
        ("gemini", {".gemini/settings.json": '{"hooksConfig": {"disabled": ["lint"]}}'}, None),
    ],
)
def test_a_hook_that_is_switched_off_is_found(box, agent, files, culprit):
    form = next(each for each in formats() if each.agent == agent)
    for path, text in files.items():
        box.write(path, text)
    assert not list(switched_off(FolderFiles(box.root)))
    box.write(form.file, added_to(form, files.get(form.file, "{}").encode()))
    assert [found.path for _, found in switched_off(FolderFiles(box.root))] == [culprit] * bool(culprit)
