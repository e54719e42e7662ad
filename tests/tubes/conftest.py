from types import SimpleNamespace

import pytest

import vqa_pipe
from tests.tubes import toys


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder, videos = tmp_path_factory.mktemp("toy"), toys.invent(36)
    splits = dict(zip(videos, ["train"] * 26 + ["val"] * 4 + ["test"] * 6, strict=True))
    return SimpleNamespace(
        folder=folder,
        videos=videos,
        store=toys.write_store(folder / "store", videos),
        table=toys.write_table(folder / "tubes.csv", videos, splits),
    )


@pytest.fixture(scope="session")
def run(toy):
    settings = toys.SMALL | {"context": "short", "min_steps": 60}
    vqa_pipe.train(
        toy.table, toy.folder / "run", toy.store, epochs=3, learning_rate=0.01, head_settings=settings
    )
    return toy.folder / "run"
