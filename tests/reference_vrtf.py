"""Calls the reference implementation, the `vrtf` package, with the paper's protocol and our default font."""

import dataclasses
from pathlib import Path

import matplotlib
from vrtf.models import TypographyProfile

import vrtf

FONT_PATH = str(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSansMono-Bold.ttf")
_CONFIG = vrtf.QualityEvaluationConfig(
    font_path=FONT_PATH,
    full_page_mode=True,
    generate_overlays=False,
    font_selection_enabled=False,
    consistent_typography_mode=True,
    ct_tau_body_frac=0.5,
)


def convert_to_grid_blocks(blocks, size):
    """Converts `blocks` to the package's 0-1000 grid. An epsilon is added so that truncation gives the same pixels."""
    return [
        {
            "type": block.kind,
            "bbox": [(value + 1e-6) * 1000 / size[index % 2] for index, value in enumerate(block.rect)],
            "text": block.text,
        }
        for block in blocks
    ]


def compute_reference_profile(pages):
    """`pages` contains `(image_path, blocks)` pairs."""
    return vrtf.calibrate_from_pages(_CONFIG, pages).typography


def compute_reference_score(image_path, blocks, profile):
    """`profile` is a page's `profile` object in `vrtf_report.json`."""
    typography = TypographyProfile(
        body_h_norm=profile["body_h_norm"],
        body_leading=profile["body_leading"],
        pitch_ratio=36 / 64,
        heading_levels=tuple(map(tuple, profile["heading_levels"])),
        degenerate=profile["degenerate"],
    )
    service = vrtf.QualityEvaluationService(dataclasses.replace(_CONFIG, typography=typography))
    return service.evaluate_page(image_path, blocks, page_idx=0).full_page_f1
