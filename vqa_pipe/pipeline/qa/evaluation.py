"""`evaluate`: score a run or a file of predictions."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.heads.run import RECORD, RunRecord, read_run
from vqa_pipe.heads.scoring.metrics import Metric, Scores, metric_of, true_answer
from vqa_pipe.heads.settings import Value
from vqa_pipe.manifests.actions.reading import tubes_in
from vqa_pipe.manifests.datasets import DATASETS
from vqa_pipe.manifests.locations import expanded, redact
from vqa_pipe.manifests.matching import find_videos
from vqa_pipe.manifests.outputs import refuse_overwriting
from vqa_pipe.manifests.predictions import check_destination, read_predictions, write_predictions
from vqa_pipe.manifests.question import Predicted, Question, split_named
from vqa_pipe.manifests.questions import column_of, read_question_set
from vqa_pipe.pipeline.actions.evaluation import evaluate_tubes
from vqa_pipe.pipeline.qa.envqa_scores import envqa_breakdown
from vqa_pipe.pipeline.qa.options import HeadOptions, head_values
from vqa_pipe.pipeline.qa.pinning import blank_videos, open_for, pinned_features, read_qa_run
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, Location


class Evaluation(dict[str, Any]):
    """What `evaluate --json` prints. `dict(result)` shows all of it."""

    def __repr__(self) -> str:
        unit = "questions" if "questions" in self else "videos"
        score = "no score" if self["score"] is None else f"score {self['score']:.2f}"
        facts = [score, f"{self['split']} split", f"{unit} {self[unit]:,}"]
        if self.get("interval"):
            facts.insert(1, "95% interval {:.2f} to {:.2f}".format(*self["interval"]))
        if self.get("unanswered"):
            facts.append(f"unanswered {self['unanswered']:,}")
        seen = (self.get(key) for key in ("used_for_training", "used_for_early_stopping"))
        if any(each["videos"] if isinstance(each, dict) else each for each in seen):  # a list, for tubes
            facts.append("not held out")
        return f"Evaluation({', '.join(facts)})"


@dataclass(frozen=True)
class _Answers:
    """The predictions, and whatever else their source knows."""

    predictions: Sequence[Predicted]
    report: dict[str, Any] = field(default_factory=dict)
    stored_events: Mapping[str, int] = field(default_factory=dict)  # how many, by video
    trained_on: Sequence[str] = ()


def evaluate(
    qa: Location,
    store: Location = DEFAULT_STORE,
    *,
    run: Location | None = None,
    predictions: Location | None = None,
    split: str | None = None,
    by: str | Sequence[str] = (),
    format: str | None = None,
    save_predictions: Location | None = None,
    seed: int = 0,
    device: str = "auto",
    head_settings: HeadOptions | None = None,
    label_map: Location | None = None,
    exclude: Location | None = None,
    fold: int | None = None,
) -> Evaluation:
    """Score a run or a predictions file on one split: by default test, or the only one that there is.

    The result is what `--json` prints. Its "score" is None if predictions were saved for questions
    that have no answers. `head_settings` may replace the run's sources of knowledge, subtitles and the like.
    If `qa` holds action tubes, they are scored by mAP; see `read_tubes` for the options that go with them.
    """
    if (run is None) == (predictions is None):
        raise UsageError("give either --run or --predictions")
    if head_settings and run is None:
        raise UsageError("--set goes with --run")
    if seed < 0:
        raise UsageError(f"--seed must be 0 or more, not {seed}")
    qa = expanded(qa)
    run, predictions, save_predictions = (
        None if each is None else expanded(each) for each in (run, predictions, save_predictions)
    )
    if run is not None and save_predictions is not None:
        own_files = (Path(run, name) for name in (RECORD, *read_run(run).files))
        refuse_overwriting("--save-predictions", save_predictions, own_files)
    if tubes := tubes_in(qa, format, False, label_map=label_map, exclude=exclude, fold=fold):
        if by or head_settings:
            raise UsageError(f"--by and --set go with questions, and {redact(qa)} holds action tubes")
        scored_tubes = evaluate_tubes(
            tubes,
            store,
            run=run,
            predictions=predictions,
            split=split,
            save_predictions=save_predictions,
            device=device,
        )
        return Evaluation(scored_tubes)
    found = read_question_set(qa, format, need_answers=save_predictions is None)
    table = found.questions
    split, questions = _choose_split(qa, table, split or _default_split(table, save_predictions is None))
    scored = [at for at, question in enumerate(questions) if question.answer is not None]
    columns = {name: column_of(questions, name) for name in ([by] if isinstance(by, str) else by)}
    if save_predictions is not None:
        check_destination(save_predictions, questions, [*found.files, predictions])
    elif not scored:
        where = "" if split == "all" else f" in its {split} split"
        raise VqaPipeError(f"{redact(qa)} has no answers to score{where}; --save-predictions FILE needs none")

    if run is None:
        answers = _Answers(read_predictions(str(predictions), questions, among=table))
    else:
        answers = _answer(Path(run), store, questions, device, head_values(head_settings))
    if save_predictions is not None:
        write_predictions(save_predictions, questions, answers.predictions)

    result: dict[str, Any] = {"score": None, "questions": 0, "split": split}
    result["without_answer"] = len(questions) - len(scored)
    if scored:
        known = [questions[at] for at in scored]
        given = [answers.predictions[at] for at in scored]
        scores, metric = Scores(known, given), metric_of(known[0])
        result |= _summary(known, scores) | {"metric": metric.name, "interval": scores.interval(seed)}
        result |= _other_figures(metric, known, given)
        if known[0].format == "envqa":
            result |= envqa_breakdown(qa, table, known, scores, answers.stored_events, answers.trained_on)
        if columns:
            result["by"] = {name: scores.by(cells[at] for at in scored) for name, cells in columns.items()}
    return Evaluation(result | answers.report)


def _summary(questions: Sequence[Question], scores: Scores) -> dict[str, Any]:
    groups = DATASETS[questions[0].format].groups
    return scores.summary() | {
        f"by_{column}": scores.by(each.columns.get(column) or None for each in questions) for column in groups
    }


def _other_figures(
    metric: Metric, questions: Sequence[Question], given: Sequence[Predicted]
) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    if metric.versions:
        figures["by_rules"] = {
            rules: _summary(questions, Scores(questions, given, each))
            for rules, each in metric.versions.items()
        }
    if metric.squared_error:
        figures["mean_squared_error"] = fmean(map(metric.squared_error, map(true_answer, questions), given))
    return figures


def _default_split(table: Sequence[Question], need_answers: bool) -> str:
    if len({question.split for question in table}) == 1:
        return table[0].split or "all"
    answered = {question.split for question in table if question.answer is not None}
    withheld = table[0].format != "table" and "test" not in answered and "val" in answered
    has_test = any(question.split == "test" for question in table)
    return "val" if withheld and (need_answers or not has_test) else "test"


def _choose_split(qa: str, table: list[Question], split: str) -> tuple[str, list[Question]]:
    split = split_named(split) or split
    questions = [question for question in table if split in ("all", question.split)]
    if not questions:
        named = ", ".join(sorted({question.split for question in table if question.split}))
        others = f"its splits are {named}" if named else "it has no split column"
        raise UsageError(f"{redact(qa)} has no {split} questions; {others}")
    return split, questions


def _answer(
    run: Path, store: Location, questions: Sequence[Question], device: str, sources: Mapping[str, Value]
) -> _Answers:
    record = read_qa_run(run)
    stored = open_for(record, store) if record.features else blank_videos(questions)
    questions = find_videos(questions, stored)
    asked = Counter(question.video_id for question in questions)
    needed = {*record.widths, "events"}
    events: dict[str, int] = {}  # how many, in each video that can be answered
    missing, lacking = [], []
    for video_id in asked:
        if (video := stored.get(video_id)) is None:
            missing.append(video_id)
        elif not needed <= video.streams.keys():
            lacking.append(video_id)
        else:
            events[video_id] = video.stream("events").arrays["spans"].shape[0]

    from vqa_pipe.heads.answering import Answerer
    from vqa_pipe.pipeline.qa.scenes import for_answering

    answerer = Answerer(run, device, sources)
    answerable = for_answering(
        [q for q in questions if q.video_id in events], stored, record, sources, device
    )
    answers = iter(answerer.answer(answerable, stored))
    given = (next(answers) if question.video_id in events else None for question in questions)

    def affected(video_ids: Collection[str]) -> dict[str, Any]:
        return {"questions": sum(asked[each] for each in video_ids), "videos": sorted(video_ids)}

    report = {
        "head": record.settings.head,
        "models": _models(record),
        "missing_video": affected(missing),
        "lacking_stream": affected(lacking),
        "used_for_training": affected(asked.keys() & record.videos["train"]),
        "used_for_early_stopping": affected(asked.keys() & record.videos["val"]),
        **answerer.report(answerable),
    }
    texts = [answer.text if answer else None for answer in given]
    return _Answers(texts, report, events, record.videos["train"])


def _models(record: RunRecord) -> dict[str, str]:
    """What made each stream that the run depends on."""
    recipes = {kind: pinned["recipe"] for kind, pinned in pinned_features(record).items()}
    return {kind: recipe.get("model") or recipe["method"] for kind, recipe in recipes.items()}
