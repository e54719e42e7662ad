"""Which streams to extract, and how. Importing this is quick, so that `--help` is."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from vqa_pipe.errors import UsageError
from vqa_pipe.extractors.catalog import PRESETS
from vqa_pipe.extractors.contract import Choice, Kind
from vqa_pipe.pipeline.store.nodes import INDEX, Location
from vqa_pipe.pipeline.store.part import DERIVED_KINDS, NOTES, STREAM_NAME

MAX_FPS = 240


class StreamOptions(TypedDict, total=False):
    """The keyword arguments of `choose_streams`."""

    preset: str
    regions: str | None
    frames: str | None
    motion: str | None
    fps: float
    regions_fps: float | None
    motion_fps: float
    max_regions: int
    min_score: float
    class_names: Location | None
    whole_picture: bool
    motion_grid: bool
    fast: bool
    weights: Location | None
    regions_as: str
    frames_as: str
    motion_as: str


def choose_streams(
    *,
    preset: str = "standard",
    regions: str | None = None,
    frames: str | None = None,
    motion: str | None = None,
    fps: float = 4.0,
    regions_fps: float | None = None,
    motion_fps: float = 16.0,
    max_regions: int = Choice.max_regions,
    min_score: float = Choice.min_score,
    class_names: Location | None = None,
    whole_picture: bool = False,
    motion_grid: bool = False,
    fast: bool = False,
    weights: Location | None = None,
    regions_as: str = "regions",
    frames_as: str = "frames",
    motion_as: str = "motion",
) -> dict[str, Choice]:
    """Each stream's request, by the name that it is stored under. A model of "none" leaves a stream out."""
    if preset not in PRESETS:
        raise UsageError(f"unknown preset {preset!r}; the presets are {', '.join(PRESETS)}")
    detecting = {"max_regions": max_regions, "min_score": min_score, "class_names": _read_names(class_names)}
    wanted: list[tuple[Kind, str | None, str, float, dict[str, Any]]] = [
        ("regions", regions, regions_as, fps if regions_fps is None else regions_fps, detecting),
        ("frames", frames, frames_as, fps, {"whole_picture": whole_picture}),
        ("motion", motion, motion_as, motion_fps, {"whole_picture": whole_picture, "grid": motion_grid}),
    ]
    weights_dir = None if weights is None else str(Path(weights).expanduser().absolute())
    choices: dict[str, Choice] = {}
    for kind, model, name, rate, more in wanted:
        model = model or PRESETS[preset][kind]
        if model is None or model.lower() == "none":
            continue
        taken = {INDEX, NOTES, *choices, *(other for other, *_ in wanted if other != kind)}
        if not STREAM_NAME.fullmatch(name) or name in taken or name.startswith(DERIVED_KINDS):
            raise UsageError(
                f"--{kind}-as needs a new name of lower-case letters, digits, - and _, not {name!r}"
            )
        if not 0 < rate <= MAX_FPS:
            raise UsageError(f"the {kind} rate must be above 0 and at most {MAX_FPS} a second, not {rate}")
        choices[name] = Choice(
            kind, _with_absolute_files(model), rate, weights_dir=weights_dir, fast=fast, **more
        )
    if motion_grid and not any(choice.grid for choice in choices.values()):
        raise UsageError("--motion-grid needs a 3D-CNN; name one with --motion")
    if not choices:
        raise UsageError("there is nothing to extract: regions, frames and motion are all none")
    return choices


def to_options(choice: Choice) -> dict[str, Any]:
    """JSON for a store or a run, from which `from_options` asks for the same recipe again."""
    options = asdict(choice) | {"grid": choice.grid or None, "fast": choice.fast or None}
    return {name: value for name, value in options.items() if value is not None}


def from_options(options: dict[str, Any]) -> Choice:
    names = options.get("class_names")
    return Choice(**{**options, "class_names": names and tuple(names)})


def _with_absolute_files(model: str) -> str:
    """`i3d:weights.pt` must mean the same file to a worker, and to `ask` in another folder."""
    name, *rest = model.split(":")
    return ":".join([name, *(str(Path(each).absolute()) if Path(each).is_file() else each for each in rest)])


def _read_names(file: Location | None) -> tuple[str, ...] | None:
    if file is None:
        return None
    try:
        lines = Path(file).read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"cannot read the class names in {file}: {error}") from None
    return tuple(line.strip() for line in lines if line.strip())
