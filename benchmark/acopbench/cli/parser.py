"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path

from acopbench import __version__
from acopbench.cli import commands, run_command, table_command
from acopbench.cli.board_parser import add_board_commands
from acopbench.cli.dataset_options import add_dataset_options
from acopbench.model.options import DEFAULT_DPI, DEFAULTS, EQUATION_RENDERERS, OVERLAYS, UNREADABLE, parse_options
from acopbench.model.problems import Refused
from acopbench.model.variants import CUSTOM, UNFILTERED, VARIANTS
from acopbench.system.files import decode_os_string, expand_user_path


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="acopbench", description="Score OCR of Armenian print. Start with: acopbench demo"
    )
    parser.add_argument("--version", action="version", version=f"acopbench {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add_command(name: str, run: Callable[[argparse.Namespace], int], help_text: str) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=help_text, description=f"{help_text[0].upper()}{help_text[1:]}.")
        subparser.set_defaults(run=run)
        return subparser

    demo = add_command("demo", commands.run_demo, "score two Tesseract runs on the embedded sample, offline")
    _add_output_dir_option(demo, default=Path("acopbench-demo"))

    evaluate = add_command("evaluate", commands.run_evaluate, "score predictions against a dataset, and write a report")
    _add_submission_options(evaluate)
    _add_output_dir_option(evaluate)
    evaluate.add_argument(
        "--filter",
        dest="filters",
        type=_parse_filters,
        action="extend",
        metavar="A,B",
        help="also score without these boxes: non-armenian, graphics, photo, image, header, image-header",
    )
    evaluate.add_argument(
        "--no-vrtf", dest="without", action="store_const", const=("vrtf",), help="skip VRTF, the score of ink"
    )
    evaluate.add_argument(
        "--skip-missing", action="store_true", help="leave out pages with no prediction (default: score them as empty)"
    )
    evaluate.add_argument(
        "--watermark",
        dest="watermarks",
        type=decode_os_string,
        action="append",
        metavar="TEXT",
        help="a watermark's text, whose lines are ignored; may be repeated",
    )
    _add_scoring_options(evaluate)

    validate = add_command(
        "validate", commands.run_validate, "list all that is wrong with predictions, without scoring"
    )
    _add_submission_options(validate)
    _add_json_option(validate)
    _add_jobs_option(validate)

    inspect = add_command(
        "inspect", commands.run_inspect, "show how a dataset is read, and likely mistakes in its truth"
    )
    add_dataset_options(inspect)
    _add_json_option(inspect)

    pull = add_command("pull", commands.run_pull, "write a dataset's scans and page JSON, to run an engine on")
    add_dataset_options(pull)
    _add_output_dir_option(pull)

    run_command.add_options(
        add_command("run", run_command.run_engine_command, "run an OCR engine on scans, and write its predictions")
    )

    vrtf = add_command("vrtf", commands.run_vrtf, "find the bad pages in OCR that has no truth, from its scans alone")
    vrtf.add_argument(
        "--images",
        type=expand_user_path,
        required=True,
        metavar="DIR|FILE",
        help="a directory of scans, one scan, or a PDF",
    )
    vrtf.add_argument(
        "--predictions",
        "--predictions-dir",
        type=expand_user_path,
        required=True,
        metavar="DIR|FILE",
        help="one file per page, or one for the document",
    )
    _add_output_dir_option(vrtf)
    _add_parsing_options(vrtf)
    vrtf.add_argument(
        "--dpi", type=_create_option_type("dpi", int), help=f"resolution of a PDF's pages (default: {DEFAULT_DPI})"
    )
    vrtf.add_argument(
        "--first-page",
        type=_create_option_type("first_page", int),
        metavar="N",
        help="the number in the file name of a PDF's first page (default: 0 or 1, where the names show which)",
    )
    vrtf.add_argument(
        "--language-sample",
        metavar="FILE|DATASET",
        help="correct text in the pages' language, to find pages whose text is unlike it",
    )
    vrtf.add_argument(
        "--formulas",
        type=expand_user_path,
        metavar="FILE",
        help="JSON with replacements for formulas that cannot be typeset",
    )
    vrtf.add_argument("--figures", action="store_true", help="redraw extracted charts and drawings")
    vrtf.add_argument(
        "--ablate",
        type=_create_option_type("ablate", str),
        metavar="resize,align",
        help="also measure how much looking at the scan would inflate the score",
    )
    _add_scoring_options(vrtf)

    compare = add_command("compare", commands.run_compare, "say whether two results really differ, and where")
    compare.add_argument(
        "results_a", type=expand_user_path, metavar="RESULTS_A", help="an output directory of `evaluate` or `vrtf`"
    )
    compare.add_argument("results_b", type=expand_user_path, metavar="RESULTS_B", help="another, for the same pages")
    compare.add_argument(
        "--variant", choices=(*VARIANTS, CUSTOM), default=UNFILTERED, help="which boxes to score (default: %(default)s)"
    )
    compare.add_argument(
        "--metric", metavar="NAME", help="region_cer or page_cer (default: region_cer, if both systems have boxes)"
    )
    compare.add_argument(
        "--output-dir", type=expand_user_path, metavar="DIR", help="write a report of both systems there"
    )
    _add_json_option(compare)

    table_command.add_options(add_command("table", table_command.run_table, "rank any number of results in one table"))

    crosscheck = add_command(
        "crosscheck", commands.run_crosscheck, "check our region CER against that of ACoPPer's own kit"
    )
    crosscheck.add_argument(
        "kit_report", type=expand_user_path, metavar="KIT_REPORT", help="the kit's overall_accuracy_report*.json"
    )
    crosscheck.add_argument(
        "results", type=expand_user_path, metavar="RESULTS", help="our result for the same predictions"
    )
    _add_json_option(crosscheck)

    add_command("register", commands.run_register, 'make evaluate.load("ocr_region_cer") and the others work anywhere')
    add_board_commands(subparsers)
    return parser


def _add_submission_options(parser: argparse.ArgumentParser) -> None:
    add_dataset_options(parser)
    parser.add_argument(
        "--predictions-dir",
        "--predictions",
        type=expand_user_path,
        required=True,
        metavar="DIR",
        help="a directory or a zip, with one file per page",
    )
    _add_parsing_options(parser)


def _add_parsing_options(parser: argparse.ArgumentParser) -> None:
    help_text = "the predictions' coordinates: pixels, unit (0-1), 1000 (0-1000), or a factor to multiply them by. "
    help_text += "If y comes before x, give yx, or a value such as yx:1000"
    parser.add_argument("--scale", type=_create_option_type("scale", str), help=help_text)
    parser.add_argument(
        "--format",
        type=_parse_format,
        metavar="NAME",
        help="the files' format (default: recognised from their content)",
    )
    help_text = "refuse a file that is cut off or broken, or score its page as empty (default: refuse; for vrtf, empty)"
    parser.add_argument("--unreadable", choices=UNREADABLE, help=help_text)


def _add_output_dir_option(parser: argparse.ArgumentParser, default: Path | None = None) -> None:
    help_text = "where to write" + (f" (default: {default})" if default else "")
    parser.add_argument(
        "--output-dir", type=expand_user_path, required=not default, default=default, metavar="DIR", help=help_text
    )


def _add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", help="the system's name in tables (default: that of the predictions' directory)")
    parser.add_argument(
        "--overlays",
        choices=OVERLAYS,
        help=f"which variants to draw on the scans; none draws no image (default: {DEFAULTS.overlays})",
    )
    parser.add_argument(
        "--raw-scans", action="store_true", help="do not clean the scans for VRTF, to compare with its paper"
    )
    parser.add_argument(
        "--font", type=expand_user_path, metavar="FILE", help="VRTF's font (default: DejaVu Sans Mono Bold)"
    )
    parser.add_argument(
        "--equations", choices=EQUATION_RENDERERS, help=f"VRTF's equation renderer (default: {DEFAULTS.equations})"
    )
    _add_jobs_option(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the pages on this Dask cluster")


def _add_jobs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=_create_option_type("jobs", int),
        metavar="N",
        help="how many processes to use (default: one per core)",
    )


def _add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for programs")


def _create_argument_type(parse: Callable[[str], object]) -> Callable[[str], object]:
    """Wraps `parse` as an argparse type that reports `Refused` as a usage error."""

    def number(text: str) -> object:  # argparse prints this name: "invalid number value"
        try:
            return parse(text)
        except Refused as error:
            raise argparse.ArgumentTypeError(error.problems[0].format_message()) from None

    return number


def _create_option_type(field: str, convert: Callable[[str], object]) -> Callable[[str], object]:
    return _create_argument_type(lambda text: getattr(parse_options({field: convert(text)}), field))


@_create_argument_type
def _parse_filters(text: str) -> tuple[str, ...]:
    from acopbench.metrics.filters import normalize_filters

    return normalize_filters(text)


@_create_argument_type
def _parse_format(text: str) -> str:
    from acopbench.formats.registry import get_format

    get_format(text)
    return text
