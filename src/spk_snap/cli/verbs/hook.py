"""`hook`. It runs at every step of an agent, so it loads the store only for a project that needs it."""

from spk_snap.cli import hook
from spk_snap.cli.agent_calls import AgentCall, drain_input
from spk_snap.cli.context import Context
from spk_snap.cli.parameters import option
from spk_snap.cli.terminal import out_bytes, tell_hook_failed


def run(
    context: Context,
    *,
    agent: str | None = option("--agent", "KEY", "The agent whose settings have this hook."),
    event: str | None = option("--event", "NAME", "The agent's event, where its input does not name it."),
) -> int:
    """Save what has changed, as part of an agent's turn. For the hooks that init --hooks installs."""
    call = AgentCall(drain_input(), agent, event)
    folder = context.enter()
    answer, errors = hook.handle(
        call, hook.projects(call.fields, None if folder == "." else folder), context.reporter
    )
    if answer:
        out_bytes(answer.encode() + b"\n")
    for error in errors:
        tell_hook_failed(error)
    # Around a tool, some agents take any other code as an order to block it.
    return 1 if errors and not call.event.reports_tools else 0
