"""A typer function as a command, with help that names no Python types."""

import re
import shutil
import sys
from collections.abc import Callable
from glob import glob
from typing import Any

import typer
from typer.core import TyperCommand

WIDEST_HELP = 120


class _Command(TyperCommand):
    def _arguments(self) -> list[Any]:
        return [parameter for parameter in self.params if parameter.param_type_name == "argument"]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(argument.metavar or argument.name.upper() for argument in self._arguments()), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(argument.metavar or argument.name.upper(), argument.help or "") for argument in self._arguments()]
        records = (option.get_help_record(ctx) for option in self.get_params(ctx) if option not in self._arguments())
        ranges = re.compile(r"\s*\[[\d.<>=]*x[\d.<>=]*\]|; [\d.<>=]*x[\d.<>=]+")  # a wrong value's error gives them
        options = [(names, ranges.sub("", text)) for names, text in filter(None, records)]
        for title, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def run_command(name: str, function: Callable[..., None], arguments: list[str]) -> int:
    """Parse the arguments, call the function, and return the exit status."""
    width = min(shutil.get_terminal_size((WIDEST_HELP, 0)).columns, WIDEST_HELP) - 1
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    settings = {"help_option_names": ["-h", "--help"], "terminal_width": width}
    app.command(name, cls=_Command, context_settings=settings)(function)
    if sys.platform == "win32":  # whose shells leave wildcards to the program
        arguments = [match for word in arguments for match in ("*" in word and sorted(glob(word))) or [word]]  # noqa: PTH207
    try:
        typer.main.get_command(app).main(arguments, prog_name=f"craniofacial {name}")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0
