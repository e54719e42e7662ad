"""One reader for each format of questions."""

from vqa_pipe.manifests.datasets import daquar, envqa, knowit, msvd, nextqa, table, tgif, tvqa, vqa, zjb
from vqa_pipe.manifests.datasets.contract import Dataset

# A file has the first format that recognises it. Those that are not tables with a header go first.
DATASETS: dict[str, Dataset] = {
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
