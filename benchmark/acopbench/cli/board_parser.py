"""The leaderboard's commands. Only their options are here, so that `acopbench --help` imports nothing heavy."""

import argparse
import importlib

from acopbench.cli.argument_types import parse_positive_int
from acopbench.cli.dataset_options import add_dataset_options
from acopbench.model.variants import UNFILTERED, VARIANTS
from acopbench.system.files import expand_user_path

_STORE_HELP = "a directory, or a Hub dataset repository as ORG/NAME (default: ./submissions)"


def add_board_commands(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        parser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        parser.set_defaults(
            run=lambda args: getattr(importlib.import_module("acopbench.cli.board_commands"), f"run_{name}")(args)
        )
        return parser

    submit = add_command("submit", "score predictions and put them on the leaderboard")
    add_dataset_options(submit)
    submit.add_argument(
        "--predictions-dir",
        "--predictions",
        required=True,
        type=expand_user_path,
        metavar="DIR",
        help="a directory or a zip",
    )
    submit.add_argument("--name", required=True, help="the system's name; your earlier entry of that name is replaced")
    _add_details(submit)
    submit.add_argument("--scale", help="what the coordinates are in, as for `evaluate`")
    _add_store(submit, may_override=True)

    board = add_command("leaderboard", "open the leaderboard on this machine")
    _add_store(board)
    _add_datasets(board, "the sample, ACoPPer, ACoPDoc and all others in the store")
    board.add_argument("--port", type=_parse_port, metavar="N", help="the port (default: the first free one from 7860)")
    board.add_argument("--json", action="store_true", help="print the ranking and exit")
    board.add_argument("--metric", metavar="NAME", help="with --json: region_cer (the default) or page_cer")
    board.add_argument(
        "--variant",
        choices=VARIANTS,
        default=UNFILTERED,
        help="with --json: which boxes to score (default: unfiltered)",
    )
    _add_show_restricted(board)

    rescore = add_command("rescore", "score the stored entries again, on the current dataset and rules")
    _add_store(rescore)
    _add_datasets(rescore, "all in the store")

    edit = add_command("edit", "change an entry's details, with no new upload")
    _add_entry(edit)
    edit.add_argument("--new-name", metavar="NAME", help="rename the system")
    _add_details(edit)

    _add_entry(add_command("withdraw", "take an entry off the leaderboard, or only its replacement if one is pending"))

    publish = add_command("publish", "create or update the results repository and the Spaces on the Hub")
    publish.add_argument("--namespace", required=True, metavar="ORG", help="the user or organisation to own them")
    publish.add_argument(
        "--store",
        metavar="REPO",
        help="the results repository, or with --static a directory (default: ORG/acopbench-results)",
    )
    _add_datasets(publish, "ACoPPer and ACoPDoc")
    publish.add_argument(
        "--maintainer", action="extend", nargs="+", default=[], metavar="USER", help="who else may change any entry"
    )
    publish.add_argument(
        "--daily-limit",
        type=parse_positive_int,
        default=5,
        metavar="N",
        help="submissions a user may make in 24 hours (default: 5)",
    )
    publish.add_argument(
        "--contact", default="", metavar="URL|MAIL", help="where visitors reach you (default: the Space's discussions)"
    )
    _add_show_restricted(publish)
    publish.add_argument(
        "--allow-empty", action="store_true", help="publish even if a board would lose all its entries"
    )
    publish.add_argument("--static", action="store_true", help="a read-only board, which needs no paid plan")
    publish.add_argument("--private", action="store_true", help="create the repositories as private ones")
    publish.add_argument("--dry-run", action="store_true", help="list what would be uploaded, and change nothing")


def _add_entry(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dataset", required=True, metavar="ID|PATH", help="the dataset, or the name of its board")
    parser.add_argument("--name", required=True, help="the system's name")
    _add_store(parser, may_override=True)


def _add_details(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--authors", help="who made the system")
    parser.add_argument("--link", metavar="URL", help="a link to the system's code or paper")
    parser.add_argument("--description", metavar="TEXT", help="a short description of the system")
    parser.add_argument(
        "--trained-on-pages", choices=("yes", "no"), help="whether the system was trained on the dataset's pages"
    )


def _add_show_restricted(parser: argparse.ArgumentParser) -> None:
    summary = "show every visitor the scans and truth of gated and private datasets"
    parser.add_argument("--show-restricted", action="store_true", help=summary)


def _add_store(parser: argparse.ArgumentParser, may_override: bool = False) -> None:
    parser.add_argument("--store", metavar="DIR|REPO", help=_STORE_HELP)
    if may_override:
        parser.add_argument(
            "--as-maintainer", action="store_true", help="go ahead even if the entry is somebody else's"
        )


def _add_datasets(parser: argparse.ArgumentParser, default: str) -> None:
    summary = f"the boards' datasets (default: {default})"
    parser.add_argument("--dataset", action="extend", nargs="+", default=[], metavar="ID|PATH", help=summary)


def _parse_port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError(f"must be a number from 1 to 65535, got {text!r}")
    return int(text)
