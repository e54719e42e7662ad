import shutil

import pytest

import vqa_pipe
from tests.api.stores import write_store


@pytest.fixture(scope="session")
def location(tmp_path_factory):
    return write_store(tmp_path_factory.mktemp("api") / "features.zarr")


@pytest.fixture
def store(location):
    return vqa_pipe.open_store(location)


@pytest.fixture
def copied(location, tmp_path):
    """A store that the test may change."""
    return shutil.copytree(location, tmp_path / "features.zarr")
