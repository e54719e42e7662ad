"""`doctor`: what this machine and this installation can do. Nothing is downloaded."""

import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, get_args

from vqa_pipe import __version__, plugins, pretrained
from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.extractors.catalog import PRESETS, is_built_in, resolve
from vqa_pipe.extractors.hardware import available_cores
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.extractors.weights import MissingWeightsError, watching
from vqa_pipe.extras import missing_extras
from vqa_pipe.heads.models.rock.settings import RockSettings
from vqa_pipe.heads.settings import HEADS, TUBER
from vqa_pipe.manifests.actions.formats import FORMATS
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.pipeline.extraction.options import choose_streams
from vqa_pipe.pipeline.store.nodes import Location

LIBRARIES = ("av", "torch", "torchvision", "timm", "openvino", "detectron2", "transformers", "zarr", "dask")
CODECS = {  # and the names of FFmpeg's decoders for each that need no special hardware
    "h264": ("h264",),
    "hevc": ("hevc",),
    "av1": ("libdav1d", "libaom-av1"),
    "vp9": ("vp9", "libvpx-vp9"),
    "vp8": ("vp8", "libvpx"),
    "mpeg4": ("mpeg4",),
    "mpeg2": ("mpeg2video",),
    "prores": ("prores",),
    "mjpeg": ("mjpeg",),
    "gif": ("gif",),
}


def doctor(*, device: str = "auto", weights: Location | None = None) -> dict[str, Any]:
    """What `--json` prints. "problems" lists what is installed but does not work."""
    problems: list[str] = []

    def checked(what: str, probe: Callable[[], Any]) -> Any:
        try:
            return probe()
        except UsageError:
            raise
        except Exception as error:  # a broken library may raise anything
            problems.append(f"{what}: {' '.join(f'{type(error).__name__}: {error}'.split())}")
            return None

    found = {
        "version": __version__,
        "python": f"{platform.python_version()} at {sys.executable}",
        "platform": f"{platform.system()} {platform.machine()}",
        "cores": available_cores(),
        "runtime": checked("the device cannot be used", lambda: _runtime(device)),
        "decoders": checked("av does not load; reinstall it", _decoders),
        "libraries": _versions(),
        "weights": checked("the weights cannot be checked", lambda: _weights(weights)),
        "plugins": checked("the plugins cannot be checked", _plugins),
        "missing_extras": missing_extras(),
    }
    checked(
        "torch and torchvision do not load; reinstall them together", lambda: import_module("torchvision")
    )
    problems += [each["problem"] for each in found["plugins"] or () if each["problem"]]
    return found | {"problems": problems}


def _runtime(device: str) -> dict[str, Any]:
    runtime = Runtime(device)
    found = {key: runtime.made_with[key] for key in ("device", "engine", "precision")}
    if runtime.device.startswith("cuda"):
        import torch

        found["gpu"] = torch.cuda.get_device_name(runtime.device)
    return found


def _decoders() -> dict[str, Any]:
    import av

    codecs = {codec: not av.codecs_available.isdisjoint(names) for codec, names in CODECS.items()}
    return {"pyav": av.__version__, "ffmpeg": av.ffmpeg_version_info, "codecs": codecs}


def _versions() -> dict[str, str]:
    versions = {}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def _weights(folder: Location | None) -> dict[str, dict[str, bool]]:
    """For each preset, and for the rock head, whether each model is on this machine."""
    found: dict[str, dict[str, bool]] = {}
    for preset in PRESETS:
        found[preset] = {}
        for choice in choose_streams(preset=preset, weights=folder).values():
            found[preset][choice.model] = False
            with watching(download=False), suppress(MissingWeightsError):
                found[preset][choice.model] = bool(resolve(choice))
    names = (getattr(RockSettings, role) for role in RockSettings.MODELS)
    found["rock"] = {
        name: bool(pretrained.local_hub_file(name, pretrained.WEIGHTS_FILE, Path(folder) if folder else None))
        for name in names
    }
    return found


def _plugins() -> list[dict[str, Any]]:
    return [
        {"group": group, "name": plugin.name, "package": plugin.package, "problem": _problem(plugin)}
        for group in get_args(plugins.Group)
        for plugin in plugins.installed(group)
    ]


def _problem(plugin: plugins.Plugin) -> str | None:
    group, name = plugin.group, plugin.name
    ignored = f"the plugin {name!r} of the package {plugin.package} is ignored"
    if not plugins.NAME.fullmatch(name):
        return f"{ignored}: a name has only lower-case letters, digits, - and _"
    if group in ("heads", "readers"):
        is_taken = name in ((*HEADS, TUBER) if group == "heads" else (*DATASETS, *FORMATS))
    else:
        is_taken = is_built_in(group, name)
    if is_taken:
        return f"{ignored}: that name is built in"
    try:
        plugins.find(group, name)
        plugin.load()
        if group == "heads":
            HEADS[name]
    except VqaPipeError as error:
        return str(error)
    return None
