"""Compares the upstream kit's report with ours for the same predictions, and explains the differences."""

from dataclasses import asdict
from pathlib import Path
from typing import TypedDict, cast

from acopbench.audit.causes import RegionDifference, find_page_differences, sum_region_counts
from acopbench.audit.kit_report import KitReport, get_excluded_labels, read_report
from acopbench.model.problems import create_validation_error, escape_control_characters
from acopbench.model.variants import CUSTOM, UNFILTERED, VARIANTS, get_run_variants, get_variant_title
from acopbench.predictions.names import PageNameIndex
from acopbench.text.number_formatting import compute_error_rate

_MAX_LISTED_PER_CAUSE = 5
_CER_TOLERANCE = 1.5e-6


class CauseTotalJson(TypedDict):
    count: int
    cer_gap: float


class RegionDifferenceJson(TypedDict):
    page_name: str
    box_ids: list[str]
    cause: str
    detail: str
    kit_edits: int
    kit_chars: int
    our_edits: int
    our_chars: int
    cer_gap: float


class CrosscheckResult(TypedDict):
    """The output of `crosscheck --json`. Each `cer_gap` is the kit's CER minus ours."""

    agree: bool
    variant: str
    kit_cer: float
    our_cer: float
    cer_gap: float
    region_count: int
    causes: dict[str, CauseTotalJson]
    """Their gaps sum to `cer_gap`."""
    differences: list[RegionDifferenceJson]


def crosscheck_reports(kit_report_path: Path, results_path: Path) -> CrosscheckResult:
    """`results_path` is our output directory or a file in it. The kit's filters select which of our reports to read."""
    kit = read_report(kit_report_path / VARIANTS[UNFILTERED].report if kit_report_path.is_dir() else kit_report_path)
    excluded = get_excluded_labels(kit.filters)
    variant = next(
        (name for name, candidate in VARIANTS.items() if get_excluded_labels(candidate.filters) == excluded), CUSTOM
    )
    our_report = _read_our_report(results_path.parent if results_path.is_file() else results_path, variant, kit)

    names = PageNameIndex(list(our_report.pages))
    kit_pages = {names.match_file_name(f"{name}.csv") or name: page for name, page in kit.pages.items()}
    if kit_pages.keys().isdisjoint(our_report.pages):
        first_pages = (
            f"The kit's first page is {next(iter(kit.pages), 'none')}, and ours {next(iter(our_report.pages), 'none')}."
        )
        raise create_validation_error(
            "other-dataset", f"the two reports share no page. {first_pages} Score the same dataset with both."
        )
    differences: list[RegionDifference] = []
    kit_totals, our_totals, region_count = [], [], 0
    for name in our_report.pages | kit_pages:
        kit_regions = kit.read_regions(kit_pages.get(name))
        our_regions = our_report.read_regions(our_report.pages.get(name))
        differences += find_page_differences(name, kit_regions, our_regions)
        kit_totals.append(sum_region_counts(kit_regions or ()))
        our_totals.append(sum_region_counts(our_regions or ()))
        region_count += len(our_regions or ())
    kit_edits, kit_chars = map(sum, zip(*kit_totals, strict=True))
    our_edits, our_chars = map(sum, zip(*our_totals, strict=True))

    def compute_cer_gap(difference: RegionDifference) -> float:
        """A region changes the CER by its extra edits, minus those expected of its extra characters at our CER."""
        expected = (difference.kit_chars - difference.our_chars) * our_edits / max(our_chars, 1)
        return (difference.kit_edits - difference.our_edits - expected) / max(kit_chars, 1)

    differences.sort(key=lambda difference: -abs(compute_cer_gap(difference)))
    causes: dict[str, CauseTotalJson] = {}
    for difference in differences:
        cause = causes.setdefault(difference.cause, {"count": 0, "cer_gap": 0.0})
        cause["count"] += 1
        cause["cer_gap"] += compute_cer_gap(difference)
    if abs(residual := kit.cer - compute_error_rate(kit_edits, kit_chars)) > _CER_TOLERANCE:
        causes["other total"] = {"count": 1, "cer_gap": residual}
    return {
        "agree": not causes,
        "variant": variant,
        "kit_cer": kit.cer,
        "our_cer": our_report.cer,
        "cer_gap": round(kit.cer - our_report.cer, 6),
        "region_count": region_count,
        "causes": {name: cause | {"cer_gap": round(cause["cer_gap"], 8)} for name, cause in causes.items()},
        "differences": [
            cast(RegionDifferenceJson, asdict(difference) | {"cer_gap": round(compute_cer_gap(difference), 8)})
            for difference in differences
        ],
    }


def format_crosscheck_result(result: CrosscheckResult) -> str:
    """Formats `result` for the terminal."""
    lines = [
        f"Region CER ({get_variant_title(result['variant'])})  "
        f"kit {result['kit_cer']:.4%}  ours {result['our_cer']:.4%}"
    ]
    if result["agree"]:
        return f"{lines[0]}\nThey agree on the texts and edits of all {result['region_count']:,} regions."
    lines += ["They do not agree.", "", f"{'cause':<22}{'count':>8}{'kit - ours':>13}"]
    lines += [f"{name:<22}{cause['count']:>8,}{cause['cer_gap']:>+13.4%}" for name, cause in result["causes"].items()]
    lines.append(f"{'total':<30}{result['cer_gap']:>+13.4%}")
    for name in result["causes"]:
        differences = [difference for difference in result["differences"] if difference["cause"] == name]
        lines += ["", name.capitalize()]
        for difference in differences[:_MAX_LISTED_PER_CAUSE]:
            boxes = difference["box_ids"] if name != "other pages" else []
            location = "".join(f", box {box}" for box in boxes[:1]) + f" and {len(boxes) - 1:,} more" * (len(boxes) > 1)
            lines.append(f"  {difference['cer_gap']:+.4%}  {difference['page_name']}{location}: {difference['detail']}")
        if len(differences) > _MAX_LISTED_PER_CAUSE:
            lines.append(f"  and {len(differences) - _MAX_LISTED_PER_CAUSE:,} more, which --json lists")
        if not differences:
            lines.append(
                "  The CER in the kit's summary differs from its regions' total edits divided by total characters."
            )
    return escape_control_characters("\n".join(lines))


def _read_our_report(output_directory: Path, variant: str, kit: KitReport) -> KitReport:
    path = output_directory / get_run_variants(kit.filters)[variant].report
    our_report = read_report(path) if path.is_file() else None
    if our_report and get_excluded_labels(our_report.filters) == get_excluded_labels(kit.filters):
        return our_report
    advice = "Give the output directory of `acopbench evaluate`, for predictions with boxes."
    if variant == CUSTOM:
        advice = "Run `acopbench evaluate` with the --filter that the kit was given."
    raise create_validation_error(
        "no-report", f"the directory has no region CER report for the kit's filters. {advice}", str(output_directory)
    )
