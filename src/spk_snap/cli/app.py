"""The typer application, made from the verbs' declarations. It gives help, completion and usage errors."""

import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

from spk_snap.api.project import Project
from spk_snap.cli import verbs
from spk_snap.cli.context import Context
from spk_snap.cli.help import Command, Group
from spk_snap.cli.parameters import Parameter, declared
from spk_snap.cli.reader import LEADING, named_verb, start_folder
from spk_snap.core.errors import SpkSnapError, UsageError

_EPILOG = """To upgrade Spec Kit and keep your edits: spk-snap upgrade
To save each turn of your agent: spk-snap init --hooks
To run any command safely: spk-snap wrap -- COMMAND"""


def _complete_ref(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        project = Project.open(os.path.expanduser(ctx.find_root().params.get("directory") or "."))
        refs = [
            "last",
            "@prompt",
            *(snapshot.name or snapshot.short_id for snapshot in project.snapshots(limit=200)),
        ]
    except SpkSnapError:
        return []
    return [ref for ref in refs if ref.startswith(incomplete) and ref.isprintable()]


def _for_typer(key: str, it: Parameter) -> inspect.Parameter:
    said: dict[str, Any] = {"metavar": it.metavar or None, "help": it.help, "min": it.least}
    said["autocompletion"] = _complete_ref if it.metavar == "REF" else None
    kind: Any = list[it.type] if it.many else it.type  # type: ignore[name-defined]
    return inspect.Parameter(
        key,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if it.required else it.default,
        annotation=Annotated[
            kind | None if it.default is None and not it.required else kind,
            typer.Option(*it.names, **said) if it.names else typer.Argument(**said),
        ],
    )


def _taking(parameters: dict[str, Parameter], function: Callable[..., Any]) -> Callable[..., Any]:
    """Give `function` the signature from which typer learns these parameters."""
    first = inspect.Parameter("ctx", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    every = [first, *(_for_typer(key, each) for key, each in parameters.items())]
    vars(function)["__signature__"] = inspect.Signature(every)
    function.__annotations__ = {each.name: each.annotation for each in every}
    return function


def _add(parent: typer.Typer, name: str, verb: verbs.Run | verbs.Group, section: str | None = None) -> None:
    if isinstance(verb, verbs.Group):
        group = typer.Typer(cls=Group, help=verb.help)
        for word, member in verb.verbs.items():
            _add(group, word, member)
        parent.add_typer(group, name=name, rich_help_panel=section)
        return
    parameters = declared(verb)

    def call(ctx: typer.Context, **values: Any) -> int:
        lists = {key: list(values[key] or ()) for key, each in parameters.items() if each.many}
        return verb(ctx.obj, **values | lists)

    settings = {"allow_interspersed_args": not any(each.ends_options for each in parameters.values())}
    parent.command(name, cls=Command, help=verb.__doc__, rich_help_panel=section, context_settings=settings)(
        _taking(parameters, call)
    )


def _before_any_verb(ctx: typer.Context, directory: str | None, home: bool, version: bool) -> None:
    """Keep your Spec Kit memory, templates and skills through upgrades, failures and crashes."""
    ctx.obj = Context(start_folder(directory, home=home))
    if version:
        raise typer.Exit(verbs.version(ctx.obj))
    if ctx.invoked_subcommand is None:
        typer.echo(ctx.get_help())
        raise typer.Exit(UsageError.exit_code)


app = typer.Typer(
    name="spk-snap",
    cls=Group,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback(invoke_without_command=True, epilog=_EPILOG)(_taking(LEADING, _before_any_verb))
for _section, _names in verbs.SECTIONS.items():
    for _name in _names:
        _add(app, _name, verbs.load(_name), _section)


def _advice(wrong: str, name: str) -> str:
    """`wrong` is the option that was not understood, or else the word in the verb's place, `name`."""
    if wrong == "revert":
        return "To reverse the last change: spk-snap undo"
    if wrong == "help":
        return "Help is an option, alone or after a command: spk-snap list --help"
    if name not in verbs.NAMES:
        return ""
    if wrong == "-C":
        return f"-C goes before the command: spk-snap -C DIR {name} ..."
    if wrong == "--home":
        return f"--home goes before the command: spk-snap --home {name} ..."
    verb = verbs.load(name)
    if not isinstance(verb, verbs.Group) and any(wrong in each.names for each in declared(verb).values()):
        return f"{wrong} goes after the command: spk-snap {name} {wrong} ..."
    return ""


def run(words: list[str]) -> int:
    try:
        code = app(words, prog_name="spk-snap", standalone_mode=False)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        failed, name = getattr(error, "ctx", None), named_verb(words)
        command = failed.command_path if failed else f"spk-snap {name}" if name in verbs.NAMES else "spk-snap"
        unknown = getattr(error, "option_name", name) if hasattr(error, "possibilities") else name
        hint = _advice(unknown, name)
        raise UsageError(error.format_message(), f"{hint}\nSee: {command} --help".lstrip()) from None
    except SystemExit as stop:  # shell completion
        code = stop.code
    return code if isinstance(code, int) else 0
