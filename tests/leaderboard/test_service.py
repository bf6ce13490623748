import json
import zipfile
from dataclasses import replace

import lxml.html
import pytest

from acopbench.cli import main
from acopbench.model.problems import Refused
from acopboard import report_cache, rules
from acopboard import service as service_module
from acopboard.boards import Board
from acopboard.entry import SystemDetails
from acopboard.service import BoardService
from acopboard.store import open_store
from acopboard.web import comparison, pages
from board_entries import (
    COLUMNS,
    REGION_CER,
    USER1,
    add_entry,
    create_hub_pages,
    create_zip,
    make_result,
    scale_prediction_to_grid,
)
from polling import wait_until

SAMPLE_BOARD, HUB_BOARD = Board("sample", "sample"), Board("org/pages", "org/pages")


def submit_and_score(service: BoardService, predictions, tmp_path):
    (tmp_path / "p.zip").write_bytes(predictions)
    entry, checked = service.prepare_entry(
        USER1, "org/pages", SystemDetails(name="system"), str(tmp_path / "p.zip"), "", False
    )
    rules.accept_entry(service.store, USER1, entry, checked.predictions)
    service.queue.score_next_entry()
    return service.get_entry(entry.id)


@pytest.mark.slow
def test_after_a_new_commit_an_entry_is_shown_as_scored_until_it_is_rescored(hub, tmp_path):
    files, predictions = create_hub_pages(1)
    dataset = hub.add_repo("org/pages", files)
    service = BoardService(open_store(str(tmp_path / "store")), [HUB_BOARD])
    entry, first_revision = submit_and_score(service, predictions, tmp_path), dataset.head
    dataset.create_commit(create_hub_pages(2)[0])

    summary = json.loads(zipfile.ZipFile(service.request_reports(entry).result()).read("summary.json"))
    assert (summary["dataset"]["revision"], summary["ocr_region_cer"]) == (first_revision, 0)
    assert "նոր օր 1 0" in json.dumps(service.build_page_view(entry, "p1"), ensure_ascii=False)

    for page_count, exit_status in [(2, 1), (1, 0)]:  # the entry has no prediction for a second page
        dataset.create_commit(create_hub_pages(page_count)[0] | {"README.md": b"%d pages" % page_count})
        assert main(["rescore", "--store", str(tmp_path / "store")]) == exit_status
        ((standing,),) = service.get_rankings("org/pages")
        assert (standing.result.revision, standing.primary_score.value) == (
            first_revision if exit_status else dataset.head,
            0,
        )


@pytest.mark.slow
def test_a_gated_or_private_datasets_pages_are_shown_only_if_the_maintainer_asks(hub, tmp_path):
    files, predictions = create_hub_pages(1)
    dataset, store = hub.add_repo("org/pages", files), open_store(str(tmp_path / "store"))
    entry = submit_and_score(BoardService(store, [HUB_BOARD]), predictions, tmp_path)
    for dataset.gated, dataset.private, hub.outage in [(True, False, False), (False, True, False), (False, True, True)]:
        service = BoardService(store, [HUB_BOARD])
        for method, *arguments in [(service.request_reports,), (service.build_page_view, "p1")]:
            with pytest.raises(Refused, match="has not said" if hub.outage else "gated or private"):
                method(entry, *arguments)
    hub.outage = False
    assert BoardService(store, [HUB_BOARD], shows_restricted=True).build_page_view(entry, "p1")


@pytest.mark.slow
def test_a_mismatched_scale_is_rejected(tmp_path):
    service = BoardService(open_store(str(tmp_path / "store")), [SAMPLE_BOARD])
    (tmp_path / "pixels.zip").write_bytes(create_zip(COLUMNS))
    (tmp_path / "grid.zip").write_bytes(create_zip(rules=scale_prediction_to_grid("rules")))
    for file, scale, advice in [("pixels", "0.5", "pixels"), ("grid", "pixels", "1000")]:
        with pytest.raises(Refused) as error:
            service.validate_upload("sample", str(tmp_path / f"{file}.zip"), scale)
        assert f"Set Scale to {advice}." in pages.format_problems_for_visitors(error.value.problems)
    assert service.validate_upload("sample", str(tmp_path / "pixels.zip"), "pixels").warnings == []


@pytest.mark.slow
def test_predictions_for_another_board_name_that_board_even_if_it_is_empty(hub, tmp_path):
    files, predictions = create_hub_pages(2)
    hub.add_repo("org/pages", files)
    (tmp_path / "p.zip").write_bytes(predictions)
    with pytest.raises(Refused, match="they match 1 of the 2 pages of org/pages"):
        BoardService(open_store(str(tmp_path / "store")), [SAMPLE_BOARD, HUB_BOARD]).validate_upload(
            "sample", str(tmp_path / "p.zip"), None
        )


def test_an_entry_is_reported_gone_only_after_a_successful_refresh(hub, monkeypatch):
    monkeypatch.setattr(service_module, "MIN_REFRESH_INTERVAL_SECONDS", 0)
    repo = hub.add_repo("org/results")
    service = BoardService(open_store("org/results"), [SAMPLE_BOARD])
    hub.before_request = lambda *_: setattr(hub, "outage", bool(repo.files))
    entry_id = add_entry(service.store, "stored just before an outage")
    assert service.get_status(entry_id).state == "unknown"
    hub.before_request, hub.outage = None, False
    other_id = add_entry(open_store("org/results"), "stored by another program")
    assert [service.get_status(queried_id).state for queried_id in (entry_id, other_id, "absent")] == [
        "queued",
        "queued",
        "gone",
    ]


def test_compare_follows_the_variant_and_opens_on_the_largest_difference(tmp_path):
    good, bad, best = make_result(0.1), make_result(0.3), make_result(0.01)
    mixed = replace(bad, scores={"region_cer": bad.scores["region_cer"] | {"all": best.get_score(REGION_CER)}})
    for page in mixed.pages:
        page.statistics["region_cer"].edits["all"] = 100
    service = BoardService(open_store(str(tmp_path)), [SAMPLE_BOARD])
    for name, result in ("good", good), ("mixed", mixed):
        add_entry(service.store, name, result)
    for variant, verdict in ("unfiltered", "good is significantly better"), ("all", "mixed is significantly better"):
        view = {"board": "sample", "metric": "", "variant": variant, "a": "MIXED", "b": "good"}
        pane = lxml.html.fromstring(comparison.render_comparison(service, view))
        assert verdict in pane.find_class("verdict")[0].text_content()
        sorted_pages = sorted(good.pages, key=lambda page: -page.statistics["region_cer"].edits[variant])
        assert pane.get_element_by_id("choose-page").value_options == [page.page_name for page in sorted_pages]
        assert pane.get_element_by_id("choose-page").value == sorted_pages[0].page_name


def test_the_report_cache_generates_once_retries_failures_and_evicts(monkeypatch):
    monkeypatch.setattr(report_cache, "MAX_CACHE_BYTES", 1)
    cache = report_cache.ReportCache()
    assert cache.get_or_generate("a", lambda path: 1 / 0).exception() and cache.get_or_generate("a", None).exception()
    paths = [cache.get_or_generate(key, lambda path: path.write_text("zip")).result() for key in "ab"]
    assert [path.exists() for path in paths] == [False, True]
    assert cache.get_or_generate("b", None).result() == paths[1]


def test_reports_are_not_generated_under_a_different_signature(tmp_path):
    service = BoardService(open_store(str(tmp_path)), [SAMPLE_BOARD])
    entry = service.get_entry(add_entry(service.store, "system", make_result(), predictions=create_zip(COLUMNS)))
    with pytest.raises(Refused, match="Ask a maintainer to rescore"):
        service.build_page_view(entry, "rules")


@pytest.mark.slow
def test_the_board_survives_an_outage_and_then_loads_new_entries(hub, monkeypatch):
    monkeypatch.setattr(service_module, "POLL_SECONDS", 0)
    monkeypatch.setattr(service_module, "MIN_REFRESH_INTERVAL_SECONDS", 0)
    hub.add_repo("org/results")
    service = BoardService(open_store("org/results"), [SAMPLE_BOARD])
    add_entry(open_store("org/results"), "first", make_result())
    service.start_threads()
    try:
        wait_until(lambda: service.get_rankings("sample"))
        hub.outage = True
        wait_until(lambda: not service.store.is_current)
        assert len(service.get_rankings("sample")[0]) == 1
        hub.outage = False
        add_entry(open_store("org/results"), "second", make_result())
        wait_until(lambda: len(service.get_rankings("sample")[0]) == 2)
    finally:
        service.stop.set()


def test_an_upload_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "p.zip").open("wb") as file:
        file.truncate(service_module.MAX_UPLOAD_BYTES + 1)
    with pytest.raises(Refused, match="over 200 MB"):
        BoardService(open_store(str(tmp_path)), [SAMPLE_BOARD]).validate_upload("sample", file.name, None)
