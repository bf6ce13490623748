"""The benchmark's pages, real and generated. No two scans have the same pixels."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from acopbench import truth
from acopbench.model.page import GrayImage, Page
from speed.engines import read_csv
from synthetic.aging import simulate_aged_scan
from synthetic.typesetting import Item, PageTypesetter, TypesetWord, load_sample_layouts

WIDTH, HEIGHT, BODY_PX, COLUMNS = 3800, 5300, 29, 6
SMALL_SCALE = 0.36
LARGE_SCALES = (2.22, 1.75, 2.0)
"""99, 62 and 81 MP."""
PAGES_PER_SOURCE = 4
_REAL_ENGINES = {"nzz": "abbyy", "argus": "tesseract", "armenian": "tesseract"}


@dataclass(frozen=True)
class PageSpec:
    """The parameters that fully determine one page."""

    index: int
    small: bool
    test_data: Path | None

    @property
    def name(self) -> str:
        return f"page-{self.index:05d}"

    @property
    def source(self) -> int:
        return self.index // PAGES_PER_SOURCE

    @property
    def kind(self) -> str:
        if self.index % 32 == 4 and not self.small:
            return "large"
        return "real" if self.index % 8 == 3 and self.test_data else "generated"

    @property
    def suffix(self) -> str:
        """PNG takes about twice as long to decode as JPEG, so the set has both."""
        return ".png" if self.source % 4 == 2 and not self.small else ".jpg"


def make_page(spec: PageSpec) -> tuple[bytes, dict[str, Any], list[TypesetWord]]:
    """Return the encoded scan, the page JSON, and the words of an accurate prediction."""
    rng = np.random.default_rng(spec.index)
    gray, page, words = (_derive_real_page if spec.kind == "real" else _generate_page)(spec, rng)
    scan = io.BytesIO()
    quality = 60 if spec.small else 95
    Image.fromarray(gray).save(scan, Image.registered_extensions()[spec.suffix], quality=quality, compress_level=1)
    return scan.getvalue(), page, words


def _generate_page(spec: PageSpec, rng: np.random.Generator) -> tuple[GrayImage, dict[str, Any], list[TypesetWord]]:
    scale = LARGE_SCALES[spec.index // 32 % 3] if spec.kind == "large" else SMALL_SCALE if spec.small else 1
    typesetter = PageTypesetter((round(WIDTH * scale), round(HEIGHT * scale)), round(BODY_PX * scale), rng)
    sentences = _load_sentences(spec.test_data)
    for height_fraction in (0.55, 1):
        typesetter.add_band(1, [("Banner", _generate_title(sentences, 6, rng))])
        typesetter.fill_band(COLUMNS, _generate_articles(sentences, rng), height_fraction)
    typesetter.add_watermark("Հայաստանի ազգային գրադարան")
    gray = simulate_aged_scan(np.asarray(typesetter.ink), 185 + spec.source * 7 % 35, rng, grain=7)
    # Each large page is a separate source, because the pages of one source share scan settings.
    source = spec.name if spec.kind == "large" else f"issue-{spec.source}"
    return gray, typesetter.to_page_json(spec.name, source), typesetter.words


def _generate_articles(sentences: list[str], rng: np.random.Generator) -> Iterator[Item]:
    while True:
        yield "Headline", _generate_title(sentences, 2, rng)
        for _ in range(rng.integers(3, 8)):
            yield "Text", " ".join(sentences[index] for index in rng.integers(len(sentences), size=rng.integers(1, 5)))
        draw = rng.random()
        if draw < 0.15:
            yield from (("Photo", ""), ("Caption", _generate_title(sentences, 4, rng)))
        elif draw < 0.3:
            yield "Notice", _get_sample_texts("Notice")[0]


def _generate_title(sentences: list[str], word_count: int, rng: np.random.Generator) -> str:
    words = sentences[rng.integers(len(sentences))].split()
    return " ".join(word[:12] for word in words[:word_count])


@cache
def _get_sample_texts(label: str) -> list[str]:
    items = [item for layout in load_sample_layouts() for band in layout["bands"] for item in band["items"]]
    return [text for item_label, text in items if item_label == label]


@cache
def _load_sentences(test_data: Path | None) -> list[str]:
    if test_data:
        lines = (test_data / "armenian/prose.txt").read_text(encoding="utf-8").splitlines()
        return [line for line in lines if line.strip()]
    return [f"{part.strip()}։" for text in _get_sample_texts("Text") for part in text.split("։") if part.strip()]


@cache
def _load_real_pages(test_data: Path) -> list[tuple[Page, Path]]:
    return [
        (page, test_data / name)
        for name in _REAL_ENGINES
        for page in truth.open_dataset(test_data / name / "dataset").pages
    ]


def _derive_real_page(spec: PageSpec, rng: np.random.Generator) -> tuple[GrayImage, dict[str, Any], list[TypesetWord]]:
    """Return a real page with new noise added, and a real engine's prediction for it."""
    assert spec.test_data
    pages = _load_real_pages(spec.test_data)
    original, directory = pages[spec.index // 8 % len(pages)]
    assert original.scan
    scale = SMALL_SCALE if spec.small else 1
    gray = cv2.resize(original.scan.read_gray(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    gray = cv2.subtract(gray, rng.integers(0, 4, gray.shape, np.uint8))
    page = json.loads((directory / "dataset" / f"{original.name}.json").read_bytes())
    page.update(page_id=spec.name, source=spec.name, image_width=gray.shape[1], image_height=gray.shape[0])
    for annotation in page["annotations"]:
        annotation["bbox"] = [int(value * scale) for value in annotation["bbox"]]
    words = read_csv(directory / _REAL_ENGINES[directory.name] / f"{original.name}.csv", scale)
    return np.asarray(gray, np.uint8), page, words
