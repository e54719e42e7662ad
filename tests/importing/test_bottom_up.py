import os
from pathlib import Path

import numpy as np
import pytest

import vqa_pipe
from tests.importing.releases import picture, tsv_line, write_npz, write_tsv
from tests.running import cli

ORIGINAL = ["image_w", "image_h", "num_boxes", "boxes", "features"]


@pytest.fixture
def names(tmp_path):
    (tmp_path / "objects.txt").write_text("drawer\nfaucet,tap\n")
    (tmp_path / "attributes.txt").write_text("open\nsilver\n")
    return {"class_names": "objects.txt", "attribute_names": "attributes.txt"}


@pytest.fixture(params=["tsv", "npz"])
def write(request, tmp_path):
    def write(pictures):
        if request.param == "tsv":
            return write_tsv(tmp_path / "features.tsv", pictures)
        for image_id, fields in pictures.items():
            write_npz(tmp_path / "npz" / f"{image_id}.npz", fields)
        return tmp_path / "npz"

    return write


def test_still_images_with_labels_and_attributes(write, names):
    assert vqa_pipe.import_features(write({"007": picture(), "empty": picture(count=0)}), **names).done == 2
    store = vqa_pipe.open_store()
    (regions,) = store["007"].regions
    assert regions.labels == ["faucet", "drawer"] and regions.scores.tolist() == [0.75, 0.25]
    assert regions.boxes.tolist() == [[0.25, 0.25, 1, 1], [0, 0, 0.5, 0.5]]
    np.testing.assert_array_equal(regions.features, picture()["features"][::-1])
    stream = store["007"].stream("regions")
    assert [stream.recipe["attributes"][each] for each in stream.read("attributes")] == ["open", "silver"]
    assert store["empty"].regions[0].features.shape == (0, 8)
    assert vqa_pipe.segment().done == 2 and not vqa_pipe.verify().damaged


def test_numbered_frames_become_videos(write):
    source = write({"a_10": picture(10), "a_2": picture(2), "b/frame_1": picture()})
    vqa_pipe.import_features(source, image_fps=2, id_prefix="x/")
    store = vqa_pipe.open_store()
    assert list(store) == ["x/a", "x/b"]
    assert (store["x/a"].times.tolist(), store["x/a"].duration) == ([0, 0.5], 1)
    assert [frame.features.min() for frame in store["x/a"].regions] == [2, 10]


def test_a_rerun_writes_only_what_changed(write):
    vqa_pipe.import_features(write({"a": picture(), "b": picture()}))
    again = vqa_pipe.import_features(write({"a": picture(), "b": picture(5)}))
    assert (again.done, again.already_done) == (1, 1)
    assert vqa_pipe.open_store()["b"].regions[0].features.min() == 5


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (picture(width=4), "4-d, and the first are 8-d"),
        (picture(1e6), "not finite in float16"),
        (picture() | {"objects_id": np.array([0, 7])}, "include 7, but 2 names"),
        (picture() | {"image_w": 0}, "0 by 100 pixels"),
        (picture() | {"boxes": np.zeros((3, 3), np.float32)}, "its boxes"),
    ],
)
def test_a_bad_picture_fails_alone(write, names, bad, message):
    source = write({"a": picture(), "b": bad})
    result = vqa_pipe.import_features(source, **names)
    assert message in result.failed["b"] and source.name in result.failed["b"]
    assert vqa_pipe.status()["videos"] == {"done": 1, "failed": 1}
    vqa_pipe.import_features(write({"b": picture()}), **names)
    assert vqa_pipe.status()["videos"] == {"done": 2, "failed": 0}


@pytest.mark.parametrize("header", ["", "\ufeff" + "\t".join(["image_id", *ORIGINAL]) + "\r\n"])
def test_the_original_tsv_has_no_labels(names, header):
    Path("features.tsv.0").write_text(header + tsv_line("cat.jpg", picture(), ORIGINAL))
    assert "it has no objects_id" in cli("import", "features.tsv.0", "--class-names", "objects.txt").stderr
    vqa_pipe.import_features("features.tsv.0")
    (regions,) = vqa_pipe.open_store()["cat"].regions
    assert regions.labels == ["object"] * 2 and regions.boxes[0].tolist() == [0, 0, 0.5, 0.5]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "holds no features"),
        ("a,b\n", [], "line 1: expected 6 or 10 tab-separated columns"),
        (tsv_line("a", picture()) + tsv_line("a", picture(1)), [], "different features"),
        (tsv_line("a", picture()), ["--image-fps", 4], "must end in a frame number"),
        (tsv_line("a1", picture()) + tsv_line("a01", picture()), ["--image-fps", 4], "same frame number"),
    ],
)
def test_a_bad_tsv_is_named(text, options, message):
    Path("bad.tsv").write_text(text)
    result = cli("import", "bad.tsv", *options)
    assert result.exit_code and "bad.tsv" in result.stderr and message in result.stderr


def test_a_pickle_runs_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    write_npz(tmp_path / "npz/a.npz", picture())
    write_npz(tmp_path / "npz/b.npz", picture(), extra=MakesAFolder())
    (tmp_path / "npz/c.npz").write_text("not an archive")
    failed = vqa_pipe.import_features("npz").failed
    assert "mkdir" in failed["b"] and "not a sound NPZ file" in failed["c"]
    assert not (tmp_path / "ran").exists()


def test_recipes_never_mix(write, names):
    source = write({"a": picture()})
    vqa_pipe.import_features(source)
    result = cli("import", source, "--class-names", "objects.txt")
    assert result.exit_code == 2 and "another recipe" in result.stderr
    vqa_pipe.import_features(source, regions_as="named", **names)
    assert vqa_pipe.open_store()["a"].regions[0].labels[0] == "object"
    assert vqa_pipe.open_store(regions="named")["a"].regions[0].labels[0] == "faucet"


def test_other_features_under_a_known_id_are_refused(tmp_path):
    vqa_pipe.import_features(write_tsv(tmp_path / "one.tsv", {"a": picture()}))
    assert vqa_pipe.import_features(write_tsv(tmp_path / "moved.tsv", {"a": picture()})).already_done == 1
    write_tsv(tmp_path / "two.tsv", {"a": picture(1)})
    assert "--replace" in cli("import", "two.tsv").stderr
    assert "Imported 1 video" in cli("import", "two.tsv", "--replace").stdout


@pytest.mark.parametrize("arguments", [["nowhere"], ["."], [".", "--format", "h5"], ["memory://a.tsv"]])
def test_bad_usage(arguments):
    assert cli("import", *arguments).exit_code == 2
