"""The files that often hold tokens."""

from spk_snap.kits.kit import matches

_OFTEN_SECRET = (
    "*mcp.json", "*settings.json", "*.local.*", "*auth.json", "*credentials*", "*secret*", "*token*", "*.env",
    "*.env.*", "*.pem", "*.key", "opencode.json", ".codex/config.toml", "*local-config.yml",
)  # fmt: skip


def often_holds_tokens(path: str) -> bool:
    return matches(path.lower(), _OFTEN_SECRET)
