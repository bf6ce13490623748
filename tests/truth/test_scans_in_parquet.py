import pickle
import shutil
import subprocess
import sys

import pytest

import acopbench
from acopbench.images.scans import BytesScan
from acopbench.model.problems import Refused
from acopbench.system import cache
from acopbench.truth import open_dataset, shard_scans
from builders import read_directory_contents
from dataset_factories import attach_scan, create_page_jsons, encode_image, encode_parquet, write_files

IMAGES = [encode_image((40 + seed, 30), seed) for seed in range(6)]
ROWS = [attach_scan(page, data) for page, data in zip(create_page_jsons(6), IMAGES, strict=True)]


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.setenv("ACOPBENCH_CACHE", str(tmp_path / "cache"))
    write_files(
        tmp_path / "d", {"a.parquet": encode_parquet(ROWS[:3]), "b.parquet": encode_parquet(ROWS[3:], row_group_size=2)}
    )
    return [pickle.loads(pickle.dumps(page.scan)) for page in open_dataset(tmp_path / "d").pages]


@pytest.fixture
def unpacked(monkeypatch):
    """The name of each shard, each time that its images are read."""
    names, images = [], shard_scans._iterate_images
    monkeypatch.setattr(
        shard_scans, "_iterate_images", lambda shard, *arguments: names.append(shard.name) or images(shard, *arguments)
    )
    return names


def test_each_shard_is_unpacked_once(scans, unpacked):
    for _ in range(2):
        assert [scan.read_bytes() for scan in scans[::-1]] == IMAGES[::-1]
    assert unpacked == ["b.parquet", "a.parquet"]


def test_digest_and_size_read_no_image_on_a_later_run(scans, unpacked, tmp_path):
    expected = [(BytesScan(data, "").compute_digest(), (40 + seed, 30)) for seed, data in enumerate(IMAGES)]
    for _ in range(2):
        assert [(scan.compute_digest(), scan.read_size()) for scan in scans] == expected
        shutil.rmtree(tmp_path / "cache/entries/scan", ignore_errors=True)
    assert len(unpacked) == 2


@pytest.mark.parametrize("corruption", ["deleted", "damaged"])
def test_a_corrupted_cache_is_refilled_once(scans, unpacked, tmp_path, corruption):
    assert [scan.read_bytes() for scan in scans] == IMAGES
    for path in (tmp_path / "cache").rglob("*.zst"):
        path.unlink() if corruption == "deleted" else path.write_bytes(path.read_bytes()[:-3])
    assert [scan.read_bytes() for scan in scans] == IMAGES
    assert len(unpacked) == 4


def run_evaluation(tmp_path, dataset="d", **options):
    write_files(tmp_path / "p", {f"{row['page_id']}.csv": b"x1,y1,x2,y2,text\n" for row in ROWS})
    acopbench.evaluate_dataset(tmp_path / dataset, tmp_path / "p", tmp_path / "out", **options)
    return read_directory_contents(tmp_path / "out")


@pytest.fixture
def pages(scans, tmp_path):
    """Scans of the size that their truth states, in shards of four pages and of two."""
    rows = [attach_scan(page, seed=seed) for seed, page in enumerate(create_page_jsons(6, size=(600, 800)))]
    write_files(
        tmp_path / "d", {"a.parquet": encode_parquet(rows[:4], row_group_size=3), "b.parquet": encode_parquet(rows[4:])}
    )
    return rows


@pytest.mark.parametrize("options", [{}, {"overlays": "none"}, {"vrtf": False}, {"raw_scans": True}])
def test_a_run_reads_each_shard_once_and_copies_no_image(pages, unpacked, tmp_path, options):
    first = run_evaluation(tmp_path, jobs=1, **options)
    assert unpacked == ["b.parquet", "a.parquet"]
    assert run_evaluation(tmp_path, jobs=1, **options) == first
    assert len(unpacked) == 2
    assert not (tmp_path / "cache/entries/scan").exists()


def test_scans_are_streamed_again_for_uncached_overlays(pages, unpacked, tmp_path):
    run_evaluation(tmp_path, jobs=1, overlays="none")
    run_evaluation(tmp_path, jobs=1)
    assert len(unpacked) == 4
    assert not (tmp_path / "cache/entries/scan").exists()


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("unpacked_first", [[], [0], [0, 5]])
def test_streamed_and_unpacked_scans_give_one_result(pages, tmp_path, jobs, unpacked_first):
    expected = run_evaluation(tmp_path, jobs=1)
    shutil.rmtree(tmp_path / "cache")
    for index in unpacked_first:
        open_dataset(tmp_path / "d").pages[index].scan.read_bytes()
    assert run_evaluation(tmp_path, jobs=jobs) == expected


def test_each_page_gets_its_own_scan_in_any_order_of_the_rows(pages, tmp_path):
    def render_images(dataset):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        return {name: data for name, data in run_evaluation(tmp_path, dataset, jobs=1).items() if name.endswith(".jpg")}

    write_files(
        tmp_path / "mixed", {"a.parquet": encode_parquet(pages[::-2]), "b.parquet": encode_parquet(pages[-2::-2])}
    )
    assert render_images("mixed") == (expected := render_images("d"))
    assert len(set(expected.values())) == len(pages)


@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4, 5], [2], [1, 4], [3, 5, 0, 2]])
def test_streaming_gives_each_row_its_own_image(scans, rows):
    actual = list(shard_scans.stream_scans(scans[row] for row in rows))
    assert [scan.read_bytes() for scan in actual] == [IMAGES[row] for row in rows]
    assert [scan.compute_digest() for scan in actual] == [BytesScan(IMAGES[row], "").compute_digest() for row in rows]


def test_a_run_names_every_row_with_no_image_or_a_damaged_one(pages, tmp_path):
    rows = [pages[0] | {"image": None}, pages[1], attach_scan(pages[2], b"not an image"), *pages[3:]]
    write_files(tmp_path / "invalid", {"a.parquet": encode_parquet(rows)})
    for _ in range(2):
        with pytest.raises(Refused) as exc_info:
            run_evaluation(tmp_path, "invalid", jobs=1)
        actual = [(problem.kind, problem.file) for problem in exc_info.value.problems]
        assert actual == [("unreadable-scan", f"a.parquet, row {row}") for row in (1, 3)]


def raise_disk_full(*_, **__):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("failure", ["the cache path is a file", "the disk is full"])
def test_an_unwritable_cache_gives_one_message(scans, tmp_path, monkeypatch, failure):
    if failure == "the disk is full":
        monkeypatch.setattr(cache, "write_atomically", raise_disk_full)
    else:
        shutil.rmtree(tmp_path / "cache")
        (tmp_path / "cache").touch()
    with pytest.raises(Refused, match="ACOPBENCH_CACHE") as exc_info:
        run_evaluation(tmp_path, jobs=1)
    assert str(exc_info.value).count("ACOPBENCH_CACHE") == 1


def test_a_rewritten_file_never_gives_the_old_scans(scans, tmp_path):
    scans[0].read_bytes()
    write_files(tmp_path / "d", {"a.parquet": encode_parquet(ROWS[2::-1]), "b.parquet": encode_parquet(ROWS[:2:-1])})
    assert open_dataset(tmp_path / "d").pages[0].scan.read_bytes() == IMAGES[2]
    with pytest.raises(Refused, match="has changed"):
        scans[3].read_bytes()


def test_rows_with_no_image_and_plain_binary_columns(open_rows):
    for image in (ROWS[1]["image"], IMAGES[1]):
        pages = open_rows([ROWS[0] | {"image": None}, ROWS[1] | {"image": image}]).pages
        assert pages[1].scan.read_bytes() == IMAGES[1]
        with pytest.raises(Refused, match=r"row 1: .*no image"):
            pages[0].scan.read_size()


def test_processes_that_share_a_cache_unpack_a_shard_once_between_them(scans):
    script = """if True:
        import pickle, sys
        from acopbench.truth import shard_scans
        images = shard_scans._iterate_images
        shard_scans._iterate_images = lambda *arguments: print("unpacking") or images(*arguments)
        print(*(len(scan.read_bytes()) for scan in pickle.loads(bytes.fromhex(sys.argv[1]))))
    """
    command = [sys.executable, "-c", script, pickle.dumps(scans).hex()]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    outputs = [worker.communicate()[0] for worker in workers]
    assert all(output.split()[-6:] == [str(len(data)) for data in IMAGES] for output in outputs)
    assert "".join(outputs).count("unpacking") == 2
