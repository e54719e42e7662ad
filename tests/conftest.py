import os
from pathlib import Path

import pytest

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the command line does, but before torch loads


def pytest_collection_modifyitems(items):
    """The slowest folders go first, so that no worker is left alone with them at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("extraction", "extractors"))


@pytest.fixture(scope="session")
def data():
    """The folder of real media, which is not ours to ship."""
    if "VQA_PIPE_DATA" not in os.environ:
        pytest.skip("VQA_PIPE_DATA does not name a folder of real media")
    return Path(os.environ["VQA_PIPE_DATA"])
