"""Time acopbench and its peers, and print the results as Markdown. Needs Linux and the `dev` extra.

  peers       whole commands against the `vrtf` package and dinglehopper, on an ACoPPer-sized set
  one-core    VRTF against the `vrtf` package, on one core with nothing cached
  text        page CER on text with no boxes, against OmniDocBench's matcher on one core
  commands    every command, a leaderboard submission among them
  formats     every input format
  modules     the three evaluate modules against the library

The workload is generated at run time. With ACOPBENCH_TEST_DATA, one page in eight is real, and `one-core`
defaults to the NZZ pages and the page with 12 equations there.
"""

import argparse
import compileall
import os
import re
import sys
import tempfile
from pathlib import Path

import acopbench
from acopbench.model.problems import Refused
from speed import interfaces
from speed.one_core import compare_on_one_core
from speed.peers import compare_with_peers
from speed.stopwatch import CommandFailedError
from speed.tables import describe_hardware
from speed.text_only import time_text_only
from speed.workload import build_workload

INTERFACE_JOBS = {
    "commands": interfaces.time_commands,
    "formats": interfaces.time_formats,
    "modules": interfaces.time_modules,
}
JOBS = ["peers", "one-core", "text", *INTERFACE_JOBS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="+", choices=JOBS, metavar="JOB", help="one or more of the above")
    parser.add_argument("--pages", type=int, default=197, help="pages in the set (default: 197)")
    parser.add_argument("--small-scans", action="store_true", help="2.6 MP scans with as many words, and no large ones")
    parser.add_argument(
        "--only", type=re.compile, default="", metavar="REGEX", help="for commands, formats and modules: these rows"
    )
    parser.add_argument("--work-dir", type=Path, help="store the workload here for reuse")
    parser.add_argument("--dinglehopper", type=Path, metavar="PATH", help="its executable (default: skip it)")
    parser.add_argument("--omnidocbench", type=Path, metavar="PYTHON", help="a Python that has it installed")
    parser.add_argument("--peer-pages", type=int, default=4, help="pages of each kind that a peer runs on (default: 4)")
    parser.add_argument("--images", type=Path, help="for one-core: a scan, or a directory of scans such as a dataset")
    parser.add_argument("--predictions", type=Path, help="for one-core: a directory of CSV or of block lists")
    args = parser.parse_args()
    test_data = os.environ.get("ACOPBENCH_TEST_DATA")
    args.test_data = Path(test_data).resolve() if test_data else None
    if min(args.pages, args.peer_pages) < 1:
        parser.error(f"--pages and --peer-pages must be at least 1, got {args.pages} and {args.peer_pages}")
    if bool(args.images) != bool(args.predictions) or ("one-core" in args.jobs and not (args.images or test_data)):
        parser.error("one-core needs both --images and --predictions, or ACOPBENCH_TEST_DATA")
    return args


def run_jobs(args: argparse.Namespace, work_dir: Path) -> None:
    # pip byte-compiles the peers at install time, but an editable install may have no bytecode.
    compileall.compile_dir(Path(acopbench.__file__).parent, quiet=1)
    print(describe_hardware())
    if set(args.jobs) != {"one-core"}:
        workload = build_workload(work_dir, args.pages, args.small_scans, args.test_data)
        print(f"\n{workload.format_description()}")
    for job in args.jobs:
        with tempfile.TemporaryDirectory(prefix="run-", dir=work_dir) as directory:
            scratch = Path(directory)
            if job == "peers":
                compare_with_peers(workload, scratch, args.dinglehopper, args.peer_pages)
            elif job == "text":
                time_text_only(workload, scratch, args.omnidocbench, args.peer_pages)
            elif job in INTERFACE_JOBS:
                INTERFACE_JOBS[job](workload, scratch, args.only)
            elif args.images:
                compare_on_one_core(args.images, args.predictions, scratch)
            else:
                test_data = args.test_data
                compare_on_one_core(test_data / "nzz/dataset", test_data / "nzz/tesseract", scratch)
                compare_on_one_core(test_data / "blocks/images/physics.jpg", test_data / "blocks/predictions", scratch)


def main() -> int:
    args = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="acopbench-speed-") as temporary:
            work_dir = (args.work_dir or Path(temporary)).resolve()
            work_dir.mkdir(parents=True, exist_ok=True)
            run_jobs(args, work_dir)
    except (Refused, CommandFailedError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
