import os
import random
import unicodedata

import pytest

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.sources import find_clips


def ids(*sources, **options):
    return [clip.video_id for clip in find_clips(sources, **options).clips]


def test_ids_are_paths_below_the_folder(folder_of):
    names = ["007.mp4", "NA.MOV", "a/x.mp4", "b.1/x.TS", "café 猫.gif", "why? ep1.y4m", "x.1.mp4"]
    root = folder_of(*random.Random(0).sample(names, len(names)))
    expected = [Clip(name.rpartition(".")[0], f"{root}/{name}") for name in names]
    assert find_clips([root]).clips == find_clips([root + "/"]).clips == expected


def test_a_named_file_goes_by_its_stem_whatever_it_is(folder_of):
    names = ["a/x.mp4", "a/song.mp3", "a/take.dat", "a/raw", "a/photo.jpg", "a/clip [1].mp4"]
    root = folder_of(*names)
    expected = ["x", "song", "take", "raw", "photo", "clip [1]"]
    assert ids(*(f"{root}/{name}" for name in names)) == expected


def test_a_relative_source_becomes_absolute(write, tmp_path, monkeypatch):
    path = write("a/x y.mp4")
    monkeypatch.chdir(tmp_path)
    for source in ["a", "./a/../a/x y.mp4", tmp_path / "a", (tmp_path / "a/x y.mp4").as_uri()]:
        assert find_clips([source], id_prefix="new/").clips == [Clip("new/x y", path)]


def test_strays_are_ignored_and_the_rest_is_counted(folder_of):
    strays = [".DS_Store", "._x.mp4", ".git/y.mp4", "__MACOSX/x.mp4", "features.zarr/z.mp4", "Thumbs.db"]
    root = folder_of("x.mp4", "thumbs/x.jpg", "song.mp3", "notes.pdf", *strays, **{"m.csv": "path\nq.mp4"})
    corpus = find_clips([root])
    assert corpus.clips == [Clip("x", f"{root}/x.mp4")]
    assert corpus.skipped == {"audio files": 1, "images": 1, "other files": 2}
    assert ids(root, images=True) == ["thumbs/x", "x"]


def test_images_are_videos_until_a_rate_makes_them_frames(folder_of):
    root = folder_of("run.1/1.jpg", "run.1/2.jpg", "run.2/f1.png", "cover.png")
    assert ids(root) == ["cover", "run.1/1", "run.1/2", "run.2/f1"]
    corpus = find_clips([root], image_fps=5)
    assert corpus.clips == [Clip(name, f"{root}/{name}", image_fps=5) for name in ["run.1", "run.2"]]
    assert corpus.skipped == {"images": 1}
    assert ids(root, image_fps=5, images=True) == ["cover", "run.1", "run.2"]
    assert ids(f"{root}/run.1/", image_fps=5) == ["run.1"]
    assert ids(f"{root}/run.*", image_fps=5) == ids(f"{root}/**/run.*", image_fps=5) == ["run.1", "run.2"]
    with pytest.raises(UsageError, match="name their folders"):
        ids(f"{root}/run.1/*.jpg", image_fps=5)


def test_thumbnails_beside_a_video_are_not_frames(folder_of):
    assert ids(folder_of("v1.mp4", "v1.jpg", "shot/1.jpg"), image_fps=5) == ["shot", "v1"]


def test_two_series_of_frames_are_not_joined(folder_of):
    with pytest.raises(VqaPipeError, match=r"flow_1\.jpg and img_1\.jpg"):
        ids(folder_of("img_1.jpg", "flow_1.jpg"), image_fps=5)


@pytest.mark.parametrize("rate", [0, -1, float("nan"), float("inf")])
def test_a_bad_frame_rate(tmp_path, rate):
    with pytest.raises(UsageError, match="--image-fps"):
        ids(tmp_path, image_fps=rate)


def test_globs(folder_of):
    manifest = {"parts/1.csv": "path\nq.mp4"}
    root = folder_of("x.mp4", "._x.mp4", "a/y.mp4", "a/b/z.mp4", "a/w.dat", ".cache/h.mp4", **manifest)
    assert ids(f"{root}/*.mp4") == ["x"]
    assert ids(f"{root}/**/*.mp4") == ids(f"{root}/*") == ids(f"{root}/**") == ["a/b/z", "a/y", "x"]
    assert ids(f"{root}/a/*.dat") == ["w"]
    assert ids(f"{root}/parts/*.csv") == ["q"]


def test_a_glob_below_a_folder_with_brackets(write, tmp_path, monkeypatch):
    write("[2020] clips/x.mp4")
    monkeypatch.chdir(tmp_path / "[2020] clips")
    assert ids("*.mp4") == ids("**/[xy].mp4") == ["x"]


def test_links_are_followed_once(write, tmp_path):
    for name in ["corpus/real/x.mp4", "disk2/y.mp4", "outside.mp4"]:
        write(name)
    corpus = tmp_path / "corpus"
    links = {
        "alias": "real",
        "real/back": "..",
        "up": "..",
        "more": "../disk2",
        "self": "self",
        "z.mp4": "gone",
    }
    for name, target in links.items():
        (corpus / name).symlink_to(target)
    assert ids(corpus) == ids(f"{corpus}/**/*.mp4") == ["more/y", "real/x", "z"]


def test_an_unreadable_folder_is_counted(write, tmp_path, monkeypatch):
    write("x.mp4")
    write("locked/y.mp4")
    scandir = os.scandir

    def refuse_locked(path):
        if "locked" in path:
            raise PermissionError(path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse_locked)
    assert find_clips([tmp_path]).skipped == {"unreadable folders": 1}


def test_ids_are_valid_composed_text(write, tmp_path):
    write(unicodedata.normalize("NFD", "café.mp4"))
    write(os.fsdecode(b"old\xe9.mp4"))
    assert [each.encode() for each in ids(tmp_path)] == ["café".encode(), rb"old\udce9"]


def test_a_clash_names_both_files(folder_of):
    with pytest.raises(VqaPipeError, match=r"x\.mkv and .*x\.mp4 both have the id 'x'"):
        ids(folder_of("x.mp4", "x.mkv"))


def test_a_clip_reached_twice_is_kept_once(folder_of):
    root = folder_of("a/x.mp4")
    assert ids(root, root, f"{root}/a", f"{root}/a/x.mp4", f"{root}/*/*.mp4") == ["a/x"]


def test_a_folder_reached_through_a_link_too_is_no_clash(write, tmp_path):
    write("real/x.mp4")
    (tmp_path / "alias").symlink_to("real")
    assert ids(tmp_path / "real", tmp_path / "alias") == ["x"]


@pytest.mark.parametrize("name", ["gone", "gone.mp4", "gone.csv", "*.avi", "docs"])
def test_a_source_without_videos_is_bad_usage(folder_of, name):
    source = f"{folder_of('docs/a.pdf')}/{name}"
    with pytest.raises(UsageError) as caught:
        ids(source)
    assert source in str(caught.value)


def test_an_empty_source_does_not_mean_the_working_folder():
    with pytest.raises(UsageError, match="empty"):
        ids("")
