"""`compare`: train several heads over several seeds, always beside the one that sees no video."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Unpack
from urllib.parse import quote

from vqa_pipe.errors import UsageError
from vqa_pipe.heads.run import Epoch, RunRecord
from vqa_pipe.heads.settings import TrainSettings
from vqa_pipe.manifests.locations import expanded, redact
from vqa_pipe.manifests.question import Question, split_named
from vqa_pipe.manifests.questions import read_questions
from vqa_pipe.pipeline.qa.evaluation import evaluate
from vqa_pipe.pipeline.qa.options import TrainOptions, train_settings
from vqa_pipe.pipeline.qa.training import open_streams, train_on
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location

log = logging.getLogger(__name__)

BASELINE = "question-only"
_OWN_OPTIONS = {"epochs": int, "patience": int, "batch_size": int, "learning_rate": float}


class Comparison(dict[str, Any]):
    """What `compare --json` prints. `dict(result)` shows all of it."""

    def __repr__(self) -> str:
        scores = ", ".join(
            f"{row['head']} {row['score']:.1f}" + ("" if row["spread"] is None else f" ± {row['spread']:.1f}")
            for row in self["heads"]
        )
        return f"Comparison({self['split']} split: {scores})"


@dataclass(frozen=True)
class _Entry:
    name: str  # NAME[:key=value,...], with the keys in order
    settings: TrainSettings


def compare(
    qa: Location,
    out: Location,
    store: Location = DEFAULT_STORE,
    *,
    heads: str | Sequence[str] = (),
    seeds: int = 3,
    split: str | None = None,
    format: str | None = None,
    read: Mapping[str, str] | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
    **options: Unpack[TrainOptions],
) -> Comparison:
    """Train and score each of `heads`, written NAME[:key=value,...]. The result is what `--json` prints.

    `options` are `train`'s. Runs that `out` already holds are reused, or resumed.
    """
    if seeds < 1:
        raise UsageError(f"--seeds must be at least 1, not {seeds}")
    shared, qa, out = train_settings("compare", options), expanded(qa), expanded(out)
    entries = _entries([heads] if isinstance(heads, str) else heads or [shared.head, "tsea"], shared)
    questions = read_questions(qa, format)
    split = _choose_split(qa, questions, split)
    videos = open_streams(store, read, [entry.settings for entry in entries])

    numbers = range(shared.seed, shared.seed + seeds)
    rows = []
    for entry in entries:
        runs = []
        for seed in numbers:
            log.info("%s, seed %d", entry.name, seed)
            run = Path(out, quote(entry.name.replace(":", "+"), safe="+=,"), f"seed-{seed}")
            record = train_on(questions, videos, run, replace(entry.settings, seed=seed), on_epoch)
            scores = _validation(record) if split == "val" else _test(qa, format, store, run, shared.device)
            runs.append({"seed": seed, "run": str(run), **scores})
        rows.append(_row(entry.name, runs))
    return Comparison(split=split, seeds=list(numbers), heads=rows)


def _entries(specs: Sequence[str], shared: TrainSettings) -> list[_Entry]:
    """Every setting is checked here, so that a slip in the last head costs no training."""
    parsed = [_parse(spec) for spec in specs]
    if all(head != BASELINE for head, _ in parsed):
        parsed.insert(0, (BASELINE, {}))
    chosen = [(replace(shared, head=head, **_own_options(given)), given) for head, given in parsed]

    from vqa_pipe.heads.contract import head_class

    entries, unused = {}, set(shared.head_settings)
    for settings, given in chosen:
        kind = head_class(settings.head).Settings
        known = {each.name for each in fields(kind)}
        unused -= known
        values = {key: value for key, value in shared.head_settings.items() if key in known}
        values |= {key: value for key, value in given.items() if key not in _OWN_OPTIONS}
        kind.parse(values)
        listed = ",".join(f"{key}={value}" for key, value in sorted(given.items()))
        name = f"{settings.head}:{listed}" if listed else settings.head
        entries[name] = _Entry(name, replace(settings, head_settings=values))
    if unused:
        raise UsageError(f"--set {min(unused)}: none of these heads has such a setting")
    return list(entries.values())


def _parse(spec: str) -> tuple[str, dict[str, str]]:
    head, _, listed = spec.partition(":")
    pairs = [each.partition("=") for each in listed.split(",") if listed]
    if not all(key.strip() and equals for key, equals, _ in pairs):
        raise UsageError(f"--head takes NAME or NAME:key=value,key=value, not {spec!r}")
    return head.strip(), {key.strip(): value.strip() for key, _, value in pairs}


def _own_options(given: Mapping[str, str]) -> dict[str, Any]:
    options = {}
    for key in given.keys() & _OWN_OPTIONS:
        try:
            options[key] = _OWN_OPTIONS[key](given[key])
        except ValueError:
            kind = "whole number" if _OWN_OPTIONS[key] is int else "number"
            raise UsageError(f"--head: {key} takes a {kind}, not {given[key]!r}") from None
    return options


def _choose_split(qa: str, questions: Sequence[Question], split: str | None) -> str:
    has_test = any(each.split == "test" and each.answer is not None for each in questions)
    chosen = ("test" if has_test else "val") if split is None else split_named(split)
    if chosen not in ("val", "test"):
        raise UsageError(f"--split is test or val, not {split!r}")
    if chosen == "test" and not has_test:
        raise UsageError(f"{redact(qa)} has no test questions with answers; use --split val")
    return chosen


def _validation(record: RunRecord) -> dict[str, Any]:
    metrics = record.metrics
    if metrics["validation_score"] is None:
        raise UsageError("there are too few questions or recordings to hold any out; add a val or test split")
    return {"score": metrics["validation_score"], "by_type": metrics["validation_by_type"]}


def _test(qa: Location, format: str | None, store: Location, run: Path, device: str) -> dict[str, Any]:
    result = evaluate(qa, store, run=run, split="test", format=format, device=device)
    if result["unanswered"]:
        log.warning("%d test questions have no features, and score as wrong", result["unanswered"])
    if seen := result["used_for_training"]["questions"] + result["used_for_early_stopping"]["questions"]:
        log.warning("%d test questions are about videos that training used", seen)
    by_type = {name: each["score"] for name, each in result.get("by_type", {}).items()}
    return {"score": result["score"], "by_type": by_type}


def _row(name: str, runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    types = sorted({each for run in runs for each in run["by_type"]})
    by_type = {
        each: _summary([run["by_type"][each] for run in runs if each in run["by_type"]]) for each in types
    }
    return {"head": name, **_summary([run["score"] for run in runs]), "by_type": by_type, "runs": runs}


def _summary(scores: Sequence[float]) -> dict[str, float | None]:
    """The mean, and the sample standard deviation if there are several."""
    return {"score": fmean(scores), "spread": stdev(scores) if len(scores) > 1 else None}
