"""One reader for each format of questions."""

from dataclasses import replace

from vqa_pipe import plugins
from vqa_pipe.manifests.datasets import daquar, envqa, knowit, msvd, nextqa, table, tgif, tvqa, vqa, zjb
from vqa_pipe.manifests.datasets.contract import Dataset
from vqa_pipe.manifests.datasets.files import QaFile
from vqa_pipe.manifests.locations import as_id
from vqa_pipe.manifests.question import Question, split_named

# A file has the first format that recognises it. Those that are not tables with a header go first.
_BUILT_IN: dict[str, Dataset] = {
    "vqa": vqa.OPEN_ENDED,
    "vqa-mc": vqa.MULTIPLE_CHOICE,
    "zjb": zjb.ZJB,
    "daquar": daquar.DAQUAR,
    "envqa": envqa.ENVQA,
    "knowit": knowit.KNOWIT,
    "nextqa": nextqa.MULTIPLE_CHOICE,
    "nextqa-open": nextqa.OPEN_ENDED,
    "msvd": msvd.MSVD,
    "msrvtt": msvd.MSRVTT,
    "tgif-action": tgif.task("action"),
    "tgif-transition": tgif.task("transition"),
    "tgif-count": tgif.task("count"),
    "tgif-frameqa": tgif.task("frameqa"),
    "tvqa": tvqa.TVQA,
    "table": table.TABLE,
}


def _adopt(plugin: plugins.Plugin) -> Dataset:
    """Only `--format` chooses a plugin, so installing one never changes how another file is read."""
    read_file = plugin.load()

    def checked(question: Question) -> Question:
        if not isinstance(question, Question):
            raise TypeError(f"it gave a {type(question).__name__} in place of a Question")
        split = split_named(question.split) if question.split else None
        if question.split and not split:
            raise ValueError(f"the split {question.split!r} is not train, val or test")
        return replace(question, video_id=as_id(question.video_id), split=split, format=plugin.name)

    def read(file: QaFile) -> list[Question]:
        with plugin.blamed():
            return list(map(checked, read_file(file)))

    return Dataset(read, recognises=lambda _: False)


DATASETS = plugins.Extensible("readers", _adopt, _BUILT_IN)
