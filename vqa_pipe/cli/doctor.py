"""`vqa-pipe doctor`."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from vqa_pipe.cli import options
from vqa_pipe.cli.printing import counted, echo


@click.command(epilog=options.examples("doctor", "doctor --device cuda --json"))
@options.device
@options.weights
@options.as_json
def doctor(as_json: bool, **settings: Any) -> None:
    """Show the device, decoders, weights, plugins and missing extras.

    Nothing is downloaded. It exits with 1 if something is installed but does not work.
    """
    from vqa_pipe.pipeline.diagnosis import doctor as examine

    found = examine(**options.given(settings))
    if as_json:
        click.echo(json.dumps(found, indent=2))
    else:
        for title, lines in _sections(found):
            for at, line in enumerate(lines or ["none"]):
                echo(f"{'' if at else title:16}{line}")
    if found["problems"]:
        sys.exit(1)


def _sections(found: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    yield "vqa-pipe", [f"{found['version']} on {found['platform']}, with Python {found['python']}"]
    if runtime := found["runtime"]:
        yield "Device", [f"{runtime['device']} ({runtime.get('gpu') or counted(found['cores'], 'core')})"]
        yield "Precision", [f"{runtime['precision']}, in {runtime['engine']}"]
    if decoders := found["decoders"]:
        yield "Decoders", [f"FFmpeg {decoders['ffmpeg']}: {_had(decoders['codecs'])}"]
    yield "Libraries", [", ".join(f"{name} {version}" for name, version in found["libraries"].items())]
    if weights := found["weights"]:
        lines = [f"{user}: {_had(models)}" for user, models in weights.items()]
        if not all(all(models.values()) for models in weights.values()):
            lines.append("What is lacking is downloaded at first use, or by `vqa-pipe fetch`.")
        yield "Weights", lines
    yield "Plugins", [f"{p['name']} ({p['group']}) from {p['package']}" for p in found["plugins"] or ()]
    yield (
        "Missing extras",
        [f"{extra}: pip install {name}" for extra, name in found["missing_extras"].items()],
    )
    yield "Problems", found["problems"]


def _had(things: dict[str, bool]) -> str:
    parts = {"has": [name for name in things if things[name]]}
    parts["lacks"] = [name for name in things if not things[name]]
    return "; ".join(f"{verb} {', '.join(names)}" for verb, names in parts.items() if names)
