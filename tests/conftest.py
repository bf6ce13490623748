"""Restricts tests to loopback and temporary caches, and locates the real test pages."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

_TEMP_DIRECTORY = tempfile.mkdtemp(prefix="acopbench-tests-")
atexit.register(shutil.rmtree, _TEMP_DIRECTORY, ignore_errors=True)
os.environ.pop("HF_TOKEN", None)
os.environ.update(
    ACOPBENCH_CACHE=f"{_TEMP_DIRECTORY}/cache",
    HF_HOME=f"{_TEMP_DIRECTORY}/hf",
    HF_ENDPOINT="http://127.0.0.1:9",
    HF_EVALUATE_OFFLINE="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_XET="1",
    HF_HUB_ETAG_TIMEOUT="10",
    GRADIO_ANALYTICS_ENABLED="False",
)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The directory of real scans, truth and engine output, which cannot be redistributed."""
    directory = os.environ.get("ACOPBENCH_TEST_DATA")
    if not directory:
        pytest.skip("ACOPBENCH_TEST_DATA is not set")
    return Path(directory).resolve()
