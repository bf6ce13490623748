"""Output directories for the browser tests of report.html."""

import pytest

from acopbench.model.options import Options
from acopbench.run.jobs import evaluate_submission
from acopbench.truth import open_dataset
from small_runs import SAMPLE_PREDICTIONS


@pytest.fixture(scope="session")
def sample_results(tmp_path_factory):
    """A function that returns the output directory of one of the sample's two systems, scored once."""
    directory = tmp_path_factory.mktemp("sample")

    def get_output_directory(system):
        if not (directory / system).exists():
            evaluate_submission(
                open_dataset("sample"), SAMPLE_PREDICTIONS / system, directory / system, Options(jobs=1, name=system)
            )
        return directory / system

    return get_output_directory


@pytest.fixture
def columns(sample_results):
    return sample_results("tesseract-columns")


@pytest.fixture
def no_columns(sample_results):
    return sample_results("tesseract-no-columns")


@pytest.fixture(scope="session")
def nzz(real_data, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("nzz")
    evaluate_submission(
        open_dataset(real_data / "nzz/dataset"), real_data / "nzz/tesseract", output_directory, Options(jobs=1)
    )
    return output_directory


@pytest.fixture
def open_report(tab):
    """Opens a report from disk, and fails the test if a script throws, a dialog opens or a network request is made."""
    tab.on("dialog", lambda dialog: (tab.errors.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or tab.errors.append(request.url))

    def open_report(output_directory, fragment=""):
        tab.goto("about:blank")
        tab.goto((output_directory / "report.html").as_uri() + fragment)
        tab.locator("main:visible").wait_for()

    yield open_report
    assert tab.errors == []
