"""`mcp`."""

from spk_snap.cli.context import Context
from spk_snap.core.errors import SpkSnapError

_INSTALL_MCP = (
    "In a checkout of spk-snap, run: uv tool install --force '.[mcp]'\n"
    "Or, with its repository's URL: uv tool install --force 'spk-snap[mcp] @ git+URL'"
)


def run(context: Context) -> int:
    """Serve checkpoints, diffs and conflicts to an MCP client, on stdin and stdout."""
    try:
        from spk_snap.cli.mcp.server import serve
    except ImportError as error:
        if (error.name or "").startswith("spk_snap"):
            raise
        raise SpkSnapError(
            f"spk-snap was installed without its mcp extra, which the server needs ({error})", _INSTALL_MCP
        ) from error
    serve(context.enter())
    return 0
