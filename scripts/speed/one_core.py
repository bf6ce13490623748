"""VRTF side by side with the reference package: one core each, nothing cached, the same files."""

import json
import shutil
import tempfile
from pathlib import Path

from acopbench.images.scans import IMAGE_SUFFIXES, FileScan
from acopbench.model.problems import create_validation_error
from acopbench.system.files import write_atomically
from speed.engines import group_rows, read_csv
from speed.formats import to_block_list
from speed.stopwatch import ACOPBENCH, CALLS_COMMAND, REPEATS, time_command
from speed.tables import print_header, print_row


def compare_on_one_core(images: Path, predictions: Path, scratch: Path) -> None:
    """`images` is a scan or a directory of scans; `predictions` has a CSV or a block list for each."""
    directory = Path(tempfile.mkdtemp(dir=scratch))
    candidates = sorted(images.iterdir()) if images.is_dir() else [images]
    scans = [path for path in candidates if path.suffix.lower() in IMAGE_SUFFIXES]
    if not scans:
        raise create_validation_error(
            "no-scans", "no scans found. --images must be a scan or a directory of scans.", str(images)
        )
    (directory / "predictions").mkdir()
    acopbench_pairs, reference_pairs = [], []
    for scan in scans:
        source = blocks = predictions / f"{scan.stem}.json"
        if not source.exists():
            source, blocks = predictions / f"{scan.stem}.csv", directory / f"{scan.stem}.blocks"
            write_atomically(blocks, to_block_list(group_rows(read_csv(source)), FileScan(scan).read_size()).encode())
        acopbench_pairs.append((str(scan), str(shutil.copy(source, directory / "predictions"))))
        reference_pairs.append((str(scan), str(blocks)))
    write_atomically(directory / "acopbench.json", json.dumps(acopbench_pairs).encode())
    write_atomically(directory / "reference.json", json.dumps(reference_pairs).encode())

    commands, calls, references = [], [], []
    inputs: list[str | Path] = ["--images", images, "--predictions", directory / "predictions", "--overlays", "none"]
    for repeat in range(REPEATS):
        run = directory / str(repeat)
        options: list[str | Path] = ["--jobs", "1", "--output-dir", run / "results"]
        references.append(
            time_command(*CALLS_COMMAND, "reference", directory / "reference.json", cache=run, one_core=True)
        )
        commands.append(time_command(ACOPBENCH, "vrtf", *inputs, *options, cache=run / "command", one_core=True))
        calls.append(
            time_command(
                *CALLS_COMMAND, "vrtf:library", directory / "acopbench.json", cache=run / "call", one_core=True
            )
        )

    acopbench_results, reference_results = (
        [json.loads(timing.output) for timing in side] for side in (calls, references)
    )
    print_header(
        f"VRTF on one core: {'/'.join(images.resolve().parts[-2:])}",
        f"{len(scans)} pages, nothing cached, the best of {REPEATS} runs. The reference scores "
        f"{reference_results[0]['score']:.4f} and acopbench {acopbench_results[0]['score']:.4f}. "
        "The reference sets equations "
        f"{'with pdflatex' if shutil.which('pdflatex') else 'as text, since TeX is not installed'}.",
        *("", "reference, seconds", "acopbench, seconds", "times as fast"),
    )
    for title, reference_seconds, acopbench_seconds in (
        ("whole command", min(run.seconds for run in references), min(run.seconds for run in commands)),
        (
            "after imports",
            min(run["seconds"] for run in reference_results),
            min(run["seconds"] for run in acopbench_results),
        ),
    ):
        print_row(
            title,
            f"{reference_seconds:.2f}",
            f"{acopbench_seconds:.2f}",
            f"{reference_seconds / acopbench_seconds:.1f}",
        )
