"""The `ciwheels` command."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from . import commands
from .domain.errors import CiwheelsError
from .loaders.source import piped
from .views.render.text import inert
from .views.view import View

_COMMANDS = [command for command in commands.COMMANDS if command != "explore"]


def main(argv: Sequence[str] | None = None) -> int:
    """0, or 1 when `check` or `plan` finds a fault, or 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a Windows pipe is not, by default
    if argv is None:  # a process of its own, which would spend a tenth of its time collecting
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    status = 0
    try:
        words = sys.argv[1:] if argv is None else argv
        args = commands.parse("ciwheels", _COMMANDS, words, formats=True)
        if "-" in vars(args).get("sources", ()):
            text = piped("standard input", sys.stdin.buffer if sys.stdin else io.BytesIO())
            args.sources = [text if source == "-" else source for source in args.sources]
        if args.command == "lab":
            from . import lab

            return lab.launch(Path(args.dir), args.sources)
        result = commands.run(args, _say)
        status = 1 if args.command in ("check", "plan") and not result.ok else 0
        print(_shown(result, args.format).rstrip("\n"), flush=True)
    except CiwheelsError as error:
        _say(f"ciwheels: {error}")
        return 2
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:  # such as a full disk
        _say(f"ciwheels: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    return status


def _shown(result: View | Path, form: str) -> str:
    if isinstance(result, Path):
        return inert(f"Wrote {result}.")
    forms = {"markdown": result.to_markdown, "json": result.to_json, "csv": result.to_csv}
    return result.to_text(commands.width()) if form == "text" else forms[form]()


def _say(message: str) -> None:
    print(inert(message), file=sys.stderr)
