import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acopbench.model.problems import Refused
from acopbench.truth import DatasetOptions, open_dataset
from acopbench.truth.columns import DatasetRow
from acopbench.truth.rows import parse_references, read_table
from dataset_factories import (
    CONVENTIONS,
    SHAPES,
    attach_scan,
    convert_row,
    create_page_json,
    create_page_jsons,
    get_actual_boxes,
    get_expected_boxes,
    load_real_rows,
    omit_keys,
)

SIZE_COLUMNS = ("image_width", "image_height")


def create_row(*bboxes, size=(3000, 4000), name="p"):
    boxes = [{"id": str(n), "label": "Text", "bbox": list(b), "transcription": "ա"} for n, b in enumerate(bboxes)]
    return {"page_id": name, "image_width": size[0], "image_height": size[1], "annotations": boxes}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_every_shape_and_convention_gives_the_same_boxes(open_rows, shape, convention):
    dataset = open_rows([convert_row(page, shape, *convention) for page in create_page_jsons()])
    assert get_actual_boxes(dataset.pages) == get_expected_boxes(create_page_jsons())
    assert (dataset.read_info["box_format"], dataset.read_info["box_units"]) == convention


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.slow
def test_real_pages_keep_their_hash_in_every_convention(open_rows, real_data, convention):
    rows = [omit_keys(row, "image") for row in load_real_rows(real_data / "nzz/dataset")]
    revisions = {open_rows([convert_row(row, shape, *convention) for row in rows]).revision for shape in SHAPES}
    assert revisions == {open_dataset(real_data / "nzz/dataset").revision}


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.slow
def test_scans_give_the_size_only_where_the_boxes_need_it(open_rows, convention):
    dataset = open_rows(
        [
            omit_keys(attach_scan(convert_row(page, "structs", *convention)), *SIZE_COLUMNS)
            for page in create_page_jsons()
        ]
    )
    assert get_actual_boxes(dataset.pages) == get_expected_boxes(create_page_jsons())
    assert dataset.pages[0].size == (None if convention[1] == "pixels" else (3200, 4600))


@settings(max_examples=300)
@given(
    st.sampled_from(CONVENTIONS),
    st.tuples(st.integers(300, 9000), st.integers(300, 9000)),
    st.tuples(st.integers(1, 5), st.integers(1, 8), st.integers(1, 3)),
    st.booleans(),
)
@pytest.mark.slow
def test_a_convention_is_inferred_correctly_or_rejected(convention, size, counts, sized):
    pages = create_page_jsons(counts[2], size=size, columns=counts[0], rows=counts[1])
    rows = [omit_keys(convert_row(page, "structs", *convention), *(() if sized else SIZE_COLUMNS)) for page in pages]
    try:
        packed, _ = read_table(map(DatasetRow, rows), dict.fromkeys(rows[0], ""), DatasetOptions())
    except Refused as error:
        assert "--box-" in str(error)
        assert not (sized and min(size) > 2000 and counts[0] * counts[1] >= 10)
    else:
        assert get_actual_boxes(page.unpack_page() for page in packed) == get_expected_boxes(pages)


def test_two_formats_that_both_fit_are_refused_until_one_is_chosen(open_rows):
    rows = [create_row([100, 100, 2500, 3500])]
    with pytest.raises(Refused, match=r"--box-format corners --box-units pixels, or --box-format xywh"):
        open_rows(rows)
    assert open_rows(rows, box_format="xywh").pages[0].boxes[0].rect == (100, 100, 2600, 3600)


def test_the_grid_is_not_guessed_on_pages_of_about_its_size(open_rows):
    pages = create_page_jsons(size=(1100, 1300))
    rows = [convert_row(page, units="0-1000") for page in pages]
    with pytest.raises(Refused, match=r"--box-units pixels, or .* --box-units 0-1000"):
        open_rows(rows)
    assert get_actual_boxes(open_rows(rows, box_units="0-1000").pages) == get_expected_boxes(pages)


@pytest.mark.parametrize("size", [(800, 600), (500, 300)])
@pytest.mark.parametrize("units", ["pixels", "0-1000"])
def test_boxes_that_fill_small_pages_show_their_units(open_rows, size, units):
    pages = create_page_jsons(1, size=size, columns=2, rows=2)
    rows = [convert_row(page, units=units) for page in pages]
    assert get_actual_boxes(open_rows(rows).pages) == get_expected_boxes(pages)


def test_references_that_spread_as_pixels_are_pixels_though_the_grid_fits_too():
    row = create_row([50, 50, 950, 300], [50, 400, 950, 900], size=(1000, 1400))
    assert get_actual_boxes(parse_references([row])) == get_expected_boxes([row])


@pytest.mark.parametrize("first", [0, 1])
def test_four_points_in_eight_fields_are_a_polygon(first):
    names = [f"{axis}{first + point}" for point in range(4) for axis in "xy"]
    box = dict(zip(names, (100, 200, 900, 210, 890, 300, 90, 290), strict=True), text="ա")
    assert parse_references([[box]])[0].boxes[0].rect == (90, 200, 900, 300)


def test_equivalent_conventions_are_not_ambiguous(open_rows):
    pages = create_page_jsons(size=(1000, 1000))
    assert get_actual_boxes(open_rows(pages).pages) == get_expected_boxes(pages)


@pytest.mark.parametrize(
    "row",
    [
        create_row([500, 500, 900, 700]),
        create_row([0, 0, 400, 200], [1020, 0, 1420, 200]),
        {**create_page_json("p"), "image_width": 1600, "image_height": 2300},
        {**create_page_json("p"), "image_width": 12800, "image_height": 18400},
        omit_keys(convert_row(create_page_json("p"), units="percent"), *SIZE_COLUMNS),
    ],
    ids=["in a corner", "only xywh spreads", "scan reduced", "scan enlarged", "no size at all"],
)
def test_boxes_that_show_no_convention_are_refused(open_rows, row):
    with pytest.raises(Refused, match="--box-units"):
        open_rows([row])


@pytest.mark.parametrize("convention", [("corners", "percent"), ("xywh", "pixels")])
def test_one_page_in_another_convention_is_named(open_rows, convention):
    with pytest.raises(Refused, match="page odd"):
        open_rows([*create_page_jsons(60), convert_row(create_page_json("odd"), "structs", *convention)])


def test_a_table_tolerates_an_inverted_box_and_an_off_page_box(open_rows):
    pages = create_page_jsons(10)
    pages[0]["annotations"][0]["bbox"] = [900, 800, 200, 300]
    pages[1]["annotations"][0]["bbox"] = [3000, 4000, 3900, 5000]
    dataset = open_rows(pages)
    assert dataset.pages[0].boxes[0].rect == (200, 300, 900, 800)
    assert dataset.read_info["inverted_boxes"] == 1


def test_rotation_is_clockwise_about_the_top_left_corner_in_pixels(open_rows):
    page = create_page_json("p", size=(2000, 4000))
    page["annotations"][0]["bbox"] = [1000, 1000, 1400, 1100]
    row = convert_row(page, "structs", "xywh", "percent")
    for box in row["annotations"]:
        box["rotation"] = 90.0 if box["id"] == "b0" else None
    assert open_rows([row]).pages[0].boxes[0].rect == (900, 1000, 1000, 1400)
    assert open_rows([row], rotation_field="none").pages[0].boxes[0].rect == (1000, 1000, 1400, 1100)
