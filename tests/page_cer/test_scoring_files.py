"""Page CER through `evaluate`, `validate` and `compare`."""

import json
import shutil

import pytest
from rapidfuzz.distance import Levenshtein

import acopbench
from acopbench import Refused
from acopbench.cli import main
from acopbench.model.options import Options
from acopbench.reporting.terminal import format_result
from acopbench.run.jobs import evaluate_submission
from acopbench.truth import open_dataset
from builders import COLUMNS, evaluate_pages, make_box, make_word, read_json, write_page, write_words

HEAD, LEFT, RIGHT = "Օրվա լուրեր", "Գետի վրա նոր կամուրջ է կառուցվել այս տարի", "Զբոսայգում հարյուր ծառ տնկեցին"
BOXES = [
    make_box("head", (0, 0, 1000, 90), HEAD, "Headline"),
    make_box("left", (0, 100, 480, 900), LEFT),
    make_box("right", (520, 100, 1000, 900), RIGHT),
]
PAGE_TEXT = f"{HEAD} {LEFT} {RIGHT}"
WORDS = [make_word(item["bbox"], row, item["transcription"]) for row, item in enumerate(BOXES)]


def write_files(directory, files):
    """A page for each file's stem, with the file as its prediction."""
    (directory / "predictions").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_page(directory, name.partition(".")[0], BOXES)
        if isinstance(content, str):
            (directory / "predictions" / name).write_text(content, encoding="utf-8")
        else:
            write_words(directory / "predictions" / name, content)
    return directory


def get_problem_kinds(directory, **options):
    result = acopbench.validate(directory / "truth", directory / "predictions", jobs=1, **options)
    return [problem.kind for problem in result.problems]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.txt", f"\ufeff{RIGHT}\r\n\r\n{HEAD}\r\n{LEFT.replace('կամուրջ', 'կա-' + chr(10) + 'մուրջ')}\r\n\f"),
        ("p.txt", f"```markdown\n# {HEAD}\n\n**{LEFT}**\n\n{RIGHT}\n```"),
        ("p.TXT", f"{PAGE_TEXT}\nDigitized by Gooqle\n"),
        ("p.md", f"<!-- image -->\n\n_{HEAD}_\n\n| {LEFT} | {RIGHT} |\n|---|---|"),
        ("p.mmd", f"![a](data:image/png;base64,{'A' * 2_100_000})\n\\section*{{{HEAD}}}\n{LEFT}\n{RIGHT}"),
        ("p.html", f"<!DOCTYPE html><title>Էջ</title><h1>{HEAD}</h1><p>{RIGHT}<p>{LEFT}"),
    ],
    ids=range(6),
)
def test_a_perfect_text_scores_zero_in_every_variant(tmp_path, name, text):
    summary = evaluate_pages(write_files(tmp_path, {name: text}))
    assert {totals["edits"] for totals in summary["page_cer_summary"]["variants"].values()} == {0}
    assert (summary["page_cer"], summary["ocr_region_cer"], summary["formats"]) == (0, None, {"text": 1})


def test_a_run_on_text_says_why_it_has_no_other_score(tmp_path, capsys):
    write_files(tmp_path, {"a.md": f"Ահա տեքստը: {LEFT} {RIGHT}", "b.md": ""})
    paths = {"--dataset": "truth", "--predictions": "predictions", "--output-dir": "out"}
    arguments = [part for option, name in paths.items() for part in (option, str(tmp_path / name))]
    assert main(["evaluate", *arguments, "--filter", "header", "--jobs", "1"]) == 0
    assert "Region CER and VRTF need boxes, and the predictions have none.\n" in capsys.readouterr().out
    assert [path.name for path in (tmp_path / "out").glob("*_report.json")] == ["page_cer_report.json"]
    summary, legend = map(read_json, (tmp_path / "out/summary.json", tmp_path / "out/page_overlays/unfiltered/b.json"))
    assert (summary["name"], summary["vrtf"], len(summary["intervals"]["page_cer"])) == ("predictions", None, 5)
    assert summary["pages"][1]["page_cer"]["custom"] == [len(LEFT) + len(RIGHT) + 1] * 2
    assert [region["cer"] for region in legend["regions"]] == [1, 1, 1]


def test_the_report_can_be_checked_with_any_edit_distance(tmp_path):
    summary = acopbench.evaluate_dataset("sample", COLUMNS, tmp_path, vrtf=False, overlays="none", jobs=1, name="Մեր")
    report = read_json(tmp_path / "page_cer_report.json")
    for page in report["pages"]:
        assert Levenshtein.distance(page["truth_text"], page["predicted_text"]) == page["edits"]
        assert page["edits"] == page["extra"] + sum(page["boxes"][box_id][0] for box_id in page["order"])
    edits, chars = (sum(page[field] for page in report["pages"]) for field in ("edits", "chars"))
    assert summary["page_cer"] == report["summary"]["page_cer"] == round(edits / chars, 6)
    assert summary["name"] == "Մեր"


def test_text_outside_the_boxes_is_free_only_in_region_cer(tmp_path):
    summary = evaluate_pages(write_files(tmp_path, {"p.csv": [*WORDS, make_word((0, 920, 900, 990), 9, "հորինված")]}))
    assert (summary["ocr_region_cer"], summary["page_cer_summary"]["extra"]) == (0, len(" հորինված"))


def test_page_xml_is_read_in_its_reading_order(tmp_path):
    region = '<TextRegion id="{}"><Coords points="0,0 9,9"/><TextEquiv><Unicode>{}</Unicode></TextEquiv></TextRegion>'
    order = '<RegionRefIndexed index="10" regionRef="a"/><RegionRefIndexed index="2" regionRef="c"/>'
    regions = "".join(map(region.format, "abc", ("երկու", "երեք", "մեկ"), strict=True))
    xml = f"<PcGts><Page><ReadingOrder><OrderedGroup>{order}</OrderedGroup></ReadingOrder>{regions}</Page></PcGts>"
    (tmp_path / "p.xml").write_text(xml, encoding="utf-8")
    assert acopbench.page_cer([tmp_path / "p.xml"], ["մեկ երկու երեք"])["page_cer"] == 0


def test_a_box_file_takes_precedence_over_a_text_file(tmp_path):
    summary = evaluate_pages(write_files(tmp_path, {"a.csv": WORDS, "a.txt": PAGE_TEXT, "b.txt": WORDS, "b.md": ""}))
    assert (summary["ocr_region_cer"], summary["page_cer"]) == (0, 0)


@pytest.mark.parametrize("files", [{"aa.csv": WORDS, "bb.txt": PAGE_TEXT}, {"aa.txt": PAGE_TEXT, "bb.csv": WORDS}])
def test_boxes_on_only_some_pages_are_refused_by_name(tmp_path, files):
    with pytest.raises(Refused, match=r"have boxes \((aa|bb)\) and some have none \((aa|bb)\)"):
        evaluate_pages(write_files(tmp_path, files))
    assert get_problem_kinds(tmp_path) == ["some-boxes"]


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("p.csv", PAGE_TEXT, "no-boxes"),
        ("p.json", '{"answer": "text"}', "unknown-format"),
        ("p.txt", '[{"bbox": [1, 2, 3, 4], "text": "cut', "bad-json"),
        ("p.txt", "x1,y1,x2,group_row,text\n1,2,3,0,a", "bad-header"),
        ("p.html", '<html><body><div class="ocr_page"><span class="ocr_line">cut', "bad-xml"),
    ],
)
def test_a_broken_file_with_boxes_is_read_as_text_only_on_request(tmp_path, name, text, kind):
    assert get_problem_kinds(write_files(tmp_path, {name: text})) == [kind]
    assert get_problem_kinds(tmp_path, format="text") == []


def test_a_broken_page_is_refused_or_on_request_scored_as_empty(tmp_path):
    write_files(tmp_path, {"a.json": '[{"bbox": [1, 2, 3, 4], "text": "cut', "b.csv": WORDS})
    with pytest.raises(Refused, match=r"a\.json.*--unreadable empty"):
        evaluate_pages(tmp_path)
    with pytest.warns(UserWarning, match=r"a\.json.*scored as empty"):
        summary = evaluate_pages(tmp_path, unreadable="empty")
    assert (summary["ocr_region_cer"], summary["page_cer"], summary["unreadable_predictions"]) == (0.5, 0.5, ["a"])
    assert "wrong-format" in get_problem_kinds(tmp_path, format="hocr", unreadable="empty")


def test_text_is_refused_where_boxes_are_needed(tmp_path):
    write_files(tmp_path, {"p.txt": PAGE_TEXT})
    with pytest.raises(Refused, match="Region CER needs boxes"):
        acopbench.region_cer([tmp_path / "predictions/p.txt"], [BOXES])
    shutil.copy(COLUMNS.parent.parent / "dataset/rules.jpg", tmp_path / "p.jpg")
    with pytest.raises(Refused, match="VRTF needs boxes"):
        acopbench.score_document(tmp_path / "p.jpg", tmp_path / "predictions", tmp_path / "out", jobs=1)


@pytest.mark.parametrize("prediction", [{"p.txt": f"{RIGHT} {LEFT}"}, {"p.csv": WORDS[:0:-1]}])
def test_truth_may_be_a_directory_of_text(tmp_path, prediction, capsys):
    shutil.rmtree(write_files(tmp_path, prediction) / "truth")
    (tmp_path / "truth").mkdir()
    (tmp_path / "truth/p.gt.txt").write_bytes(f"{HEAD}\r\n\r\n{LEFT}\r\n \r\n{RIGHT}\r\n".encode())
    (tmp_path / "truth/README.txt").write_text("No page.")
    summary = evaluate_pages(tmp_path, vrtf=True, overlays="all")
    assert (summary["page_count"], summary["page_cer_summary"]["missed"]) == (1, len(HEAD) + 1)
    assert summary["not_scored"] == "Region CER and VRTF need boxes, and the truth has none."
    assert main(["inspect", "--dataset", str(tmp_path / "truth"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["problems"] == []
    assert main(["pull", "--dataset", str(tmp_path / "truth"), "--output-dir", str(tmp_path / "pulled")]) == 0
    pulled_summary = acopbench.evaluate_dataset(
        tmp_path / "pulled", tmp_path / "predictions", tmp_path / "again", jobs=1
    )
    assert pulled_summary["page_cer_summary"] == summary["page_cer_summary"]


def test_compare_takes_page_cer_where_a_system_has_no_boxes_or_on_request(tmp_path):
    evaluate_pages(write_files(tmp_path / "boxes", {"a.csv": WORDS, "b.csv": WORDS}))
    evaluate_pages(
        write_files(tmp_path / "text", {"a.txt": f"{HEAD} {LEFT}", "b.txt": f"{PAGE_TEXT} և այստեղ էջը վերջանում է"})
    )
    boxes, text = tmp_path / "boxes/out", tmp_path / "text/out"
    for variant in "unfiltered", "all":
        result = acopbench.compare_results(text, boxes, variant)
        assert (result["metric"], result["cer_b"], len(result["pages"])) == ("page_cer", 0, 2)
        assert [(item["box_ids"], item["edit_difference"]) for item in result["regions"]] == [
            (["right"], len(RIGHT) + 1)
        ]
    metrics = [acopbench.compare_results(boxes, boxes, metric=metric)["metric"] for metric in (None, "page_cer")]
    assert metrics == ["region_cer", "page_cer"]
    with pytest.raises(Refused, match="no Region CER in A"):
        acopbench.compare_results(text, boxes, metric="region_cer")


def test_the_leaderboard_ranks_text(tmp_path, capsys):
    write_files(tmp_path, {"p.txt": PAGE_TEXT})
    paths = ["--dataset", tmp_path / "truth", "--predictions", tmp_path / "predictions", "--store", tmp_path / "store"]
    assert main(["submit", "--name", "text", *map(str, paths)]) == 0
    assert "Page CER 0.00%" in capsys.readouterr().out


def test_the_terminal_says_when_a_variant_keeps_little_text(tmp_path):
    boxes = [make_box("a", (0, 0, 500, 50), "a long line in Latin letters"), make_box("b", (0, 100, 50, 150), "7")]
    write_page(tmp_path, "p", boxes, [make_word((0, 100, 50, 150), 0, "7")])
    options = Options(without=("vrtf",), overlays="none", jobs=1, scale="pixels")
    outcome = evaluate_submission(open_dataset(tmp_path / "truth"), tmp_path / "predictions", tmp_path / "out", options)
    assert "Armenian only (1 of 30 characters)" in format_result(outcome.result, outcome.summary)
