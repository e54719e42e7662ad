import pytest

from tests.heads.synthetic import fit, naming_task

ALL_KINDS = ("frames", "regions", "motion")


@pytest.fixture(autouse=True, scope="package")
def one_thread():
    """These models are so small that more threads only wait for each other."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    """A run on every stream, with its questions and videos. Copy the folder before changing it."""
    questions, videos = naming_task(kinds=ALL_KINDS)
    folder = tmp_path_factory.mktemp("trained") / "run"
    fit(questions, videos, folder)
    return folder, questions, videos
