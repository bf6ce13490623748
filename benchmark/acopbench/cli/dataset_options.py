"""The options that name a dataset and say how to read it, for every command that takes one."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from acopbench.truth import Dataset, DatasetOptions

_OVERRIDES = {
    "--page-id-column": "the page's name",
    "--source-column": "the issue or book that the page is from",
    "--image-column": "the scan",
    "--width-column": "the page's width in pixels",
    "--height-column": "the page's height in pixels",
    "--annotations-column": "the boxes",
    "--id-field": "a box's id",
    "--label-field": "a box's label or labels",
    "--text-field": "a box's transcription",
    "--box-field": "a box's coordinates: one field, or four comma-separated fields",
    "--rotation-field": "a box's rotation",
}


def add_dataset_options(
    parser: argparse.ArgumentParser, exclusive_group: argparse._ActionsContainer | None = None
) -> None:
    """`exclusive_group` is the mutually exclusive group for --dataset. Without one, --dataset is required."""
    (exclusive_group or parser).add_argument(
        "--dataset",
        required=not exclusive_group,
        metavar="ID|PATH",
        help="a Hub dataset, a local file or directory, or 'sample'",
    )
    parser.add_argument("--split", default="test", help="which part of the dataset (default: test)")
    parser.add_argument("--revision", metavar="REV", help="a branch, tag or commit on the Hub (default: main)")
    parser.add_argument(
        "--page-status", metavar="A,B", help="read only the Transkribus pages with these statuses, such as GT,FINAL"
    )
    group = parser.add_argument_group(
        "how the dataset is read",
        "These are worked out from the data, as `acopbench inspect` shows. 'none' turns off an optional part.",
    )
    group.add_argument("--config", metavar="NAME", help="which of a Hub dataset's configurations")
    for flag, help_text in _OVERRIDES.items():
        group.add_argument(flag, metavar="NAME", help=help_text)
    group.add_argument("--box-format", choices=("corners", "xywh"), help="x1, y1, x2, y2, or x, y, width, height")
    group.add_argument("--box-units", choices=("pixels", "percent", "0-1", "0-1000"), help="the units of those numbers")


def get_dataset_options(args: argparse.Namespace) -> DatasetOptions:
    from dataclasses import fields

    from acopbench.truth import DatasetOptions

    return DatasetOptions(**{field.name: getattr(args, field.name) for field in fields(DatasetOptions)})


def open_dataset_from_args(args: argparse.Namespace) -> Dataset:
    from acopbench.truth import open_dataset

    return open_dataset(args.dataset, get_dataset_options(args))
