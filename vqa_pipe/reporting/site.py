"""The report's files. The user's text reaches a page escaped by Jinja, or as JSON that is shown as text."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from statistics import median
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vqa_pipe import __version__
from vqa_pipe.reporting import charts
from vqa_pipe.reporting.corpus import TIMELINE_STEPS, Corpus, Row
from vqa_pipe.reporting.pages import Page
from vqa_pipe.reporting.runs import Run

ASSETS = ("report.css", "list.js", "video.js")


def write_site(
    folder: Path, status: Mapping[str, Any], corpus: Corpus, pages: Mapping[str, Page], run: Run | None
) -> None:
    """`status` is what `vqa_pipe.status` gives, and its streams say whether they are `shown`."""
    templates = _templates()

    def write(name: str, template: str, **values: Any) -> None:
        shared = {"root": "../" * name.count("/"), "status": status, "corpus": corpus, "run": run}
        text = templates.get_template(template).render(**shared, pages=pages, **values)
        (folder / name).write_text(text, encoding="utf-8", errors="backslashreplace")

    (folder / "assets").mkdir()
    for name in ASSETS:
        (folder / "assets" / name).write_bytes((files(__package__) / "assets" / name).read_bytes())
    # A page that is opened from a disk may load a script, but may not fetch JSON.
    listing = json.dumps(_listing(corpus, status["failures"], pages), separators=(",", ":"))
    (folder / "assets/videos.js").write_text(f"const LISTING = JSON.parse({json.dumps(listing)});\n")

    write("index.html", "index.html", lengths=[row.seconds for row in corpus.rows.values()])
    if run:
        write("run.html", "run.html")
    in_order = list(pages.values())
    for at, page in enumerate(in_order):
        neighbours = {"before": in_order[at - 1], "after": in_order[(at + 1) % len(in_order)]}
        write(f"{page.name}.html", "video.html", page=page, **neighbours)


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"version": __version__, "charts": charts}
    templates.filters |= {
        "clock": charts.clock,
        "duration": charts.duration,
        "median": median,
        "thousands": "{:,}".format,
        "counted": lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}",
        "percent": lambda part, whole=1: f"{100 * max(0, min(part / whole, 1)) if whole else 0:.5g}%",
    }
    return templates


def _listing(
    corpus: Corpus, failures: Mapping[str, Mapping[str, str]], pages: Mapping[str, Page]
) -> dict[str, Any]:
    """A row is [id, seconds, events, cuts, labels], and then its page, picture and failure, if it has any."""
    failed = {
        video_id: f"{cause}: {detail}"
        for cause, each in failures.items()
        for video_id, detail in each.items()
    }
    numbers: dict[str, int] = {}
    rows = []
    for video_id in sorted(corpus.rows.keys() | failed.keys()):
        row, page = corpus.rows.get(video_id) or Row(0), pages.get(video_id)
        seconds = round(row.seconds, 2) if video_id in corpus.rows else None
        labels = [numbers.setdefault(label, len(numbers)) for label in row.labels]
        more = [page and f"{page.name}.html", page and page.poster.picture, failed.get(video_id)]
        rows.append([video_id, seconds, row.events, row.cuts, labels, *(more if any(more) else ())])
    return {"labels": list(numbers), "steps": TIMELINE_STEPS, "rows": rows}
