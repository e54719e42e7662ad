import json
import subprocess
import sys
from itertools import product

import numpy as np
import pytest

import vqa_pipe
from tests.running import cli
from tests.tubes import toys
from tests.tubes.toys import tube
from vqa_pipe.heads.tuber.metrics import Scorer
from vqa_pipe.manifests.actions.annotations import Marked
from vqa_pipe.manifests.tube import Boxes, Tube

BOX, ELSEWHERE = (0.1, 0.1, 0.4, 0.6), (0.6, 0.1, 0.9, 0.6)
SIZE, FRAMES = 20, 12


def random_tubes(rng, count):
    """In whole pixels and frames, crowded enough that detections compete."""
    for _ in range(count):
        frames = np.arange(rng.integers(0, 4), rng.integers(7, FRAMES + 1))
        boxes = np.array([2, 2, 12, 12]) + rng.uniform(-2, 2, 4) + rng.uniform(-1, 1, (len(frames), 4))
        yield Tube(
            "ab"[rng.integers(2)], frames.astype(float), boxes / SIZE, np.full(len(frames), rng.random())
        )


def plain_ap(truths, detections, least, is_act):
    """One class, a detection at a time. Each item is a place, a score, and its boxes in pixels by frame."""

    def iou(one, other):
        def area(box):
            return max(box[2] - box[0] + is_act, 0) * max(box[3] - box[1] + is_act, 0)

        shared = area([*np.maximum(one, other)[:2], *np.minimum(one, other)[2:]])
        return shared / (area(one) + area(other) - shared)

    def tube_iou(one, other):
        shared = one.keys() & other.keys()
        return (
            np.mean([iou(one[f], other[f]) for f in shared]) * len(shared) / len(one | other) if shared else 0
        )

    taken, curve = set(), [(0, 1)]
    for rank, (place, _, boxes) in enumerate(sorted(detections, key=lambda each: -each[1]), 1):
        rivals = [at for at, each in enumerate(truths) if each[0] == place and not (is_act and at in taken)]
        best, at = max(((tube_iou(boxes, truths[at][2]), at) for at in rivals), default=(0, None))
        taken |= {at} if best >= least else set()
        curve.append((len(taken) / len(truths), len(taken) / rank))
    recall, precision = np.array(curve).T
    if is_act:
        return np.trapezoid(precision, recall)
    return sum((recall[at] - recall[at - 1]) * precision[at:].max() for at in range(1, len(curve)))


@pytest.mark.parametrize(("format", "seed"), list(product(["jhmdb", "tubes"], range(3))))
def test_maps_equal_a_plain_computation(format, seed):
    rng, scorer = np.random.default_rng(seed), Scorer(format)
    videos = [(list(random_tubes(rng, 3)), list(random_tubes(rng, rng.integers(0, 6)))) for _ in range(4)]
    for truth, found in videos:
        scorer.add(Marked(Boxes.of(truth), "frames", FRAMES, FRAMES, size=(SIZE, SIZE)), Boxes.of(found))

    def items(side, label, by_frame):
        for video, each in ((at, each) for at, pair in enumerate(videos) for each in pair[side]):
            boxes = dict(zip(each.times, each.boxes * SIZE, strict=True))
            parts = [{frame: box} for frame, box in boxes.items()] if by_frame else [boxes]
            yield from ((video, each.score, part) for part in parts if each.label == label)

    def plain_map(least, by_frame):
        sides = [[list(items(side, label, by_frame)) for side in (0, 1)] for label in "ab"]
        return 100 * np.mean([plain_ap(*each, least, format == "jhmdb") for each in sides])

    result = scorer.summary()
    assert 0 < result["frame_map"] == pytest.approx(plain_map(0.5, by_frame=True))
    for least in (0.2, 0.5):
        assert result["video_map"][str(least)] == pytest.approx(plain_map(least, by_frame=False))


def test_late_tubes_and_boxes_where_nothing_happens_count_against(tmp_path):
    truth = toys.write_table(tmp_path / "truth.csv", {"a": [tube("hop", 1, 3, BOX)], "b": []})

    def scored(found):
        return vqa_pipe.evaluate(truth, predictions=toys.write_table(tmp_path / "found.csv", found))

    late = scored({"a": [tube("HOP", 1.5, 3.25, BOX)]})
    assert late["boundary_error"] == {"start": 0.5, "end": 0.25, "unit": "seconds", "tubes": 1}
    assert (late["video_map"]["0.5"], late["video_map"]["0.75"], late["without_predictions"]) == (
        100,
        0,
        ["b"],
    )
    for video_id in "ab":
        found = {"a": [tube("hop", 1, 3, BOX, 0.5)], "b": []}
        found[video_id].append(tube("hop", 4, 6, ELSEWHERE, 0.9))
        assert scored(found)["score"] == 50


def test_ava_ignores_unlabelled_seconds_and_all_but_the_best_fifty(tmp_path):
    box, elsewhere = ",".join(map(str, BOX)), ",".join(map(str, ELSEWHERE))
    (tmp_path / "gt.csv").write_text(f"v,0902,{box},1,0\nv,0902,{elsewhere},2,1\nv,0903\n")

    def score(*rows):
        (tmp_path / "pred.csv").write_text("\n".join([f"v,902,{box},1,0.5", *rows]))
        return vqa_pipe.evaluate(tmp_path / "gt.csv", predictions=tmp_path / "pred.csv")["by_class"]["1"][
            "frame_ap"
        ]

    assert score(f"v,904,{box},1,0.9", f"w,902,{box},1,0.9") == 100
    assert score(f"v,903,{box},1,0.9") == 50
    assert score(*[f"v,902,{box},2,0.9"] * 49) == 100
    assert score(*[f"v,902,{box},2,0.9"] * 50) == 0


def test_predictions_for_other_videos_or_classes_are_refused(tmp_path):
    truth = toys.write_table(tmp_path / "truth.csv", {"a": [tube("hop", 1, 3, BOX)]})
    for found, cause in (
        ({"z": [tube("hop", 1, 3, BOX)]}, "no video"),
        ({"a": [tube("x", 1, 3, BOX)]}, "no class"),
    ):
        result = cli("evaluate", truth, "--predictions", toys.write_table(tmp_path / "found.csv", found))
        assert result.exit_code == 1 and cause in result.stderr


def test_scoring_a_file_needs_no_torch(toy):
    script = (
        "import sys, vqa_pipe; vqa_pipe.evaluate(sys.argv[1], predictions=sys.argv[1]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, toy.table], text=True).split()
    assert "vqa_pipe.heads.tuber.metrics" in loaded and not {"torch", "scipy"} & set(loaded)


def test_known_ava_scores(data):
    def score(truth, predictions):
        folder = data / "annotations/ava"
        return json.loads(
            cli("evaluate", folder / truth, "--predictions", folder / predictions, "--json").stdout
        )

    fixture = score("mmaction2_fixture/gt.csv", "mmaction2_fixture/pred.csv")
    assert fixture["score"] == pytest.approx(9.385522, abs=1e-6)
    assert score("ava_val_v2.1_head27163.csv", "ava_val_v2.1_head27163.csv")["score"] == pytest.approx(100)
