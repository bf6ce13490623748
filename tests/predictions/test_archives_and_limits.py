import io
import struct
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine_files as files
from acopbench.model import limits
from acopbench.predictions import open_submission, read_prediction
from acopbench.predictions.archive import write_archive
from engine_files import HEADER, PAGE, get_only_error

CSV = files.as_csv()


def make_zip(*members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def patch_directory_field(data, offset, layout, value):
    """The zip with one field of its last directory entry changed."""
    data = bytearray(data)
    struct.pack_into(layout, data, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(data)


def get_problem_kinds(directory, data, name="run.zip", page="p1"):
    (directory / name).write_bytes(data)
    submission = open_submission(directory / name, [page])
    file_problems = [problem for file in submission.files.values() for problem in read_prediction(file, PAGE).problems]
    assert all(file.compute_digest() for file in submission.files.values())
    return [problem.kind for problem in submission.problems + file_problems]


VALID_ZIP = make_zip(("p1.csv", CSV))


@pytest.mark.parametrize("name", ["../p2.csv", "/tmp/p2.csv", "a/../../p2.csv", "..\\p2.csv", "C:\\p2.csv"])
def test_a_member_path_outside_the_archive_root_is_rejected(tmp_path, name):
    assert get_problem_kinds(tmp_path, make_zip(("p1.csv", CSV), (name, CSV))) == ["unsafe-archive"]


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        pytest.param(patch_directory_field(VALID_ZIP, 38, "<I", 0o120777 << 16), "unsafe-archive", id="link"),
        pytest.param(patch_directory_field(VALID_ZIP, 8, "<H", 1), "unsafe-archive", id="encrypted"),
        pytest.param(make_zip(("p1.csv", CSV), method=zipfile.ZIP_BZIP2), "unsafe-archive", id="bzip2"),
        pytest.param(patch_directory_field(VALID_ZIP, 24, "<I", 2**30 + 1), "archive-too-large", id="over 1 GB"),
        pytest.param(patch_directory_field(VALID_ZIP, 24, "<I", 2**26 + 1), "file-too-large", id="over 64 MB"),
        pytest.param(patch_directory_field(VALID_ZIP, 24, "<I", len(HEADER)), "bad-archive", id="larger than it says"),
        pytest.param(patch_directory_field(VALID_ZIP, 16, "<I", 0), "bad-archive", id="checksum"),
        pytest.param(VALID_ZIP[:-30], "bad-archive", id="cut off"),
    ],
)
def test_invalid_zips_are_rejected(tmp_path, data, kind):
    assert get_problem_kinds(tmp_path, data) == [kind]


@pytest.mark.slow
def test_too_many_files(tmp_path):
    members = ((f"{n}.csv", "") for n in range(limits.ARCHIVE_FILES + 1))
    assert get_problem_kinds(tmp_path, make_zip(*members, method=zipfile.ZIP_STORED)) == ["archive-too-large"]


def test_utf8_names_that_the_zip_does_not_flag(tmp_path):
    assert get_problem_kinds(tmp_path, patch_directory_field(make_zip(("էջ.csv", CSV)), 8, "<H", 0), page="էջ") == []


@given(st.integers(0, len(VALID_ZIP) - 1), st.binary(min_size=1, max_size=4))
def test_a_corrupt_zip_gives_the_original_bytes_or_an_error(tmp_path_factory, start, noise):
    directory = tmp_path_factory.getbasetemp()
    if not get_problem_kinds(directory, VALID_ZIP[:start] + noise + VALID_ZIP[start + len(noise) :]):
        submission = open_submission(directory / "run.zip", ["p1"])
        assert submission.files["p1"].read_bytes() == CSV.encode()


def test_the_written_archive_is_identical_for_a_directory_and_a_zip(tmp_path):
    (tmp_path / "a.zip").write_bytes(make_zip(("p2.csv", HEADER), ("notes.md", ""), ("p1.csv", CSV)))
    zipfile.ZipFile(tmp_path / "a.zip").extractall(tmp_path / "a")
    from_directory, from_zip = (
        open_submission(tmp_path / "a", ["p1", "p2"]),
        open_submission(tmp_path / "a.zip", ["p2", "p1"]),
    )
    write_archive(from_directory, tmp_path / "one.zip")
    write_archive(from_zip, tmp_path / "two.zip")
    assert (tmp_path / "one.zip").read_bytes() == (tmp_path / "two.zip").read_bytes()
    assert from_directory.files["p1"].compute_digest() == from_zip.files["p1"].compute_digest()
    packed = zipfile.ZipFile(tmp_path / "one.zip")
    assert packed.namelist() == ["p1.csv", "p2.csv"] and packed.read("p1.csv") == CSV.encode()


def test_a_file_over_the_limit_is_not_read(tmp_path):
    with (tmp_path / "p1.csv").open("wb") as stream:
        stream.truncate(limits.PREDICTION_FILE_BYTES + 1)
    submission = open_submission(tmp_path, ["p1"])
    assert [problem.kind for problem in submission.problems] == ["file-too-large"]


def test_a_file_with_too_many_pages():
    assert "20,000 pages" in get_only_error(files.build_alto("", pages=20_001)).message


@pytest.mark.slow
def test_words_up_to_the_limit():
    content = HEADER + "1,1,9,9,0,a\n" * limits.PAGE_WORDS
    assert len(files.parse_prediction(content).prediction.words.texts) == limits.PAGE_WORDS
    assert "200,000 words" in get_only_error(content + "1,1,9,9,0,a\n").message


@pytest.mark.parametrize("write", files.WORD_FORMATS + files.BLOCK_FORMATS)
@pytest.mark.parametrize(
    ("limit", "kind"), [("PAGE_WORDS", "too-many-words"), ("PAGE_CHARACTERS", "too-many-characters")]
)
def test_every_format_has_the_limits(write, limit, kind, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    assert get_only_error(write()).kind == kind


@pytest.mark.parametrize(
    ("start", "part"), [("<alto>", "<a/>"), ("<html>", "<a>"), ("[", "[],"), (HEADER, ",,,")], ids=lambda _: ""
)
def test_a_file_that_would_fill_the_memory_is_not_parsed(start, part):
    assert get_only_error(start + part * 2_800_000).kind == "too-many-parts"
