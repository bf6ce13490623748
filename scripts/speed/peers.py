"""acopbench against the reference VRTF package and dinglehopper, on the same pages."""

import json
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from acopbench.system.files import write_atomically
from speed.engines import group_rows, read_csv
from speed.formats import to_block_list
from speed.pages import PageSpec
from speed.stopwatch import ACOPBENCH, CALLS_COMMAND, REPEATS, CommandTiming, time_command
from speed.tables import TIMING_COLUMNS, format_timing_cells, print_header, print_row
from speed.workload import Workload


def compare_with_peers(workload: Workload, scratch: Path, dinglehopper: Path | None, peer_pages: int) -> None:
    page_count = len(workload.specs)
    print_header(
        "Against the peers",
        f"Whole commands. A peer runs on up to {peer_pages} pages of each kind, spread over their sizes. "
        "Its time is its start-up, once, plus each kind's time a page times that kind's pages.",
        *("command", *TIMING_COLUMNS, "times as fast"),
    )
    peers = {"vrtf": _estimate_timing(workload, peer_pages, partial(_run_reference, workload, scratch))}
    if dinglehopper:
        peers["dinglehopper"] = _estimate_timing(
            workload, peer_pages, partial(_run_dinglehopper, dinglehopper, workload, scratch)
        )
    for name, timing in peers.items():
        print_row(f"peer: {name}", *format_timing_cells(timing, page_count), "")

    def time_and_print(
        title: str, peer: str, cache: str, *arguments: str | Path, pages: int | None = page_count
    ) -> None:
        timing = time_command(ACOPBENCH, *arguments, cache=scratch / cache)
        ratio = f"{peers[peer].seconds / timing.seconds:.1f} × {peer}" if peer in peers else ""
        print_row(title, *format_timing_cells(timing, pages), ratio)

    scores = {}

    def time_evaluate(title: str, peer: str, cache: str, submission: str, *options: str) -> None:
        results = scratch / "results"
        inputs: list[str | Path] = [
            "--dataset",
            workload.parquet,
            "--predictions-dir",
            workload.get_submission_directory(submission),
        ]
        time_and_print(title, peer, cache, "evaluate", *inputs, "--output-dir", results, *options)
        summary = json.loads((results / "summary.json").read_bytes())
        if summary["vrtf"] is not None:
            scores[submission] = f"CER {summary['ocr_region_cer']:.6f}, VRTF {summary['vrtf']:.6f}"
        shutil.rmtree(results)

    no_overlays = ("--overlays", "none")
    for run in range(1, REPEATS + 1):  # repeated because short timings are noisy; runs directly after its peer
        title = f"`evaluate --no-vrtf --overlays none`, nothing cached, run {run}"
        time_evaluate(title, "dinglehopper", f"cer-{run}", "second", "--no-vrtf", *no_overlays)
    time_evaluate("`evaluate --overlays none`, nothing cached", "vrtf", "plain", "first", *no_overlays)
    time_evaluate("`evaluate --overlays none`, next submission", "vrtf", "plain", "second", *no_overlays)
    inputs: list[str | Path] = [
        "--dataset",
        workload.pages,
        "--predictions-dir",
        workload.get_submission_directory("first"),
    ]
    title = "`evaluate --overlays none`, nothing cached, from a directory"
    time_and_print(
        title, "vrtf", "directory", "evaluate", *inputs, "--output-dir", scratch / "from-directory", *no_overlays
    )
    time_evaluate("`evaluate`, nothing cached", "vrtf", "default", "first")
    time_evaluate("`evaluate`, next submission", "vrtf", "default", "second")
    for submission, state in (("first", "nothing cached"), ("second", "next submission")):
        inputs = ["--images", workload.pages, "--predictions", workload.get_submission_directory(submission)]
        output = scratch / f"vrtf-{submission}"
        time_and_print(
            f"`vrtf --overlays none`, {state}", "vrtf", "vrtf", "vrtf", *inputs, "--output-dir", output, *no_overlays
        )
    inputs = ["--dataset", workload.parquet, "--predictions-dir", workload.get_submission_directory("first")]
    time_and_print("`validate`, nothing cached", "", "validate", "validate", *inputs)
    time_and_print("`--help`", "", "help", "--help", pages=None)
    print("\nScores: " + "; ".join(f"{name} submission {score}" for name, score in scores.items()) + ".")


def _estimate_timing(
    workload: Workload, peer_pages: int, run_peer: Callable[[Sequence[PageSpec]], CommandTiming]
) -> CommandTiming:
    """Extrapolate a peer's time for the whole workload from `peer_pages` pages of each kind."""
    run_peer([])  # The first start may compile bytecode.
    startup = run_peer([])
    seconds, cpu_seconds, peak = startup.seconds, startup.cpu_seconds, 0
    for kind in sorted({spec.kind for spec in workload.specs}):
        specs = [spec for spec in workload.specs if spec.kind == kind]
        specs.sort(key=lambda spec: (workload.load_truth(spec)["image_height"], spec.suffix))
        sample_size = min(peer_pages, len(specs))
        timing = run_peer([specs[int((index + 0.5) * len(specs) / sample_size)] for index in range(sample_size)])
        seconds += (timing.seconds - startup.seconds) * len(specs) / sample_size
        cpu_seconds += (timing.cpu_seconds - startup.cpu_seconds) * len(specs) / sample_size
        peak = max(peak, timing.peak_bytes)
    return CommandTiming(seconds, cpu_seconds, peak)


def _run_reference(workload: Workload, scratch: Path, specs: Sequence[PageSpec]) -> CommandTiming:
    directory = Path(tempfile.mkdtemp(dir=scratch))
    pairs = []
    for spec in specs:
        page, blocks = workload.load_truth(spec), directory / f"{spec.name}.json"
        rows = group_rows(read_csv(workload.get_submission_directory("second") / f"{spec.name}.csv"))
        write_atomically(blocks, to_block_list(rows, (page["image_width"], page["image_height"])).encode())
        pairs.append((str(workload.get_scan_path(spec)), str(blocks)))
    write_atomically(directory / "pairs.json", json.dumps(pairs).encode())
    return time_command(*CALLS_COMMAND, "reference", directory / "pairs.json", cache=directory)


def _run_dinglehopper(
    dinglehopper: Path, workload: Workload, scratch: Path, specs: Sequence[PageSpec]
) -> CommandTiming:
    """Time one run on two directories of plain text in reading order, its fastest input."""
    directory = Path(tempfile.mkdtemp(dir=scratch))
    truth, ocr = directory / "truth", directory / "ocr"
    truth.mkdir()
    ocr.mkdir()
    for spec in specs:
        boxes = workload.load_truth(spec)["annotations"]
        rows = group_rows(read_csv(workload.get_submission_directory("second") / f"{spec.name}.csv"))
        write_atomically(truth / f"{spec.name}.txt", "\n".join(box["transcription"] for box in boxes).encode())
        write_atomically(ocr / f"{spec.name}.txt", "\n".join(row.text for row in rows).encode())
    return time_command(
        dinglehopper, "--plain-encoding", "utf-8", truth, ocr, "report", directory / "reports", cache=directory
    )
