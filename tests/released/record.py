"""Record a tiny store, a run of each head, and what they give. Every later release must give the same.

    python -m tests.released.record tests/released/v2 /corpus

Run it once for each new format version, and never again for that one. The second folder is made for the
generated videos, and its name is stored with them.
"""

import json
import shutil
import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np

import vqa_pipe
from tests.checkpoints import i3d_checkpoint
from tests.running import FRAMES_AND_REGIONS, contents, write_corpus
from tests.tubes import toys
from vqa_pipe.heads.settings import HEADS

QUESTION, ANSWERS = "which scene is this?", ("first", "second", "third")
NARROW = {"embedding": 2, "state": 2}


def answers(folder):
    """Each run's answer, confidence and span for one question."""
    return {
        run.name: list(astuple(vqa_pipe.ask(run, "001", QUESTION, folder / "store", choices=ANSWERS))[:4])
        for run in sorted((folder / "runs").iterdir())
    }


def arrays(folder):
    return {"/".join(key): values for key, values in contents(folder / "store").items()}


def record(folder, corpus):
    write_corpus(corpus, len(ANSWERS))
    (corpus / "broken.mp4").write_text("not a video")
    motion = shutil.copy(i3d_checkpoint(), corpus / "i3d.ckpt")
    vqa_pipe.extract(corpus, folder / "store", **FRAMES_AND_REGIONS, motion=f"i3d:{motion}")
    vqa_pipe.segment(folder / "store", min_score=0)

    rows = [
        f"{number:03},{QUESTION},{answer},{'|'.join(ANSWERS)},Scene {number} is the {answer}.\n"
        for number, answer in enumerate(ANSWERS)
    ]
    (corpus / "qa.csv").write_text("video_id,question,answer,choices,reason\n" + "".join(rows))
    (corpus / "open.csv").write_text("video_id,question,answer,options_given,reason\n" + "".join(rows))
    for head in HEADS:
        settings = {"hidden": 4, **(NARROW if head in ("vqa-bow", "vqa-lstm", "vqa-deeper") else {})}
        qa = corpus / ("qa.csv" if head.startswith("rock") else "open.csv")
        vqa_pipe.train(
            qa, folder / "runs" / head, folder / "store", head=head, epochs=1, head_settings=settings
        )
    np.savez_compressed(folder / "arrays.npz", **arrays(folder))
    (folder / "answers.json").write_text(json.dumps(answers(folder), indent=1) + "\n")


def record_tubes(folder, corpus):
    """On toy grids, since a real one takes a megabyte a second."""
    videos = toys.invent(2)
    store = toys.write_store(folder / "grids", videos)
    table = toys.write_table(corpus / "tubes.csv", videos, dict.fromkeys(videos, "train"))
    settings = toys.SMALL | {"hidden": 8}
    vqa_pipe.train(table, folder / "tuber", store, epochs=5, learning_rate=0.02, head_settings=settings)
    vqa_pipe.detect(folder / "tuber", store=store, keep=True)


if __name__ == "__main__":
    record(*map(Path, sys.argv[1:]))
    record_tubes(*map(Path, sys.argv[1:]))
