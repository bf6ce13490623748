"""`acopbench run`: its options, and the engine that they describe."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acopbench.cli.argument_types import parse_positive_int
from acopbench.cli.dataset_options import add_dataset_options, open_dataset_from_args
from acopbench.cli.progress import open_progress_bar
from acopbench.model.options import DEFAULT_DPI
from acopbench.model.problems import create_validation_error, escape_control_characters, format_problems
from acopbench.system.files import decode_os_string, expand_user_path

if TYPE_CHECKING:
    from acopbench.engines.engine import Engine

_ENGINE_OPTIONS = {
    "tesseract": ("lang", "psm"),
    "chat": ("base_url", "model", "prompt_file", "max_tokens", "max_side", "timeout"),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(wrong_usage=parser.error)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--images", type=expand_user_path, metavar="DIR|FILE", help="a directory of scans, one scan, or a PDF"
    )
    add_dataset_options(parser, source)
    parser.add_argument(
        "--engine",
        required=True,
        metavar="tesseract|chat|MODULE:FUNCTION",
        help="Tesseract, a chat endpoint, or a Python function from a PIL image to text or words",
    )
    parser.add_argument(
        "--output-dir",
        type=expand_user_path,
        required=True,
        metavar="DIR",
        help="a new directory, or that of a run to resume",
    )
    parser.add_argument(
        "--jobs",
        type=parse_positive_int,
        metavar="N",
        help="pages at a time (default: one per core; chat 4; a function 1)",
    )
    parser.add_argument(
        "--dpi", type=parse_positive_int, default=DEFAULT_DPI, help="resolution of a PDF's pages (default: %(default)s)"
    )

    tesseract = parser.add_argument_group("--engine tesseract")
    tesseract.add_argument("--lang", help="its models, such as hye+rus (default: hye)")
    tesseract.add_argument(
        "--psm", type=int, choices=(1, *range(3, 14)), metavar="N", help="3 finds columns (default); 6 reads one block"
    )

    chat = parser.add_argument_group("--engine chat", "The key, if one is needed, is read from OPENAI_API_KEY.")
    chat.add_argument("--base-url", metavar="URL", help="the endpoint that the scans are sent to; there is no default")
    chat.add_argument("--model", type=decode_os_string, metavar="NAME", help="the model's name at that endpoint")
    chat.add_argument(
        "--prompt-file", type=expand_user_path, metavar="FILE", help="a prompt in place of the default one"
    )
    chat.add_argument(
        "--max-tokens", type=parse_positive_int, metavar="N", help="the longest answer (default: automatic)"
    )
    chat.add_argument(
        "--max-side", type=parse_positive_int, metavar="PIXELS", help="reduce larger scans to this before sending"
    )
    chat.add_argument(
        "--timeout", type=parse_positive_int, metavar="SECONDS", help="the timeout for one response (default: 600)"
    )


def run_engine_command(args: argparse.Namespace) -> int:
    from acopbench.engines import RECORD_FILE_NAME
    from acopbench.engines.driver import run_engine
    from acopbench.images.documents import list_document_pages

    engine = _create_engine(args)
    pages = list_document_pages(args.images, args.dpi) if args.images else open_dataset_from_args(args).pages
    with open_progress_bar() as progress:
        outcome = run_engine(engine, pages, args.output_dir, args.jobs, progress)
    if outcome.problems:
        print(format_problems(outcome.problems), file=sys.stderr)
    finished = outcome.written_count + outcome.reused_count
    resumed_note = f", {outcome.reused_count:,} from an earlier run" if outcome.reused_count else ""
    speed = "" if outcome.seconds_per_page is None else f" The engine took {outcome.seconds_per_page:.2f} s a page."
    print(
        escape_control_characters(
            f"{finished:,} of {len(pages):,} pages are in {args.output_dir}{resumed_note}.{speed}"
        )
    )
    if outcome.unconfirmed_count:
        print(f"Unconfirmed answers: {outcome.unconfirmed_count:,}. Run the command again to request them once more.")
    if outcome.has_retryable_pages:
        print("Run the command again to try the others.")
    print(escape_control_characters(f"Record: {args.output_dir / RECORD_FILE_NAME}"))
    return int(any(problem.severity == "error" for problem in outcome.problems))


def _create_engine(args: argparse.Namespace) -> Engine:
    if args.engine not in _ENGINE_OPTIONS and ":" not in args.engine:
        args.wrong_usage(f"there is no engine {args.engine!r}. Give tesseract, chat or MODULE:FUNCTION.")
    engine_options: dict[str, Any] = {}
    for engine, names in _ENGINE_OPTIONS.items():
        for name in names:
            if (value := getattr(args, name)) is not None:
                engine_options[name] = value
                if engine != args.engine:
                    args.wrong_usage(f"--{name.replace('_', '-')} is an option of --engine {engine}")
    if args.engine == "tesseract":
        from acopbench.engines.tesseract import TesseractEngine

        return TesseractEngine(**engine_options)
    if args.engine == "chat":
        if not (args.base_url and args.model):
            args.wrong_usage("--engine chat needs --base-url and --model. It sends the scans to that address.")
        from acopbench.engines.chat import ChatEngine

        if "prompt_file" in engine_options:
            engine_options["prompt"] = _read_prompt(engine_options.pop("prompt_file"))
        return ChatEngine(**engine_options)
    from acopbench.engines.function import FunctionEngine

    return FunctionEngine(args.engine)


def _read_prompt(path: Path) -> str:
    try:
        prompt = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise create_validation_error("not-utf8", "the prompt is not UTF-8. Save it as UTF-8.", str(path)) from None
    if not prompt:
        raise create_validation_error(
            "empty-prompt", "the prompt is empty. Write one, or leave out --prompt-file.", str(path)
        )
    return prompt
