import numpy as np
import pytest
import torch

import vqa_pipe
from tests.tubes import toys
from vqa_pipe.heads.tuber.grids import Grids
from vqa_pipe.heads.tuber.layers import TubeletAttention
from vqa_pipe.heads.tuber.losses import Loss
from vqa_pipe.heads.tuber.model import Guess, Tuber
from vqa_pipe.heads.tuber.settings import TubeSettings
from vqa_pipe.heads.tuber.targets import stacked, window_targets
from vqa_pipe.manifests.actions.annotations import Marked
from vqa_pipe.manifests.tube import Boxes

CPU = torch.device("cpu")
BOX = (0.1, 0.1, 0.4, 0.6)
SETTINGS = [
    {},
    {"query": "single"},
    {"attention": "full"},
    {"switch": False},
    {"context": "none"},
    {"context": "short"},
    {"guided": False},
    {"guided": False, "query": "single"},
    {"labels": "multi"},
    {"frames": 16, "space_pool": 1},
    {"frames": 3, "time_pool": 3, "space_pool": 4},
    {"queries": 1, "encoder_layers": 0},
]


def prepared(toy, changes, video_id="v00", tubes=None):
    settings, store = (
        TubeSettings(**toys.SMALL | {"decoder_layers": 2} | changes),
        vqa_pipe.open_store(toy.store),
    )
    marked = Marked(Boxes.of(toy.videos[video_id] if tubes is None else tubes))
    rows, targets = zip(*window_targets(store[video_id], marked, toys.CLASSES, settings.frames), strict=True)
    batch = Grids(store, settings, CPU).batch([(video_id, row) for row in rows])
    torch.manual_seed(0)
    return Tuber(settings, batch.grids.shape[1:], 2), batch._replace(targets=stacked(targets, CPU))


@pytest.mark.parametrize("changes", SETTINGS, ids=str)
def test_every_weight_learns_and_windows_do_not_mix(toy, changes):
    model, batch = prepared(toy, changes)
    output = model(batch)
    Loss(model.settings)(output, batch).backward()
    assert all(each.grad is not None and each.grad.isfinite().all() for each in model.parameters())
    assert output.guesses[-1].boxes.shape == (toys.SECONDS, model.settings.queries, model.settings.frames, 4)

    alone = model(type(batch)(batch.grids[1:2], None if batch.neighbours is None else batch.neighbours[1:2]))
    for ours, theirs in zip(alone.guesses[-1], output.guesses[-1], strict=True):
        assert ours is None or torch.allclose(ours[0], theirs[1], atol=1e-4)


def test_windows_without_actors_have_a_finite_loss(toy):
    model, batch = prepared(toy, {}, tubes=[])
    assert Loss(model.settings)(model(batch), batch).isfinite()


def test_mixed_precision_gives_nearly_the_same_loss(toy):
    model, batch = prepared(toy, {})
    with torch.autocast("cpu", torch.bfloat16):
        output = model(batch)
    loss = Loss(model.settings)
    assert loss(output, batch).item() == pytest.approx(loss(model(batch), batch).item(), rel=0.1)


def test_neighbouring_windows_change_the_class_and_not_the_boxes(toy):
    model, batch = prepared(toy, {"context": "long"})
    one, other = (model(each).guesses[-1] for each in (batch, batch._replace(neighbours=-batch.neighbours)))
    assert torch.equal(one.boxes, other.boxes) and not torch.allclose(one.classes, other.classes)


def test_tubelet_attention_is_within_frames_and_then_within_tubelets():
    attention, queries = TubeletAttention(TubeSettings(hidden=8)), torch.randn(1, 3, 4, 8, requires_grad=True)

    def reached(silenced):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(silenced, "forward", lambda tokens, _: tokens)
            output = attention(queries, torch.zeros_like(queries))[0, 1, 2]
        return torch.autograd.grad(output.square().sum(), queries)[0][0].any(dim=2).nonzero().tolist()

    assert reached(attention.temporal) == [[0, 2], [1, 2], [2, 2]]
    assert reached(attention.spatial) == [[1, 0], [1, 1], [1, 2], [1, 3]]


def test_targets_switch_on_with_the_action_and_join_the_labels_of_one_actor(toy):
    tubes = [toys.tube(label, 0.5, 1.25, BOX) for label in toys.CLASSES]
    targets = prepared(toy, {}, tubes=tubes)[1].targets
    assert targets.active[:, 0].int().tolist() == [[0, 0, 1, 1], [1, 0, 0, 0], [0] * 4, [0] * 4]
    assert targets.classes[:2].tolist() == [[[1, 1]]] * 2


def test_a_keyframe_teaches_one_box(toy):
    marked = Marked(Boxes.of([toys.tube("hop", 2, 2.01, BOX)]), keyframes=np.array([2.0, 3.0, 9.0]))
    found = dict(window_targets(vqa_pipe.open_store(toy.store)["v00"], marked, toys.CLASSES, 4))
    assert {row: len(targets.boxes) for row, targets in found.items()} == {2: 1, 3: 0}
    assert found[2].known.tolist() == [True, False, False, False]


def test_matching_finds_the_shuffled_actors(toy):
    model, batch = prepared(toy, {})
    targets = batch.targets
    boxes = torch.cat([torch.rand(4, 2, 4, 4).sort().values, targets.boxes.flip(1)], dim=1)
    guess = Guess(boxes, None, torch.zeros(4, 4), torch.zeros(4, 4, 2))
    _, tubelets, actors = Loss(model.settings).match(guess, targets)
    assert len(actors) == targets.active.any(dim=2).sum() and (tubelets == 3 - actors).all()
