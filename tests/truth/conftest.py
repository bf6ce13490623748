import pytest

from acopbench.truth import DatasetOptions, open_dataset
from dataset_factories import encode_parquet


@pytest.fixture
def open_rows(tmp_path):
    """Opens the rows as a parquet file."""

    def open_rows(rows, **options):
        (tmp_path / "pages.parquet").write_bytes(encode_parquet(rows))
        return open_dataset(tmp_path / "pages.parquet", DatasetOptions(**options))

    return open_rows
