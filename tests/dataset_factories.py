"""Factories of small test datasets in every annotation shape and box convention."""

import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

SHAPES = ("structs", "lists", "json")
CONVENTIONS = [(name, units) for name in ("corners", "xywh") for units in ("pixels", "percent", "0-1", "0-1000")]
GRIDS = {"percent": 100, "0-1": 1, "0-1000": 1000}


def encode_image(size=(40, 30), seed=0, file_format="PNG", **options):
    stream = io.BytesIO()
    image = Image.new("1" if size[0] > 500 else "L", size, 255)
    image.paste(0, (0, 0, 5 + seed, 5))
    image.save(stream, file_format, **options)
    return stream.getvalue()


def create_page_json(name, seed=0, size=(3200, 4600), columns=3, rows=4):
    """Page JSON with a grid of boxes."""
    rng = random.Random(seed)
    width, height = size[0] * 0.9 / columns, size[1] * 0.9 / rows
    boxes = []
    for index in range(columns * rows):
        x, y = size[0] * 0.05 + index // rows * width, size[1] * 0.05 + index % rows * height
        bbox = [round(x), round(y), round(x + width * rng.uniform(0.6, 1)), round(y + height * rng.uniform(0.3, 1))]
        label = "Text" if index else "Headline"
        boxes.append({"id": f"b{index}", "label": label, "bbox": bbox, "transcription": f"նոր օր {seed} {index}"})
    return {"page_id": name, "source": "issue", "image_width": size[0], "image_height": size[1], "annotations": boxes}


def create_page_jsons(count=3, **layout):
    return [create_page_json(f"p{number}", number, **layout) for number in range(1, count + 1)]


def convert_row(page, shape="structs", box_format="corners", units="pixels"):
    """The same page as a row with another shape and box convention."""
    boxes = []
    for box in page["annotations"]:
        x1, y1, x2, y2 = box["bbox"]
        numbers = [x1, y1, x2, y2] if box_format == "corners" else [x1, y1, x2 - x1, y2 - y1]
        if units != "pixels":
            sides = [page["image_width"], page["image_height"]] * 2
            numbers = [number / side * GRIDS[units] for number, side in zip(numbers, sides, strict=True)]
        boxes.append({**box, "bbox": numbers})
    lists = {name: [box[name] for box in boxes] for name in ("id", "label", "bbox", "transcription")}
    return {**page, "annotations": {"structs": boxes, "lists": lists, "json": json.dumps(boxes)}[shape]}


def omit_keys(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def attach_scan(row, data=None, seed=0):
    data = data or encode_image((row["image_width"], row["image_height"]), seed)
    return {**row, "image": {"bytes": data, "path": None}}


def encode_parquet(rows, **options):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), stream, **options)
    return stream.getvalue()


def encode_shards(rows, count, split="test"):
    """The files of a Hub repository."""
    parts = [rows[index * len(rows) // count : (index + 1) * len(rows) // count] for index in range(count)]
    return {f"data/{split}-{index:05}-of-{count:05}.parquet": encode_parquet(part) for index, part in enumerate(parts)}


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return directory


def load_real_rows(directory):
    """Page JSON and its scans, as rows."""
    pages = {path: json.loads(path.read_bytes()) for path in sorted(directory.glob("*.json"))}
    return [attach_scan(page, path.with_suffix(".tif").read_bytes()) for path, page in pages.items()]


def get_actual_boxes(pages):
    """The boxes of opened pages, to compare with `get_expected_boxes`."""
    return [[(box.id, box.labels, list(box.rect), box.text) for box in page.boxes] for page in pages]


def get_expected_boxes(pages):
    return [[(b["id"], (b["label"],), b["bbox"], b["transcription"]) for b in page["annotations"]] for page in pages]
