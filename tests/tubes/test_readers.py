import json
import os
import pickle

import numpy as np
import pytest

from tests.running import cli
from vqa_pipe import VqaPipeError, read_tubes

TABLE = """video_id,split,tube,label,time,x1,y1,x2,y2
a,train,1,wave,0.5,0.1,0.2,0.3,0.4
a,train,1,wave,0.75,0.2,0.2,0.4,0.4
a,train,2,sit down,0.5,0.5,0.5,0.75,1
b,test,,,,,,,
"""
AVA = "a,0902,0.1,0.2,0.3,0.4,1,0\na,0902,0.1,0.2,0.3,0.4,2,0\na,0903,0.5,0.5,0.75,1,9,1\na,0904\n"
LABEL_MAP = (
    'item {\n  name: "stand {up}"\n  id: 1\n}\nlabel {\n  name: "talk"\n  label_id: 2\n  label_type: X\n}\n'
)


def essence(annotations):
    return {
        name: (
            marked.split,
            [
                (tube.label, tube.times.tolist(), tube.boxes.round(6).tolist())
                for tube in marked.boxes.each_tube()
            ],
        )
        for name, marked in annotations.videos.items()
    }


def saved(folder, content, name="tubes.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else pickle.dumps(content, 2))
    return folder / name


def test_a_table_gives_tubes_and_videos_without_any(tmp_path):
    wave = ("wave", [0.5, 0.75], [[0.1, 0.2, 0.3, 0.4], [0.2, 0.2, 0.4, 0.4]])
    expected = {"a": ("train", [wave, ("sit down", [0.5], [[0.5, 0.5, 0.75, 1]])]), "b": ("test", [])}
    assert essence(read_tubes(saved(tmp_path, TABLE))) == expected

    in_pixels = """video_id,split,tube,label,frame,fps,x1,y1,x2,y2,width,height
        a,train,1,wave,15,20,40,20,80,40,200,100
        a,train,1,Wave,10,20,20,20,60,40,200,100
        a,train,2,sit down,10,20,100,50,150,100,200,100
        b,test"""
    assert essence(read_tubes(saved(tmp_path, in_pixels))) == expected


@pytest.mark.parametrize("clean", [TABLE, AVA], ids=["table", "ava"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: "Actions, May\n\n" + text.replace("\n", "\n,,,\n"),
        lambda text: text.replace(",0902", ",902").replace("video_id", "Video ID").replace("x1", "X1"),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, clean, change):
    expected = essence(read_tubes(saved(tmp_path, clean)))
    assert essence(read_tubes(saved(tmp_path, change(clean)))) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("0.3,0.4", "30,40"), "line 2: .* far outside the picture"),
        (TABLE.replace("0.3,0.4", "0.05,0.4"), "line 2: .*two corners"),
        (TABLE.replace("0.75,0.2", "0.5,0.2"), "line 3: .*already has another box"),
        (TABLE.replace("0.75,0.2", "soon,0.2"), "line 3: .*not a time"),
        (TABLE.replace("a,train,2", "a,test,2"), "line 4: .*test split here"),
        (TABLE.replace("time", "when"), "no column 'time' or 'frame'"),
        (AVA.replace("0.75", "nan"), "line 3: .*not a number"),
        (AVA.replace(",9,1", ""), "line 3: expected"),
    ],
)
def test_bad_rows_are_named(tmp_path, text, cause):
    with pytest.raises(VqaPipeError, match=f"tubes.csv.*{cause}"):
        read_tubes(saved(tmp_path, text))


def test_ava_takes_the_label_map_and_exclusions_beside_it(tmp_path):
    file = saved(tmp_path, AVA, "ava_val_v2.2.csv")
    assert list(read_tubes(file).classes) == ["1", "2", "9"]

    saved(tmp_path, LABEL_MAP, "ava_action_list_v2.2_for_activitynet_2019.pbtxt")
    saved(tmp_path, 'item { name: "other" id: 9 }', "ava_action_list_v2.2.pbtxt")
    saved(tmp_path, "a,904\n", "ava_val_excluded_timestamps_v2.2.csv")
    saved(tmp_path, "a,902\n", "ava_train_excluded_timestamps_v2.2.csv")
    truth = read_tubes(file)
    assert truth.classes == {"stand {up}": 1, "talk": 2}
    assert truth.videos["a"].keyframes.tolist() == [902, 903]
    assert truth.videos["a"].boxes.labels.tolist() == ["stand {up}", "talk"]
    assert read_tubes(file, exclude="none").videos["a"].keyframes.tolist() == [902, 903, 904]


def test_pyannot_boxes_do_not_overflow(tmp_path):
    tube = {
        "label": 0,
        "sf": np.uint8(2),
        "ef": np.uint8(4),
        "boxes": np.array([[201, 121, 100, 60]] * 2, np.uint8),
    }
    video = {"numf": np.uint8(200), "label": 0, "annotations": [tube]}
    truth = read_tubes(
        saved(tmp_path, {f"Dive/v_Dive_g{group}_c01": video for group in ("07", "08")}, "a.pkl")
    )
    tubes = [("Dive", [2, 3], [[0.625, 0.5, 0.9375, 0.75]] * 2)]
    assert essence(truth) == {"Dive/v_Dive_g07_c01": ("test", tubes), "Dive/v_Dive_g08_c01": ("train", tubes)}


def test_jhmdb_has_folds_and_counts_frames_from_one(tmp_path):
    rows = np.array([[1, 20, 10, 100, 50], [2, 20, 10, 100, 50]], np.float32)
    content = {
        "labels": ["clap", "run"],
        "train_videos": [["run/a"], ["clap/b"]],
        "test_videos": [["clap/b"], ["run/a"]],
        "nframes": {"run/a": 2, "clap/b": 2},
        "resolution": {"run/a": (100, 200), "clap/b": (100, 200)},
        "gttubes": {"run/a": {1: [rows]}, "clap/b": {0: [rows]}},
    }
    file = saved(tmp_path, content, "JHMDB-GT.pkl")
    assert essence(read_tubes(file, fold=2))["run/a"] == (
        "test",
        [("run", [0, 1], [[0.1, 0.1, 0.5, 0.5]] * 2)],
    )
    assert read_tubes(file).videos["run/a"].split == "train"
    assert "--fold must be from 1 to 2" in cli("evaluate", file, "--predictions", file, "--fold", 3).stderr
    with pytest.raises(VqaPipeError, match=r"GT\.pkl is not laid out.*resolution"):
        read_tubes(saved(tmp_path, {key: content[key] for key in content if key != "resolution"}, file.name))


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    result = cli("train", saved(tmp_path, {"a": MakesFolder()}, "pyannot.pkl"), "--out", tmp_path / "run")
    assert result.exit_code == 1
    assert "pyannot.pkl is not a pickle of plain data: it would run" in result.stderr
    assert not (tmp_path / "made").exists()


def test_questions_that_mention_boxes_stay_questions(tmp_path):
    qa = saved(tmp_path, "video_id,question,answer,track,x1,y2\nv,what?,cat,1,2,3\n", "qa.csv")
    assert json.loads(cli("evaluate", qa, "--predictions", qa, "--json").stdout)["questions"] == 1


def test_the_real_pyannot(data):
    truth = read_tubes(data / "annotations/ucf24/pyannot.pkl")
    tubes = [tube for marked in truth.videos.values() for tube in marked.boxes.each_tube()]
    assert (len(truth.videos), len(tubes), len(truth.classes)) == (3194, 4458, 24)
    assert sum(marked.split == "test" for marked in truth.videos.values()) == 910
    boxes = np.concatenate([tube.boxes for tube in tubes])
    assert (boxes[:, 2:] > boxes[:, :2]).all() and boxes.min() >= 0 and boxes.max() <= 1
