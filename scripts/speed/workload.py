"""The benchmark's workload: scans with page JSON, the same pages as parquet shards, and two submissions."""

import json
import math
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from tqdm import tqdm

from acopbench.system.files import compute_digest, encode_json, write_atomically
from speed.engines import ERROR_RATES, add_errors, to_csv
from speed.pages import PageSpec, make_page

SHARDS = 6
SHARD_PAGES = 34
SHARD_BYTES = 690 * 10**6


@dataclass(frozen=True)
class Workload:
    directory: Path
    specs: list[PageSpec]

    @property
    def parquet(self) -> Path:
        return self.directory / "parquet"

    @property
    def pages(self) -> Path:
        """The directory of scans and page JSON files."""
        return self.directory / "pages"

    def get_submission_directory(self, name: str) -> Path:
        return self.directory / name

    def get_scan_path(self, spec: PageSpec) -> Path:
        return self.pages / f"{spec.name}{spec.suffix}"

    def load_truth(self, spec: PageSpec) -> dict[str, Any]:
        return json.loads((self.pages / f"{spec.name}.json").read_bytes())

    def format_description(self) -> str:
        kinds = Counter(spec.kind for spec in self.specs)
        sizes = [page["image_width"] * page["image_height"] / 1e6 for page in map(self.load_truth, self.specs)]
        words = sum(path.read_bytes().count(b"\n") - 1 for path in self.get_submission_directory("first").glob("*.csv"))
        shards = [path.stat().st_size / 1e6 for path in self.parquet.glob("data/*.parquet")]
        return (
            f"{len(self.specs)} pages ({', '.join(f'{count} {kind}' for kind, count in kinds.items())}; "
            f"{sum(spec.suffix == '.png' for spec in self.specs)} PNG, the rest JPEG), "
            f"{sum(sizes) / len(sizes):.1f} MP on average and {max(sizes):.0f} at most, "
            f"{words // len(self.specs):,} words a page. "
            f"{len(shards)} shards of one row group, {sum(shards):,.0f} MB in all and {max(shards):,.0f} at most."
        )


def build_workload(work_dir: Path, page_count: int, small: bool, test_data: Path | None) -> Workload:
    """Build the workload's missing files. Its directory name includes a hash of the generators' source."""
    package_directory = Path(__file__).parent
    generators = [
        package_directory / "pages.py",
        package_directory / "engines.py",
        *sorted(package_directory.parent.glob("synthetic/*.*")),
    ]
    version = compute_digest(str(test_data), *(path.read_bytes() for path in generators))[:8]
    directory = work_dir / f"{page_count}-{'small' if small else 'full'}-{version}"
    workload = Workload(directory, [PageSpec(index, small, test_data) for index in range(page_count)])
    missing_specs = [spec for spec in workload.specs if not (workload.pages / f"{spec.name}.json").exists()]
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(_write_page, Workload(directory, [])), missing_specs)
        list(tqdm(results, "Making pages", len(missing_specs), leave=False, disable=None))
    if not workload.parquet.exists():
        with ProcessPoolExecutor(1) as pool:  # a subprocess, so that shard memory is freed before timing starts
            pool.submit(_write_shards, workload).result()
    return workload


def compute_shard_boundaries(sizes: list[int]) -> list[int]:
    """Return page indexes of shard boundaries. If `sizes` allows, the first shard is as large as ACoPPer's largest."""
    ends = list(accumulate(sizes))
    shard_count = min(len(sizes), max(SHARDS, math.ceil(len(sizes) / SHARD_PAGES), math.ceil(ends[-1] / SHARD_BYTES)))
    if shard_count == 1:
        return [0, len(sizes)]
    first_shard_bytes = SHARD_BYTES if ends[-1] > 2 * SHARD_BYTES else ends[-1] / shard_count
    boundaries = [0]
    for shard in range(shard_count - 1):
        target = first_shard_bytes + (ends[-1] - first_shard_bytes) * shard / (shard_count - 1)
        choices = range(boundaries[-1] + 1, len(sizes) - (shard_count - 2 - shard))
        boundaries.append(min((abs(ends[index - 1] - target), index) for index in choices)[1])
    return [*boundaries, len(sizes)]


def _write_page(workload: Workload, spec: PageSpec) -> None:
    scan, page, words = make_page(spec)
    write_atomically(workload.get_scan_path(spec), scan)
    for name, rate in ERROR_RATES.items():
        prediction = to_csv(add_errors(words, rate, f"{name} {spec.name}"))
        write_atomically(workload.get_submission_directory(name) / f"{spec.name}.csv", prediction.encode())
    write_atomically(workload.pages / f"{spec.name}.json", encode_json(page))


def _write_shards(workload: Workload) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from datasets import Features, Image, List, Value

    text, number = Value("string"), Value("int32")
    box = {"id": text, "label": text, "bbox": List(Value("float32")), "transcription": text}
    columns = {"page_id": text, "source": text, "image": Image(), "image_width": number, "image_height": number}
    schema = Features({**columns, "annotations": List(box)}).arrow_schema
    temporary_directory = workload.directory / "parquet-partial"
    (temporary_directory / "data").mkdir(parents=True, exist_ok=True)
    boundaries = compute_shard_boundaries([workload.get_scan_path(spec).stat().st_size for spec in workload.specs])
    for index, (start, stop) in enumerate(pairwise(boundaries)):
        rows = [
            {**workload.load_truth(spec), "image": {"bytes": scan.read_bytes(), "path": scan.name}}
            for spec in workload.specs[start:stop]
            for scan in [workload.get_scan_path(spec)]
        ]
        path = temporary_directory / f"data/test-{index:05d}-of-{len(boundaries) - 1:05d}.parquet"
        pq.write_table(pa.Table.from_pylist(rows, schema), path, row_group_size=len(rows))
    temporary_directory.rename(workload.parquet)
