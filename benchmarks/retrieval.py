"""Time ROCK's retrieval over a large knowledge base: the generator's facts, or those of `--knowledge`.

python benchmarks/retrieval.py [--facts 20000] [--questions 50] [--threads 1] [--knowledge FILE]
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from vqa_pipe.heads.models.rock.embedder import Embedder
from vqa_pipe.heads.models.rock.knowledge import KnowledgeBase
from vqa_pipe.heads.models.rock.retrieval import Reranker, Retriever, recall
from vqa_pipe.heads.models.rock.settings import RockSettings
from vqa_pipe.manifests.facts import read_facts
from vqa_pipe.manifests.questions import Question, read_questions
from vqa_pipe.synthetic.knowledge import write_knowledge
from vqa_pipe.synthetic.lore import FACTS


def generated(count: int) -> tuple[list[str], list[Question]]:
    """At least `count` facts, and questions about them. No video is rendered."""
    video = {"split": "test", "events": [{"object": "cup", "color": "red", "action": "moving", "end": 2.0}]}
    with tempfile.TemporaryDirectory() as folder:
        write_knowledge(Path(folder), {f"v{n}": video for n in range(-(-count // len(FACTS)))}, seed=0)
        asked = [each for each in read_questions(f"{folder}/qa.csv") if each.type == "knowledge"]
        return read_facts(f"{folder}/facts.txt"), asked


@contextmanager
def timed(what: str, count: int = 1) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{what}: {cpu / count:.3f} s of CPU, {wall / count:.3f} s of wall time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=20_000)
    parser.add_argument("--questions", type=int, default=50)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--knowledge", help="Fill the base from this file, in place of generated facts.")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)

    settings, cpu = RockSettings(), torch.device("cpu")
    facts, questions = generated(options.facts)
    facts = read_facts(options.knowledge) if options.knowledge else facts
    questions = questions[:: max(1, len(questions) // options.questions)][: options.questions]
    embedder, reranker = Embedder(settings.embedder, cpu), Reranker(settings.reranker, cpu)
    with timed(f"Embedding and merging {len(facts):,} sentences"):
        base = KnowledgeBase().extended(facts, embedder, settings.duplicates)
    retriever = Retriever(base, embedder, reranker, settings.shortlist)
    with timed(f"Retrieval among {len(base.facts):,}, per question", len(questions)):
        found = [retriever.retrieve(each.text, each.choices) for each in questions]
    places = (base.position_of(each.columns["reason"]) for each in questions)
    if ranks := [
        retriever.rank_of(at, each) for at, each in zip(places, found, strict=True) if at is not None
    ]:
        print(recall(ranks))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main()
