"""Generate the embedded sample's scans and truth from synthetic/sample.toml.

New scans need new predictions: benchmark/acopbench/sample/README.md has the commands.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from acopbench.system.files import encode_json
from synthetic.aging import simulate_aged_scan
from synthetic.typesetting import PageTypesetter, load_sample_layouts

SCRIPTS_DIRECTORY = Path(__file__).resolve().parent
SEED = 1512


def build_page(layout: dict[str, Any], rng: np.random.Generator, output_dir: Path) -> None:
    typesetter = PageTypesetter(tuple(layout["size"]), layout["body_px"], rng, layout.get("family", "Serif"))
    for band in layout["bands"]:
        typesetter.add_band(band["columns"], band["items"])
    if "watermark" in layout:
        typesetter.add_watermark(layout["watermark"])
    name = layout["name"]
    scan = Image.fromarray(simulate_aged_scan(np.asarray(typesetter.ink), layout["paper"], rng))
    scan.save(output_dir / f"{name}.jpg", quality=60, optimize=True, dpi=(200, 200))
    (output_dir / f"{name}.json").write_bytes(encode_json(typesetter.to_page_json(name, layout["source"])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--output-dir", type=Path, default=SCRIPTS_DIRECTORY.parent / "benchmark/acopbench/sample/dataset"
    )
    output_dir = parser.parse_args().output_dir
    output_dir.mkdir(parents=True, exist_ok=True)
    layouts = load_sample_layouts()
    for index, layout in enumerate(layouts):
        build_page(layout, np.random.default_rng([SEED, index]), output_dir)
    print(f"Wrote {len(layouts)} pages to {output_dir}")


if __name__ == "__main__":
    main()
