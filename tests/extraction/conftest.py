import pytest

from tests.running import write_corpus


@pytest.fixture
def videos(tmp_path):
    return write_corpus(tmp_path / "videos", 3)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "features.zarr"
