"""Our own paths in a project."""

CONFIG_NAME = ".spk-snap.toml"
LOCK_NAME = ".spk-snap.lock"
DEFAULT_STORE = ".specify/.snapshots"
