"""`compute`, `add` and `add_batch` return the library's scores, even if the inputs are modified afterwards."""

import csv
import json
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import evaluate
import pytest
from PIL import Image

import acopbench
from acopbench.model.problems import Refused

SAMPLE = Path(acopbench.__file__).with_name("sample")
NAMES = ["announcement", "rules"]
SCANS = [SAMPLE / f"dataset/{name}.jpg" for name in NAMES]
CSVS = [SAMPLE / f"predictions/tesseract-columns/{name}.csv" for name in NAMES]
ROWS = [json.loads(scan.with_suffix(".json").read_bytes()) for scan in SCANS]


@pytest.fixture
def cer(tmp_path):
    return evaluate.load(acopbench.metric_path("ocr_region_cer"), cache_dir=str(tmp_path / "evaluate"))


@pytest.fixture
def vrtf(tmp_path):
    return evaluate.load(acopbench.metric_path("vrtf"), cache_dir=str(tmp_path / "evaluate"))


def read_words(path):
    records = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
    return [{name: value if name == "text" else int(value) for name, value in record.items()} for record in records]


def create_word(text="նոր", x1=10, x2=90):
    return {"x1": x1, "y1": 10, "x2": x2, "y2": 40, "group_row": 0, "text": text}


def create_box(x2=400):
    return {"id": "a", "label": "Text", "bbox": [0, 0, x2, 200], "transcription": "նոր"}


def get_ink_counts(result):
    return [(page["matched"], page["missed"], page["spurious"]) for page in result["pages"]]


def compute_with_each_api(module, predictions, pages, **options):
    name = module.page_input
    yield module.compute(predictions=predictions, **{name: pages}, **options)
    module.add_batch(predictions=predictions, **{name: pages})
    yield module.compute(**options)
    for prediction, page in zip(predictions, pages, strict=True):
        module.add(prediction=prediction, **{name.removesuffix("s"): page})
    assert len(module) == len(predictions)
    yield module.compute(**options)
    module.add(predictions=predictions[0], **{name: pages[0]})
    yield module.compute(predictions=predictions[1:], **{name: list(pages)[1:]}, **options)


@pytest.mark.parametrize("read", [Path, str, read_words])
def test_every_api_gives_the_librarys_cer(cer, read):
    expected = acopbench.region_cer(CSVS, ROWS, filters=["header"])
    assert expected["ocr_region_cer"] > 0
    assert list(compute_with_each_api(cer, [read(path) for path in CSVS], ROWS, filters=["header"])) == [expected] * 4


@pytest.mark.parametrize("read", [Path, str, Image.open, lambda path: Image.open(path).convert("RGBA")])
@pytest.mark.slow
def test_every_api_gives_the_librarys_vrtf(vrtf, read):
    expected = get_ink_counts(acopbench.vrtf_score(CSVS, SCANS))
    direct, *others = compute_with_each_api(vrtf, CSVS, [read(scan) for scan in SCANS])
    assert get_ink_counts(direct) == expected
    assert others == [direct] * 3


@pytest.mark.parametrize("decode", [True, False])
@pytest.mark.slow
def test_dataset_rows_are_accepted_unchanged(cer, vrtf, decode):
    """The boxes are in percent, so their pixel coordinates depend on the image's size."""

    def convert_to_percent(row):
        sides = [row["image_width"], row["image_height"]] * 2
        return [
            {**annotation, "bbox": [100 * value / side for value, side in zip(annotation["bbox"], sides, strict=True)]}
            for annotation in row["annotations"]
        ]

    columns = {
        "page_id": NAMES,
        "image": [scan.read_bytes() for scan in SCANS],
        "annotations": list(map(convert_to_percent, ROWS)),
    }
    dataset = datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image(decode=decode))
    expected = acopbench.region_cer(CSVS, ROWS)["ocr_region_cer"]
    assert [result["ocr_region_cer"] for result in compute_with_each_api(cer, CSVS, dataset)] == [expected] * 4
    expected = get_ink_counts(acopbench.vrtf_score(CSVS, SCANS))
    assert [get_ink_counts(result) for result in compute_with_each_api(vrtf, CSVS, dataset)] == [expected] * 4


def test_coordinates_are_not_rounded(cer):
    """The word's center is at 100.4: inside a box that ends at 100.5, and outside one that ends at 100.3."""
    for end, expected in ((100.5, 0), (100.3, 1)):
        results = compute_with_each_api(cer, [[create_word(x1=90.4, x2=110.4)]] * 2, [[create_box(end)]] * 2)
        assert [result["ocr_region_cer"] for result in results] == [expected] * 4


def test_an_added_image_keeps_its_exif_rotation(vrtf, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(SCANS[0]).rotate(90, expand=True).save(tmp_path / "rotated.png", exif=exif)
    vrtf.add(prediction=CSVS[0], image=Image.open(tmp_path / "rotated.png"))
    assert get_ink_counts(vrtf.compute()) == get_ink_counts(acopbench.vrtf_score(CSVS[:1], SCANS[:1]))


def test_more_images_than_files_may_be_open(vrtf):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    vrtf.add_batch(predictions=[[]] * 300, images=[Image.new("L", (40, 40), 255)] * 300)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert vrtf.compute(jobs=1)["page_count"] == 300
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_words_and_boxes_changed_after_add(cer):
    words, boxes = [create_word()], [create_box()]
    cer.add(prediction=words, reference=boxes)
    words[0]["text"] = "հին"
    boxes[0]["bbox"][2] = 1
    assert cer.compute()["ocr_region_cer"] == 0


def test_added_pages_are_never_all_in_memory(cer):
    def add_and_compute(count):
        for page in range(count):
            note = str(page) * 100_000
            cer.add(prediction=[create_word() | {"note": note}], reference=[create_box() | {"note": note}])
        return cer.compute(jobs=1)["ocr_region_cer"]

    add_and_compute(1)  # warm-up, to exclude imports
    tracemalloc.start()
    try:
        assert add_and_compute(150) == 0
        assert tracemalloc.get_traced_memory()[1] < 20e6  # each side has 34 MB
    finally:
        tracemalloc.stop()


def test_an_image_changed_after_add(vrtf):
    image = Image.open(SCANS[0]).copy()
    vrtf.add(prediction=CSVS[0], image=image)
    image.paste(255, (0, 0, *image.size))
    image.close()
    assert get_ink_counts(vrtf.compute()) == get_ink_counts(acopbench.vrtf_score(CSVS[:1], SCANS[:1]))


@pytest.mark.parametrize("image", ["page.jpg", {"path": "page.jpg", "bytes": None}])
def test_one_file_written_again_for_every_page(vrtf, tmp_path, monkeypatch, image):
    monkeypatch.chdir(tmp_path)
    for prediction, scan in zip(CSVS, SCANS, strict=True):
        shutil.copyfile(prediction, "page.csv")
        shutil.copyfile(scan, "page.jpg")
        vrtf.add(prediction="page.csv", image=image)
    monkeypatch.chdir(tmp_path.parent)
    assert get_ink_counts(vrtf.compute()) == get_ink_counts(acopbench.vrtf_score(CSVS, SCANS))


@pytest.mark.parametrize(
    "inputs",
    [
        {"filters": ["no-such-filter"]},
        {"predictions": ["նոր"], "references": [[create_box()]]},
        {"predictions": "նոր", "references": [[create_box()]]},
        {"predictions": [[create_word()]]},
    ],
)
def test_a_failed_compute_resets_the_module(cer, tmp_path, inputs):
    cer.add(prediction=[create_word("հին")], reference=[create_box()])
    with pytest.raises(Refused):
        cer.compute(**inputs)
    assert len(cer) == 0
    assert not list(tmp_path.glob("**/pages-*"))
    cer.add(prediction=[create_word()], reference=[create_box()])
    result = cer.compute()
    assert (result["pair_count"], result["ocr_region_cer"]) == (1, 0)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"predictions": [[create_word("հին")]] * 2, "references": [[create_box()]]}, "2 predictions and 1 references"),
        ({"predictions": "նոր", "references": "նոր"}, "one item a page"),
        ({"predictions": [(item for item in [create_word()])], "references": [[create_box()]]}, "Give lists"),
        (
            {"predictions": [[create_word()]], "references": [[create_box()]], "filters": ["header"]},
            "options to compute",
        ),
    ],
)
def test_an_invalid_batch_adds_nothing(cer, inputs, message):
    cer.add(prediction=[create_word()], reference=[create_box()])
    with pytest.raises(Refused, match=message):
        cer.add_batch(**inputs)
    result = cer.compute()
    assert (result["pair_count"], result["ocr_region_cer"]) == (1, 0)


def test_plain_text_is_rejected_because_it_has_no_boxes(cer, vrtf):
    with pytest.raises(Refused, match="needs boxes"):
        cer.compute(predictions=["նոր"], references=[[create_box()]])
    with pytest.raises(Refused, match="list"):
        cer.compute(predictions="նոր", references=[[create_box()]])
    vrtf.add(prediction="նոր", image=SCANS[0])
    with pytest.raises(Refused, match="needs boxes"):
        vrtf.compute()


def test_compute_names_the_missing_inputs(cer, vrtf):
    with pytest.raises(Refused, match="no pages"):
        cer.compute()
    with pytest.raises(Refused, match="takes predictions and images"):
        vrtf.compute(predictions=CSVS, references=SCANS)


@pytest.mark.parametrize("partitions", [([0], [1]), ([], [0, 1]), ([0, 1], [])])
def test_a_distributed_run_scores_the_pages_of_every_process(tmp_path, partitions):
    def score_partition(module, page_indices):
        for index in page_indices:
            module.add(prediction=read_words(CSVS[index]), reference=ROWS[index])
        return module.compute()

    path = acopbench.metric_path("ocr_region_cer")
    modules = [
        evaluate.load(path, num_process=2, process_id=index, cache_dir=str(tmp_path), timeout=20) for index in (0, 1)
    ]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(score_partition, modules, partitions))
    assert results == [acopbench.region_cer(CSVS, ROWS), None]
    assert not list(tmp_path.glob("**/pages-*"))
