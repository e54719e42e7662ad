import pytest
import torch
from torchvision import ops

from vqa_pipe.extractors import boxes as batched

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def random_boxes(*shape, size):
    corners = torch.rand(*shape, 2, 2) * torch.tensor(size[::-1])
    near, far = corners.amin(dim=-2), corners.amax(dim=-2)
    return torch.cat([near, near + (far - near) * torch.rand(*shape, 1) ** 2], dim=-1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("survivors", [batched.survivors, batched.survivors_by_rounds])
def test_the_survivors_are_those_of_greedy_nms(survivors, device):
    torch.manual_seed(0)
    boxes, usable = random_boxes(6, 200, size=(50, 50)), torch.rand(6, 200) < 0.9
    boxes[0] = torch.tensor([0, 0, 10, 10]) + torch.arange(200)[:, None] * torch.tensor(
        [3, 0, 3, 0]
    )  # a chain
    usable[0], usable[1] = True, False
    kept = survivors(boxes.to(device), usable.to(device), 0.3).cpu()
    for group in range(6):
        (rows,) = torch.where(usable[group])
        expected = rows[ops.nms(boxes[group, rows], -rows.float(), 0.3)]
        assert torch.where(kept[group])[0].tolist() == expected.tolist()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("strides", [(4, 8, 16, 32), (32, 32)])
def test_pyramid_align_matches_torchvision(strides, device):
    torch.manual_seed(0)
    size = (640, 960)
    maps = {str(n): torch.randn(3, 5, size[0] // step, size[1] // step) for n, step in enumerate(strides)}
    boxes = random_boxes(3, 100, size=size)
    boxes[:, :3] = torch.tensor([[0, 0, 0, 0], [0, 0, 960, 640], [955, 635, 960, 640]])
    expected = ops.MultiScaleRoIAlign(list(maps), 7, 2)(maps, list(boxes), [size])
    pooled = batched.pyramid_align([each.to(device) for each in maps.values()], boxes.to(device), size, 7, 2)
    torch.testing.assert_close(pooled.cpu(), expected, atol=1e-3, rtol=0)
