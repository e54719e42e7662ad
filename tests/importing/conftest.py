import pytest


@pytest.fixture(scope="module")
def one_thread():
    """For training: these models are so small that more threads only wait for each other."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    """So that commands use the default store."""
    monkeypatch.chdir(tmp_path)
