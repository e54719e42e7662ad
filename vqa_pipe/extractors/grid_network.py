"""A 3D-CNN that also gives its space-time grid."""

from torch import Tensor, nn


class WithGrid(nn.Module):
    """Pictures -> the pooled vector (B, D), and the grid (B, T, H, W, C) between `early` and `late`."""

    def __init__(self, early: nn.Module, late: nn.Module) -> None:
        super().__init__()
        self.early = early
        self.late = late

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.early(pictures)
        return self.late(grid), grid.permute(0, 2, 3, 4, 1)
