import shutil
import zipfile

import pytest

from acopbench.model.problems import Refused
from acopbench.truth import open_dataset
from builders import SAMPLE


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ACOPBENCH_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    "archive_roots", [(SAMPLE, "dataset"), (SAMPLE / "dataset", ".")], ids=["a directory", "its files"]
)
def test_a_zip_is_the_same_dataset_as_its_directory(tmp_path, archive_roots):
    path = shutil.make_archive(tmp_path / "book", "zip", *archive_roots)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/._dataset", "x")
    expected, zipped = open_dataset("sample"), open_dataset(path)
    assert (zipped.name, zipped.names, zipped.revision) == ("book", expected.names, expected.revision)
    assert zipped.pages[0].scan.compute_digest() == expected.pages[0].scan.compute_digest()
    next((tmp_path / "cache").rglob("rules.json")).unlink()
    assert open_dataset(path).names == expected.names


def test_a_zip_that_was_edited_is_extracted_again(tmp_path):
    for name in ("rules", "textbook"):
        with zipfile.ZipFile(tmp_path / "book.zip", "w") as archive:
            archive.write(SAMPLE / "dataset" / f"{name}.json", "page.json")
        assert open_dataset(tmp_path / "book.zip").names == (name,)


@pytest.mark.parametrize(
    ("name", "damage", "kind"),
    [
        ("../p.json", lambda data: data, "unsafe-archive"),
        ("p.json", lambda data: data[:-9], "bad-archive"),
        ("p.json", lambda data: data.replace(b"annotations", b"Annotations"), "bad-archive"),
    ],
)
def test_a_bad_zip_is_refused(tmp_path, name, damage, kind):
    path = tmp_path / "book.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, '{"annotations": []}')
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(Refused) as exc_info:
        open_dataset(path)
    assert exc_info.value.problems[0].kind == kind and not list(tmp_path.rglob("p.json"))
