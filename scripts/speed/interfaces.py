"""Times every interface of acopbench on one workload: commands, input formats and the evaluate modules."""

import json
import re
import sys
import tempfile
from pathlib import Path

from acopbench.system.files import encode_json, write_atomically
from speed.engines import group_rows, read_csv
from speed.formats import to_plain_text
from speed.inputs import DISTINCT_PAGES, FormatInputs
from speed.stopwatch import ACOPBENCH, CALLS_COMMAND, CommandTiming, time_command
from speed.tables import print_header, print_row
from speed.workload import Workload

_COLUMNS = ("seconds", "CPU seconds", "peak MB")
_ROUTES = {"library": "the library", "compute": "`compute`", "add": "`add`, then `compute`"}
_MAX_PIXELS_IN_MEMORY = 10**9
"""The maximum total size of the PIL images loaded at once."""
_LOAD_RESULT = "import acopbench, sys; result = acopbench.load_result(sys.argv[1]); result.pages, result.letters"


def time_commands(workload: Workload, scratch: Path, only: re.Pattern[str]) -> None:
    print_header("Commands", "In this order, with one cache that starts empty.", "command", *_COLUMNS)

    def time_and_print(
        title: str, *arguments: str | Path, program: str | Path = ACOPBENCH, cache: str = "cache"
    ) -> None:
        if only.search(title):
            print_row(title, *_format_cells(time_command(program, *arguments, cache=scratch / cache)))

    dataset: list[str | Path] = ["--dataset", workload.parquet]
    first = [*dataset, "--predictions-dir", workload.get_submission_directory("first")]
    second = [*dataset, "--predictions-dir", workload.get_submission_directory("second")]
    images: list[str | Path] = ["--images", workload.pages, "--predictions", workload.get_submission_directory("first")]
    results = scratch / "first", scratch / "second"
    time_and_print("`--help`", "--help")
    time_and_print("`register`", "register")
    time_and_print("`demo`", "demo", "--output-dir", scratch / "demo")
    time_and_print("`inspect`", "inspect", *dataset)
    time_and_print("`pull`", "pull", *dataset, "--output-dir", scratch / "pulled")
    engine = f"{Path(__file__).with_name('idle_engine.py')}:read"
    time_and_print(
        "`run`, with an engine that does nothing", "run", *dataset, "--engine", engine, "--output-dir", scratch / "run"
    )
    time_and_print("`validate`", "validate", *first)
    time_and_print("`evaluate`", "evaluate", *first, "--output-dir", results[0])
    time_and_print("`evaluate`, next submission", "evaluate", *second, "--output-dir", scratch / "next")
    fast_options: list[str | Path] = ["--no-vrtf", "--overlays", "none", "--output-dir", results[1]]
    time_and_print("`evaluate --no-vrtf --overlays none`", "evaluate", *second, *fast_options)
    time_and_print("`compare`", "compare", *results)
    time_and_print("`compare --output-dir`", "compare", *results, "--output-dir", scratch / "compared")
    time_and_print("`table`", "table", *results)
    time_and_print("`crosscheck`, of reports that agree", "crosscheck", results[0], results[0])
    time_and_print("`load_result`, two tables of counts", "-c", _LOAD_RESULT, results[0], program=sys.executable)
    time_and_print(
        "`load_result`, with `regions`", "-c", f"{_LOAD_RESULT}, result.regions", results[0], program=sys.executable
    )
    if only.search(title := "`evaluate --overlays none`, text with no boxes"):
        texts = [*dataset, "--predictions-dir", _write_plain_texts(workload, scratch)]
        time_and_print(title, "evaluate", *texts, "--overlays", "none", "--output-dir", scratch / "text")
    time_and_print("`vrtf`", "vrtf", *images, "--output-dir", scratch / "vrtf")

    # A separate cache, which the first submission warms, as on a running leaderboard.
    store: list[str | Path] = ["--store", scratch / "store"]
    time_and_print("`submit`, nothing cached", "submit", *first, "--name", "First", *store, cache="board-cache")
    time_and_print("`submit`, next entry", "submit", *second, "--name", "Second", *store, cache="board-cache")
    time_and_print("`leaderboard --json`", "leaderboard", "--json", *store, *dataset)


def time_formats(workload: Workload, scratch: Path, only: re.Pattern[str]) -> None:
    print_header(
        "Input formats",
        f"`validate`, on the first {DISTINCT_PAGES} pages repeated. Formats without words hold one block a row.",
        *("input", *_COLUMNS),
    )
    for title, write in FormatInputs(workload, scratch).get_writers().items():
        if only.search(title):
            with tempfile.TemporaryDirectory(dir=scratch) as directory:
                dataset, predictions = write(Path(directory))
                inputs: list[str | Path] = ["--dataset", dataset, "--predictions-dir", predictions]
                timing = time_command(ACOPBENCH, "validate", *inputs, "--json", cache=scratch / "cache")
            if missing := json.loads(timing.output)["missing_pages"]:
                raise RuntimeError(
                    f"{title}: `validate` reported {len(missing)} missing pages, so its time is invalid."
                )
            print_row(title, *_format_cells(timing))


def time_modules(workload: Workload, scratch: Path, only: re.Pattern[str]) -> None:
    print_header(
        "Evaluate modules",
        "Whole programs with nothing cached. `add` reads its input a page at a time, within the call.",
        *("module", "pages", "seconds of the call", *_COLUMNS),
    )
    sizes = [page["image_width"] * page["image_height"] for page in map(workload.load_truth, workload.specs)]
    in_memory_specs = workload.specs[: _MAX_PIXELS_IN_MEMORY * len(sizes) // sum(sizes)]
    for metric, form, input_label, specs in (
        ("ocr_region_cer", "memory", "words", workload.specs),
        ("ocr_region_cer", "paths", "paths", workload.specs),
        ("ocr_page_cer", "memory", "text", workload.specs),
        ("vrtf", "memory", "words and PIL images", in_memory_specs),
        ("vrtf", "paths", "paths", workload.specs),
    ):
        titles = {route: f"`{metric}`, {input_label}, {name}" for route, name in _ROUTES.items()}
        if not (titles := {route: title for route, title in titles.items() if only.search(title)}):
            continue
        directory, suffix = (
            (_write_plain_texts(workload, scratch), "txt")
            if input_label == "text"
            else (workload.get_submission_directory("first"), "csv")
        )
        pairs = [
            (
                str(workload.get_scan_path(spec) if metric == "vrtf" else workload.pages / f"{spec.name}.json"),
                str(directory / f"{spec.name}.{suffix}"),
            )
            for spec in specs
        ]
        write_atomically(scratch / "pairs.json", encode_json(pairs))
        scores = set()
        for route, title in titles.items():
            with tempfile.TemporaryDirectory(dir=scratch) as cache:
                timing = time_command(
                    *CALLS_COMMAND, f"{metric}:{route}", scratch / "pairs.json", form, cache=Path(cache)
                )
            call = json.loads(timing.output)
            scores.add(call["score"])
            print_row(title, str(len(specs)), f"{call['seconds']:.2f}", *_format_cells(timing))
        if len(scores) > 1:
            raise RuntimeError(f"The library and the {metric} module returned different scores: {scores}")


def _format_cells(timing: CommandTiming) -> list[str]:
    return [f"{timing.seconds:.2f}", f"{timing.cpu_seconds:.2f}", f"{timing.peak_bytes / 1e6:,.0f}"]


def _write_plain_texts(workload: Workload, scratch: Path) -> Path:
    """Write the first submission as plain text and return its directory."""
    for path in workload.get_submission_directory("first").glob("*.csv"):
        write_atomically(scratch / f"texts/{path.stem}.txt", to_plain_text(group_rows(read_csv(path))).encode())
    return scratch / "texts"
