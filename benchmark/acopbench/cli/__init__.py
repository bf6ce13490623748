"""The `acopbench` command. Results go to standard output, and progress and messages to standard error."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence

from acopbench.cli.parser import build_parser
from acopbench.model.problems import Refused, escape_control_characters
from acopbench.system.process import tune_process


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 on success, 1 for invalid input. A usage error exits with 2."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    tune_process()
    args = build_parser().parse_args(arguments)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
        if arguments is None:
            gc.freeze()  # skips the cycle collection at interpreter exit
        return status
    except Refused as error:
        print(error, file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        advice = " Free some space and run the command again." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        location = f"{error.filename}: " if error.filename else ""
        print(escape_control_characters(f"error: {location}{error.strerror or error}.{advice}"), file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 1
