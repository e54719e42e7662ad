"""VQA v1 and v2: a file of questions about COCO images, and another with ten answers to each."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests.choices import wording
from vqa_pipe.manifests.datasets.contract import Answered, Dataset, Place, Submission, json_list
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.inputs import fault, read_json
from vqa_pipe.manifests.locations import redact
from vqa_pipe.manifests.question import NO_CELLS, Cells, Predicted, Question, split_in

T = TypeVar("T")

_LIST = re.compile(r'"(?:questions|annotations)"\s*:\s*\[\s*\{')
_ROLE_WORD = re.compile(r"questions?|annotat[a-z]*|open_?ended|multiple_?choice|\.json.*")
_IMAGE_PREFIXES = ("COCO_train2014_", "COCO_val2014_", "COCO_test2015_", "")  # COCO 2017 has none


class _Annotation(NamedTuple):
    answer: str | None = None
    answers: tuple[str, ...] = ()
    type: str | None = None
    columns: Cells = NO_CELLS


def _recognises(file: QaFile, multiple_choice: bool) -> bool:
    head = file.head
    is_vqa = head.startswith("{") and _LIST.search(head) and '"image_id"' in head and '"video_id"' not in head
    return bool(is_vqa) and ('"multiple_choices"' in head) == multiple_choice


def _read(file: QaFile, format: str) -> list[Question]:
    document = file.document()
    if isinstance(document, dict) and "annotations" in document and "questions" not in document:
        raise UsageError(f"{redact(file.location)} holds VQA's annotations; name its questions file instead")
    header = document if isinstance(document, dict) else {}
    split = split_in(str(header.get("data_subtype", ""))) or file.split
    is_abstract = str(header.get("data_type")).startswith("abstract")
    annotations, captions = _annotations(file, split), _captions(file, header.get("data_subtype"))

    def question(record: Any) -> Question:
        question_id, image = str(int(record["question_id"])), int(record["image_id"])
        if annotations and question_id not in annotations:
            raise LookupError(f"question {question_id} is not in {file.companions[0]}")
        known = annotations.get(question_id, _Annotation())
        columns = known.columns
        if captions:
            columns = Cells((*columns.names, "caption"), (*columns.cells, captions.get(image, "")))
        return Question(
            video_id=str(image),
            text=wording(record["question"]),
            answer=known.answer,
            answers=known.answers,
            split=split or split_in(record.get("split", "")),
            type=known.type,
            choices=tuple(map(sys.intern, record["multiple_choices"])) if format == "vqa-mc" else (),
            question_id=question_id,
            format=format,
            columns=columns,
            video_name=f"abstract_v002_{header.get('data_subtype')}_{image:012}" if is_abstract else None,
        )

    return list(_records(file.location, document, "questions", question))


def _annotations(file: QaFile, split: str | None) -> dict[str, _Annotation]:
    own = _edition(file.name.lower())
    found = file.companion(lambda name: "annotat" in name and _edition(name) == own, sibling="Annotations")
    if found:
        return dict(_records(found, read_json(found), "annotations", _annotation))
    if file.need_answers and split != "test":
        example = "v2_mscoco_val2014_annotations.json for v2_OpenEnded_mscoco_val2014_questions.json"
        raise VqaPipeError(f"{redact(file.location)} has no annotations file beside it, such as {example}")
    return {}


def _captions(file: QaFile, subtype: object) -> dict[int, str]:
    """All of each image's, if COCO's file of them is there."""
    found = file.companion(lambda name: name == f"captions_{subtype}.json", sibling="annotations")
    if not found:
        return {}
    captions: defaultdict[int, list[str]] = defaultdict(list)
    pairs = _records(
        found, read_json(found), "annotations", lambda each: (int(each["image_id"]), wording(each["caption"]))
    )
    for image, caption in pairs:
        captions[image].append(caption)
    return {image: " ".join(texts) for image, texts in captions.items()}


def _edition(name: str) -> list[str]:
    """What the names of a questions file and of its annotations have in common."""
    return re.findall(r"[a-z0-9]+", _ROLE_WORD.sub("", name)) if ".json" in name else [name]


def _annotation(record: Any) -> tuple[str, _Annotation]:
    answers = tuple(sys.intern(each["answer"]) for each in record["answers"])
    if not answers:
        raise LookupError("it has no answers")
    # Subsets often keep only the ids and the answers.
    return str(int(record["question_id"])), _Annotation(
        sys.intern(record.get("multiple_choice_answer") or max(answers, key=answers.count)),
        answers,
        sys.intern(record.get("question_type", "")) or None,
        Cells(("answer_type",), (sys.intern(record.get("answer_type", "")),)),
    )


def _records(location: str, document: Any, key: str, read: Callable[[Any], T]) -> Iterator[T]:
    if not isinstance(document, dict) or not isinstance(document.get(key), list):
        raise VqaPipeError(f'{redact(location)} is not VQA\'s: it must hold {{"{key}": [...]}}')
    for number, record in enumerate(document[key], 1):
        try:
            yield read(record)
        except LookupError as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            raise fault(location, number, cause, "item") from None
        except (TypeError, ValueError, AttributeError, OverflowError):
            cause = "expected an object with whole numbers as ids, and text as questions and answers"
            raise fault(location, number, cause, "item") from None


def _places(question: Question) -> list[Place]:
    if question.video_name:
        return [Place(question.video_name)]
    return [Place(prefix + question.video_id.zfill(12)) for prefix in _IMAGE_PREFIXES]


def _write(answered: Answered) -> str:
    # The official evaluator refuses a file that leaves a question out.
    return json_list(
        {"question_id": int(question.question_id or 0), "answer": answer or ""}
        for question, answer in answered
    )


def _answer(cell: str, question: Question) -> Predicted:
    """As written, because the metric has its own rules about case and spacing."""
    if cell and question.choices and cell not in question.choices:
        raise ValueError(f"{cell[:60]!r} is not one of the choices of question {question.question_id}")
    return cell or None


def _task(format: str) -> Dataset:
    return Dataset(
        partial(_read, format=format),
        partial(_recognises, multiple_choice=format == "vqa-mc"),
        files=r"(?!.*test-dev).*questions.*\.json",  # test-dev is a part of test
        places=_places,
        submission=Submission(".json", _write, lambda file: file.table, _answer),
        groups=("answer_type",),
    )


OPEN_ENDED = _task("vqa")
MULTIPLE_CHOICE = _task("vqa-mc")
