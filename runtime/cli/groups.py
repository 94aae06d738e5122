"""The command and its groups. A command's docstring is its help, and ends with `Example: brains ...`."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from runtime.cli.display import show
from runtime.errors import UsageError


class _Root(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        """Point a command that lacks its group, such as `brains history`, to the whole one."""
        name = args[0]
        groups = [group for group, inner in self.commands.items() if name in getattr(inner, "commands", ())]
        if groups and name not in self.commands:
            meant = " or ".join(f"`brains {group} {name}`" for group in groups)
            raise UsageError(f"There is no command `brains {name}`. Did you mean {meant}?")
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Root,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
mem = typer.Typer(no_args_is_help=True, help="Read, change and travel through the long-term memory.")
timeline = typer.Typer(help="Read, branch and import what was said and done.")
store = typer.Typer(no_args_is_help=True, help="Move, copy and check a whole store.")
rom = typer.Typer(no_args_is_help=True, help="Set the values that brains only read.")
pending = typer.Typer(no_args_is_help=True, help="Approve, deny and answer what brains ask of a person.")
dead = typer.Typer(no_args_is_help=True, help="Read, retry and drop the messages whose cycles failed.")
namespace = typer.Typer(no_args_is_help=True, help="List namespaces, and give out their HTTP tokens.")

app.add_typer(mem, name="mem")
app.add_typer(timeline, name="timeline")
app.add_typer(store, name="store")
app.add_typer(namespace, name="namespace")
app.add_typer(rom, name="rom")
app.add_typer(pending, name="pending")
app.add_typer(dead, name="dead")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"brains {version('brains-runtime')}")
        raise typer.Exit


@app.callback()
def _brains(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run swarms of LLM agents that share one versioned long-term memory."""
