"""PQ and HLG pictures as ordinary BT.709 ones. The curve is fixed, so no frame depends on another."""

from functools import cache

import numpy as np

_PQ, _HLG = 16, 18
TRANSFERS = (_PQ, _HLG)

_WHITE_NITS = 203  # diffuse white (ITU-R BT.2408)
_HLG_PEAK_NITS = 1000
_KNEE = 0.7  # light below this share of white is kept as it is
_DISPLAY_GAMMA = 2.4  # ITU-R BT.1886
_BT709_PRIMARIES = 1
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_map(rgb: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """uint16 (H, W, 3) signal values to uint8."""
    light = _light(transfer)[rgb]
    if transfer == _HLG:  # scene light to display light, with a system gamma of 1.2
        light *= (light @ _BT2020_LUMA)[..., None] ** 0.2 * (_HLG_PEAK_NITS / _WHITE_NITS)
    if primaries != _BT709_PRIMARIES:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    # Highlights roll off towards white. One gain for all three channels keeps the hue.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], _KNEE))
    excess = peak - _KNEE
    light *= ((_KNEE + excess / (1 + excess / (1 - _KNEE))) / peak)[..., None]
    return (255 * light ** (1 / _DISPLAY_GAMMA) + 0.5).astype(np.uint8, order="C")


@cache
def _light(transfer: int) -> np.ndarray:
    """Linear light for each 16-bit value (ITU-R BT.2100): white is 1 for PQ, and the peak is 1 for HLG."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        light = 10_000 * share / _WHITE_NITS
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
    return light.astype(np.float32)
