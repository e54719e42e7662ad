import pytest

from tests.extractors.conftest import offline  # noqa: F401
from tests.media import write_video


@pytest.fixture(scope="package")
def scenes(tmp_path_factory):
    """A folder of videos of two scenes, and a row of video, question, answer and split for each."""
    folder, rows = tmp_path_factory.mktemp("scenes"), []
    for seed, answer in enumerate(["hall", "garden"], 1):
        for number, split in enumerate(["train"] * 3 + ["val", "test"]):
            write_video(
                folder / f"{answer}/{number}.mp4", seconds=1, fps=8, seed=seed, first_number=9 * number
            )
            rows.append([f"{answer}/{number}", "where is this?", answer, split])
    return folder, rows
