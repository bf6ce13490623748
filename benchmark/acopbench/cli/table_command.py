"""`acopbench table`."""

import argparse
import sys

from acopbench.model.variants import CUSTOM, UNFILTERED, VARIANTS
from acopbench.system.files import expand_user_path


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", type=expand_user_path, nargs="+", metavar="RESULTS", help="output directories of `evaluate`"
    )
    parser.add_argument(
        "--metric", help="the metric to rank by (default: region_cer, or page_cer if a system has no boxes)"
    )
    parser.add_argument(
        "--variant", choices=(*VARIANTS, CUSTOM), default=UNFILTERED, help="which boxes to score (default: %(default)s)"
    )
    parser.add_argument(
        "--as",
        dest="table_format",
        choices=("markdown", "csv", "latex", "json"),
        default="markdown",
        help="the table's format (default: %(default)s)",
    )
    parser.add_argument(
        "--plot", type=expand_user_path, metavar="FILE", help="also draw the intervals, as PDF, SVG or PNG"
    )


def run_table(args: argparse.Namespace) -> int:
    from acopbench.reporting.interval_plot import write_plot
    from acopbench.reporting.table import WRITERS, list_caveats
    from acopbench.results.ranking_table import build_ranking_table

    table = build_ranking_table(args.results, args.metric, args.variant)
    if args.plot:
        write_plot(table, args.plot)
    sys.stdout.write(WRITERS[args.table_format](table).replace("\r\n", "\n"))
    if args.table_format in ("csv", "json"):  # these formats have no caption for the caveats
        sys.stderr.writelines(f"warning: {caveat}\n" for caveat in list_caveats(table))
    return 0
