"""Page CER on predictions with no boxes: against OmniDocBench's matcher, and at its smallest and largest inputs."""

import csv
import json
import random
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, groupby, islice
from operator import itemgetter
from pathlib import Path

import acopbench
from acopbench.model import limits
from acopbench.system.files import encode_json, write_atomically
from speed.engines import group_rows, read_csv
from speed.formats import to_plain_text
from speed.stopwatch import ACOPBENCH, CALLS_COMMAND, REPEATS, time_command
from speed.tables import print_header, print_row
from speed.workload import Workload


def time_text_only(workload: Workload, scratch: Path, omnidocbench: Path | None, peer_pages: int) -> None:
    """`omnidocbench` is a Python executable that has that package installed."""
    print_header(
        "Text with no boxes",
        f"CPU time on one core. The peer's is its matcher's alone, scaled from {peer_pages} pages. acopbench's is the "
        f"best of {REPEATS} whole commands with `--overlays none` and nothing cached.",
        *("pages", "OmniDocBench, seconds", "acopbench, seconds", "times as fast"),
    )
    page_count, specs = len(workload.specs), workload.specs
    directory = workload.get_submission_directory("second")
    sets = {
        "the set": [(workload.load_truth(spec), _read_csv_paragraphs(directory / f"{spec.name}.csv")) for spec in specs]
    }
    if test_data := specs[0].test_data:
        pages = [
            (
                json.loads(path.read_bytes()),
                _read_tesseract_paragraphs(test_data / f"nzz/tesseract-tsv/{path.stem}.tsv"),
            )
            for path in sorted((test_data / "nzz/dataset").glob("*.json"))
        ]
        sets["NZZ, repeated"] = list(islice(cycle(pages), page_count))
    for title, pages in sets.items():
        directory = Path(tempfile.mkdtemp(dir=scratch))
        pairs = [(directory / f"truth/{index}.json", directory / f"texts/{index}.txt") for index in range(page_count)]
        for (truth, text), (truth_path, text_path) in zip(pages, pairs, strict=True):
            write_atomically(truth_path, encode_json(truth | {"page_id": truth_path.stem}))
            write_atomically(text_path, text.encode())
        peer_seconds = omnidocbench and page_count * _time_peer_per_page(omnidocbench, pairs[:peer_pages], directory)
        seconds = min(_time_acopbench(directory, directory / str(repeat)) for repeat in range(REPEATS))
        print_row(
            f"{page_count} of {title}",
            f"{peer_seconds:.1f}" if peer_seconds else "",
            f"{seconds:.2f}",
            f"{peer_seconds / seconds:.1f}" if peer_seconds else "",
        )
    _time_extremes([box["transcription"] for truth, _ in sets["the set"][:60] for box in truth["annotations"]])


def _time_peer_per_page(python: Path, pairs: Sequence[tuple[Path, Path]], directory: Path) -> float:
    write_atomically(directory / "pairs.json", json.dumps(pairs, default=str).encode())
    timing = time_command(
        python, CALLS_COMMAND[1], "omnidocbench", directory / "pairs.json", cache=directory, one_core=True
    )
    return json.loads(timing.output.splitlines()[-1])["cpu_seconds"] / len(pairs)


def _time_acopbench(directory: Path, run_directory: Path) -> float:
    inputs: list[str | Path] = ["--dataset", directory / "truth", "--predictions", directory / "texts"]
    options: list[str | Path] = ["--output-dir", run_directory / "results", "--overlays", "none", "--jobs", "1"]
    return time_command(
        ACOPBENCH, "evaluate", *inputs, *options, cache=run_directory / "cache", one_core=True
    ).cpu_seconds


def _read_csv_paragraphs(path: Path) -> str:
    return to_plain_text(group_rows(read_csv(path)))


def _read_tesseract_paragraphs(path: Path) -> str:
    """These paragraphs are longer than those of `_read_csv_paragraphs`, which speeds up the peer severalfold."""
    with path.open(encoding="utf-8", newline="") as file:
        words = [word for word in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if word["text"].strip()]
    paragraphs = (
        groupby(paragraph, itemgetter("line_num"))
        for _, paragraph in groupby(words, itemgetter("block_num", "par_num"))
    )
    return "\n\n".join("\n".join(" ".join(word["text"] for word in line) for _, line in lines) for lines in paragraphs)


def _time_extremes(texts: Sequence[str]) -> None:
    rng, words = random.Random(0), " ".join(texts).split()

    def generate_lines(count: int) -> list[str]:
        return [" ".join(rng.choices(words, k=8)) for _ in range(count)]

    def add_errors(text: str) -> str:
        return "".join(char if rng.random() > 0.08 else rng.choice(["", "ա", char + "ն"]) for char in text)

    lines, boxes, page = generate_lines(32), generate_lines(2000), "\n\n".join(texts[:80])
    looping = (add_errors(page[: len(page) // 2]) + f" {lines[0]}" * 100_000)[: limits.PAGE_CHARACTERS]
    print_header("Page CER in Python", f"The best of {REPEATS} calls, after imports, with 8% misread.", "input", "ms")
    for title, predictions, references in (
        ("32 pairs of lines", list(map(add_errors, lines)), lines),
        ("a page of 2,000 boxes, shuffled", [add_errors(" ".join(rng.sample(boxes, 2000)))], ["\n\n".join(boxes)]),
        ("a page that loops to 2 million characters", [looping], [page]),
    ):
        seconds = []
        for _ in range(REPEATS):
            started = time.process_time()
            acopbench.page_cer(predictions, references)
            seconds.append(time.process_time() - started)
        print_row(title, f"{1000 * min(seconds):,.1f}")
