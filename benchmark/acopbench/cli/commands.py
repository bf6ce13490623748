"""Subcommand handlers. Each imports its library function lazily, prints the outcome and returns the exit status."""

import sys
from argparse import Namespace
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acopbench.cli.dataset_options import open_dataset_from_args
from acopbench.cli.progress import open_progress_bar
from acopbench.model.options import Options, parse_options
from acopbench.model.problems import Refused, escape_control_characters, format_problems, has_errors

if TYPE_CHECKING:
    from acopbench.run.jobs import RunOutcome


def run_demo(args: Namespace) -> int:
    from acopbench.reporting.comparison_text import format_comparison
    from acopbench.reporting.region_changes import compare_with_regions
    from acopbench.run.jobs import evaluate_submission
    from acopbench.truth import open_dataset

    dataset = open_dataset("sample")
    predictions_root = Path(__file__).parent.parent / "sample" / "predictions"
    columns_dir, no_columns_dir = args.output_dir, args.output_dir / "no-columns"
    with open_progress_bar() as progress:
        outcome = evaluate_submission(dataset, predictions_root / "tesseract-columns", columns_dir, progress=progress)
        evaluate_submission(dataset, predictions_root / "tesseract-no-columns", no_columns_dir, progress=progress)
    print("The sample's pages are synthetic. The predictions are real output of Tesseract, set to find columns.\n")
    _print_outcome(outcome, columns_dir)
    print(f"\nThe same engine, blind to columns (A, in {no_columns_dir}), against that run (B):\n")
    print(format_comparison(compare_with_regions(no_columns_dir, columns_dir)))
    return 0


def run_evaluate(args: Namespace) -> int:
    from acopbench.run.jobs import evaluate_submission

    dataset = open_dataset_from_args(args)
    with open_progress_bar() as progress:
        outcome = evaluate_submission(
            dataset, args.predictions_dir, args.output_dir, _parse_run_options(args), progress
        )
    return _print_outcome(outcome, args.output_dir)


def run_vrtf(args: Namespace) -> int:
    from acopbench.run.jobs import evaluate_delivery

    with open_progress_bar() as progress:
        outcome = evaluate_delivery(args.images, args.predictions, args.output_dir, _parse_run_options(args), progress)
    return _print_outcome(outcome, args.output_dir)


def run_validate(args: Namespace) -> int:
    from acopbench.run.jobs import Validation, validate_submission

    try:
        dataset = open_dataset_from_args(args)
        with open_progress_bar() as progress:
            validation = validate_submission(dataset, args.predictions_dir, _parse_run_options(args), progress)
    except Refused as error:
        validation = Validation(list(error.problems), 0, [])
    if args.json:
        _print_json(
            {
                "ok": validation.ok,
                **asdict(validation),
                "problems": [problem.to_json() for problem in validation.problems],
            }
        )
        return int(not validation.ok)
    if validation.problems:
        print(format_problems(validation.problems), file=sys.stderr)
    predicted_page_count = validation.page_count - len(validation.missing_pages)
    error_count = sum(problem.severity == "error" for problem in validation.problems)
    print(
        f"Valid: predictions for {predicted_page_count} of {validation.page_count} pages."
        if validation.ok
        else f"Refused. Errors: {error_count}."
    )
    return int(not validation.ok)


def run_inspect(args: Namespace) -> int:
    from acopbench.audit.truth_mistakes import find_truth_mistakes, format_mistakes
    from acopbench.truth.inspection import format_inspection

    dataset = open_dataset_from_args(args)
    mistakes = find_truth_mistakes(dataset)
    if args.json:
        dataset_info = {"name": dataset.name, "split": dataset.split, "revision": dataset.revision}
        problems = list(map(asdict, mistakes))
        _print_json(
            {**dataset_info, "page_count": len(dataset.names), "reading": dataset.read_info, "problems": problems}
        )
    else:
        print(format_inspection(dataset), format_mistakes(mistakes), sep="\n\n")
    return 0


def run_crosscheck(args: Namespace) -> int:
    from acopbench.audit.crosscheck import crosscheck_reports, format_crosscheck_result

    result = crosscheck_reports(args.kit_report, args.results)
    if args.json:
        _print_json(result)
    else:
        print(format_crosscheck_result(result))
    return 0


def run_pull(args: Namespace) -> int:
    from acopbench.truth.pull import pull_dataset

    dataset = open_dataset_from_args(args)
    with open_progress_bar() as progress:
        pull_dataset(dataset, args.output_dir, progress)
    print(escape_control_characters(f"Wrote {len(dataset.names)} pages to {args.output_dir}"))
    return 0


def run_compare(args: Namespace) -> int:
    from acopbench.reporting.comparison_json import serialize_comparison
    from acopbench.reporting.comparison_text import format_comparison
    from acopbench.reporting.region_changes import compare_with_regions

    comparison = compare_with_regions(args.results_a, args.results_b, args.variant, args.metric)
    report = None
    if args.output_dir:
        from acopbench.reporting.comparison_report import write_comparison

        report = write_comparison(comparison, args.output_dir)
    if args.json:
        _print_json(serialize_comparison(comparison))
    else:
        print(format_comparison(comparison) + (escape_control_characters(f"\n\nReport: {report}") if report else ""))
    return 0


def run_register(args: Namespace) -> int:
    from acopbench.evaluate_modules.registration import register

    for script in register():
        print(f'evaluate.load("{script.stem}") now finds {script}')
    return 0


def _parse_run_options(args: Namespace) -> Options:
    return parse_options({field.name: getattr(args, field.name, None) for field in fields(Options)})


def _print_outcome(outcome: RunOutcome, output_dir: Path) -> int:
    from acopbench.model.result_files import WEB_REPORT
    from acopbench.reporting.terminal import format_result

    if outcome.problems:
        print(format_problems(outcome.problems), file=sys.stderr)
    print(format_result(outcome.result, outcome.summary))
    print(escape_control_characters(f"Report: {output_dir / WEB_REPORT}"))
    return int(has_errors(outcome.problems))


def _print_json(value: Any) -> None:
    import json

    print(json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False))
