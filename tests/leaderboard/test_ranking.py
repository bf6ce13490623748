import csv
import io
from dataclasses import replace

import lxml.html
from hypothesis import given
from hypothesis import strategies as st

from acopbench.model.problems import Problem
from acopboard.ranking import build_rankings
from acopboard.spreadsheet import format_csv_lines
from acopboard.store.snapshot import StoreSnapshot
from acopboard.web import pages
from board_entries import REGION_CER, make_entry, make_result


def format_csv_stream(entry):
    return io.StringIO("\r\n".join(format_csv_lines(build_rankings([entry])[0][0])), newline="")


def get_ranks(standings):
    return [(standing.rank, standing.entry.details.name, standing.on_par_with) for standing in standings]


def test_equal_cers_share_a_rank_whatever_their_vrtf():
    results = {"c": make_result(0.3, vrtf=1), "b": make_result(0.1, vrtf=0.9), "a": make_result(0.1, vrtf=0.1)}
    (standings,) = build_rankings([make_entry(name, result) for name, result in results.items()])
    assert get_ranks(standings) == [(1, "a", None), (1, "b", 1), (3, "c", None)]


def test_each_variant_has_its_own_order():
    good, bad = make_result(0.1), make_result(0.3)
    mixed = replace(
        bad, scores={"region_cer": bad.scores["region_cer"] | {"all": make_result(0.01).get_score(REGION_CER)}}
    )
    entries = [make_entry("good", good), make_entry("mixed", mixed)]
    assert [build_rankings(entries, variant)[0][0].entry.details.name for variant in ("unfiltered", "all")] == [
        "good",
        "mixed",
    ]


def test_signatures_are_ranked_separately_and_the_last_scored_comes_first():
    old = [make_entry("old", make_result(0.1, "rules:1")), make_entry("older", make_result(0.5, "rules:1"))]
    current, earlier = build_rankings([*old, make_entry("new", make_result(0.3, "rules:2"))])
    assert (get_ranks(current), get_ranks(earlier)) == ([(1, "new", None)], [(1, "old", None), (2, "older", None)])


@given(st.lists(st.sampled_from([0.1, 0.105, 0.11, 0.12, 0.2]), min_size=2, max_size=6))
def test_on_par_with_is_a_plausible_rank_or_none_if_every_higher_entry_differs_significantly(cers):
    (standings,) = build_rankings(
        [make_entry(f"s{seed}", make_result(cer, seed=seed)) for seed, cer in enumerate(cers)]
    )
    for index, standing in enumerate(standings):
        assert standing.is_tested and standing.rank_range[0] <= standing.rank <= standing.rank_range[1]
        if standing.on_par_with:
            assert standing.on_par_with <= standing.rank_range[0] <= index
        else:
            assert all(
                higher.result.run_paired_test(standing.result, REGION_CER).is_significant
                for higher in standings[:index]
            )


@given(st.text('=+-@;," a\t\r\n＝', max_size=8), st.sampled_from(",;\t"))
def test_no_cell_of_the_csv_is_a_formula_however_it_is_split(text, delimiter):
    rows = csv.reader(
        format_csv_stream(make_entry(text, make_result(), authors=text, description=text)), delimiter=delimiter
    )
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for row in rows for cell in row)


def test_the_csv_keeps_ordinary_text_and_numbers():
    result = make_result()
    (row,) = csv.DictReader(format_csv_stream(make_entry("Նոր, a-b", result)))
    assert (row["name"], float(row["ocr_region_cer"])) == ("Նոր, a-b", result.get_score(REGION_CER).value)


def test_stored_text_is_never_markup_and_only_web_links_are_links():
    text = '"><img src=x>'
    entries = [
        make_entry(text, make_result(), authors=text, description=text, link="javascript:alert(1)"),
        make_entry("linked", make_result(0.2), link='https://example.org/"><img>'),
    ]
    page = render_static_page(*entries)
    assert not page.xpath("//img")
    assert page.xpath("//tbody//bdi/text()")[0] == text
    assert set(page.xpath("//tbody//a/@href")) == {'https://example.org/"><img>'}


def render_static_page(*entries):
    return lxml.html.fromstring(
        pages.render_static_board(["sample"], StoreSnapshot(entries={entry.id: entry for entry in entries}))
    )


def test_the_table_claims_only_the_tests_that_ran_and_says_how_much_was_scored():
    def render_table(page_count):
        results = [make_result(cer, page_count=page_count) for cer in (0.1, 0.1, 0.5)]
        (table, *_) = render_static_page(
            *(make_entry(f"s{index}", result) for index, result in enumerate(results))
        ).find_class("ranking")
        return table.xpath(".//tbody/tr/*[4]/text()"), " ".join(table.text_content().split())

    ranges, text = render_table(30)
    assert ranges == ["1–2", "1–2", "3"] and "300,000 characters in 30 pages" in text
    ranges, text = render_table(1)
    assert ranges == ["not tested"] * 3 and "No test was run" in text


def test_the_plot_has_one_labeled_row_per_system_with_its_dot_in_its_interval():
    entries = [make_entry(f"s{number}", make_result(0.1 + number / 1000)) for number in range(8)]
    rows = render_static_page(*entries).find_class("plot")[0].xpath("*[@data-id]")
    assert [row.findtext(".//bdi") for row in rows] == [entry.details.name for entry in entries]
    x_positions = [[float(value.rstrip("%")) for value in row.xpath(".//@x1 | .//@x2 | .//@cx")] for row in rows]
    assert x_positions == sorted(x_positions) and all(0 < low < dot < high <= 100 for low, high, dot in x_positions)


def test_messages_name_form_fields_instead_of_command_options():
    problem = Problem("wrong-scale", "too small.", "a--b.csv", parameters={"scale": "0.5"})
    text = pages.format_problems_for_visitors([problem, Problem("hub-denied", "Run hf auth login.")])
    assert "a--b.csv: too small. Set Scale to 0.5." in text and "hf auth" not in text


def test_server_paths_are_stripped_from_messages(tmp_path):
    assert (
        pages.strip_server_paths(f"{tmp_path}/a/p1.csv: bad, as is run/tmp/p2.csv")
        == "p1.csv: bad, as is run/tmp/p2.csv"
    )
