import json

import pytest
from PIL import Image

import engine_files as files
from acopbench.model.problems import Refused
from builders import read_truth
from engine_files import (
    LINES,
    build_label_studio_result,
    build_label_studio_task,
    build_page_element,
    format_alto_position,
    get_line_rect,
    get_line_text,
)

A = (200, 300, 1200, 600)


@pytest.fixture
def truth(tmp_path):
    def write_and_read(content, name="p1.xml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return read_truth(tmp_path / name)

    return write_and_read


@pytest.mark.parametrize("write", [files.as_alto, files.as_page_xml])
def test_regions_are_boxes(truth, write):
    (page,) = truth(write())
    assert (page.name, page.size, page.scan, page.origin) == ("p1", files.SIZE, None, "p1.xml")
    expected = [(f"b{n}", ("Text",), get_line_rect(line), get_line_text(line)) for n, line in enumerate(LINES)]
    assert [(box.id, box.labels, box.rect, box.text) for box in page.boxes] == expected


@pytest.mark.parametrize("content", ["<mets/>", "text", {"page_id": "p", "annotations": []}, files.as_dots(), []])
def test_other_files_are_not_truth(truth, content):
    assert truth(content) is None


@pytest.mark.parametrize(
    ("name", "scan"), [("p1.xml", "p1.PNG"), ("p1.xml", "original.png"), ("page/p1.xml", "p1.png")]
)
def test_the_scan_is_found_and_sets_the_size(truth, tmp_path, name, scan):
    Image.new("L", (200, 300)).save(tmp_path / scan)
    (page,) = truth(files.as_page_xml(), name)
    assert (page.scan.name, page.size, page.boxes[0].rect) == (scan, (200, 300), (10, 10, 90, 16))


def test_a_scan_of_another_shape_is_rejected(truth, tmp_path):
    Image.new("L", (300, 200)).save(tmp_path / "p1.png")
    with pytest.raises(Refused, match="proportions"):
        truth(files.as_page_xml())


def test_alto_in_millimeters_needs_its_scan(truth, tmp_path):
    with pytest.raises(Refused, match="mm10"):
        truth(files.as_alto(unit="mm10", factor=0.5))
    Image.new("1", files.SIZE).save(tmp_path / "p1.png")
    assert truth(files.as_alto(unit="mm10", factor=0.5))[0].boxes[0].rect == get_line_rect(LINES[0])


def test_page_types_become_labels(truth):
    types = ['type="heading"', 'type="header"', 'type="paragraph" custom="structure {type:kicker;}"']
    body = "".join(build_page_element("TextRegion", A, "ա", attributes=attributes) for attributes in types)
    body += build_page_element("ImageRegion", A, inner=build_page_element("TextRegion", A, "բ")) + build_page_element(
        "GraphicRegion", A, attributes='type="stamp"'
    )
    boxes = truth(files.build_page_xml(body + build_page_element("SeparatorRegion", A)))[0].boxes
    labels = [("Headline",), ("header",), ("Kicker",), ("Photo",), ("Text", "Photo"), ("SealFigure",)]
    assert [box.labels for box in boxes] == labels
    assert len({box.id for box in boxes}) == 6


def test_nested_page_regions_have_their_text_once(truth):
    body = build_page_element(
        "TextRegion", A, "ա բ", build_page_element("TextRegion", A, "ա") + build_page_element("TextRegion", A, "բ")
    )
    assert [box.text for box in truth(files.build_page_xml(body))[0].boxes] == ["", "ա", "բ"]


def test_alto_tags_become_labels(truth):
    body = f'<TextBlock {format_alto_position(A)} TAGREFS="t"/><Illustration {format_alto_position(A)}/>'
    body += f'<ComposedBlock TYPE="Advert"><TextBlock {format_alto_position(A)}/></ComposedBlock>'
    boxes = truth(files.build_alto(body, tags='<OtherTag ID="t" LABEL="Title"/>'))[0].boxes
    assert [box.labels for box in boxes] == [("Headline",), ("Graphics",), ("Advert",)]


@pytest.mark.parametrize("region_text", ["ա", "ա" * 200])
def test_alto_lines_in_no_region_count_however_short(truth, region_text):
    line = f'<TextLine {format_alto_position(A)}><String CONTENT="{{}}"/></TextLine>'
    region = f"<TextBlock {format_alto_position(A)}>{line.format(region_text)}</TextBlock>"
    body = f"{region}<TextBlock>{line.format(8)}</TextBlock>"
    assert len(truth(files.build_alto(body))[0].boxes) == 2


def test_label_studio_results_that_share_an_id_are_one_box(truth):
    results = [
        build_label_studio_result("a", "label", labels=["Heading"]),
        build_label_studio_result("b", "transcription", points=[[0, 0], [50, 10], [20, 20]], text=["գ"]),
        build_label_studio_result("a", "transcription", text=["ա", "բ"]),
        {"type": "relation", "from_id": "a", "to_id": "b"},
    ]
    (page,) = truth([build_label_studio_task(results)], "export.json")
    assert (page.name, page.size) == ("p1", files.SIZE)
    expected = [("a", ("Headline",), A, "ա\nբ"), ("b", (), (0, 0, 1000, 600), "գ")]
    assert [(box.id, box.labels, box.rect, box.text) for box in page.boxes] == expected


def test_rectangle_rotates_clockwise_about_its_top_left_corner_in_pixels(truth):
    (page,) = truth([build_label_studio_task([build_label_studio_result("a", "bbox", x=50, rotation=90)])])
    assert page.boxes[0].rect == pytest.approx((700, 300, 1000, 1300))


def test_the_ground_truth_or_newest_annotation_counts_and_unannotated_tasks_do_not(truth):
    def get_selected_text(*annotations):
        records = [
            {"result": [build_label_studio_result("a", "text", text=[str(n)])], **fields}
            for n, fields in enumerate(annotations)
        ]
        (page,) = truth(
            [
                {**build_label_studio_task([]), "annotations": records},
                {**build_label_studio_task([], "p2.png", 2), "annotations": []},
            ]
        )
        return page.boxes[0].text

    assert (
        get_selected_text({"updated_at": "2"}, {"updated_at": "1"}, {"updated_at": "3", "was_cancelled": True}) == "0"
    )
    assert get_selected_text({"updated_at": "2"}, {"updated_at": "1", "ground_truth": True}) == "1"


def test_json_min_pairs_texts_with_boxes_only_if_it_can(truth):
    def build_export(count, transcription):
        shapes = [
            {**build_label_studio_result("", "", y=10 * n)["value"], "original_width": 200, "original_height": 300}
            for n in range(count)
        ]
        return [{"ocr": "p1.png", "id": 1, "annotation_id": 1, "bbox": shapes, "transcription": transcription}]

    assert [box.text for box in truth(build_export(1, "ա"))[0].boxes] == ["ա"]
    assert [box.text for box in truth(build_export(2, ["ա", {"text": ["բ", "գ"]}]))[0].boxes] == ["ա", "բ\nգ"]
    with pytest.raises(Refused, match="2 boxes and 1 texts"):
        truth(build_export(2, "ա"))


@pytest.mark.parametrize(
    ("data", "marks"),
    [
        ({"pages": ["/a/p1.png", "/a/p2.png"]}, [{"item_index": 0}, {"item_index": 1}]),
        ({"left": "/a/p1.png", "right": "/a/p2.png"}, [{"to_name": "left"}, {"to_name": "right"}]),
    ],
)
def test_a_task_with_several_images_is_several_pages(truth, data, marks):
    results = [
        build_label_studio_result(text, "transcription", text=[text]) | mark
        for text, mark in zip("աբ", marks, strict=True)
    ]
    pages = truth([build_label_studio_task(results) | {"data": data}])
    assert [(page.name, [box.text for box in page.boxes]) for page in pages] == [("p1", ["ա"]), ("p2", ["բ"])]


@pytest.mark.parametrize("data", [{"pages": ["p1.png", "p2.png"]}, {"one": "p1.png", "two": "p2.png"}])
def test_boxes_that_may_be_on_either_image_are_rejected(truth, data):
    results = [
        build_label_studio_result(name, "transcription", text=["ա"]) | {"to_name": name} for name in ("left", "right")
    ]
    with pytest.raises(Refused, match="several images"):
        truth([build_label_studio_task(results) | {"data": data}])
