"""What the tasks in one process share: loaded models, the threads that run them, and idle decoders."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.contract import Choice, Extractor, Model
from vqa_pipe.extractors.hardware import available_cores
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.pipeline.decoding.process import DecoderProcess
from vqa_pipe.pipeline.store.part import Target, differences

MAX_DECODER_THREADS = 4


def default_lanes(cores: int) -> int:
    """Decoders at once. Two at least, so that one fills the gap while the other opens a file or commits."""
    return max(2, cores // 2)


@dataclass(frozen=True)
class Setup:
    choices: tuple[tuple[str, Choice], ...]  # with their streams' names
    device: str
    precision: str
    timeout_seconds: float


class Workshop:
    def __init__(self, setup: Setup, threads: int | None = None, lanes: int | None = None) -> None:
        self.runtime = Runtime(setup.device, setup.precision, threads)
        self.pool = ThreadPoolExecutor(self.runtime.slots, thread_name_prefix="model")
        cores = threads or available_cores()
        self.decoder_threads = min(max(1, cores // (lanes or default_lanes(cores))), MAX_DECODER_THREADS)
        self._setup = setup
        self._loaded: dict[str, tuple[Extractor, Model]] = {}
        self._idle: list[DecoderProcess] = []
        self._loading = threading.Lock()

    def load(self, target: Target) -> tuple[Extractor, Model]:
        with self._loading:
            loaded = self._loaded.get(target.stream)
            if loaded is None or loaded[0].recipe != target.recipe:
                extractor = resolve(dict(self._setup.choices)[target.stream])
                if extractor.recipe != target.recipe:
                    difference = differences(extractor.recipe, target.recipe)
                    raise VqaPipeError(f"a worker has other weights for {target.stream!r}: {difference}")
                loaded = self._loaded[target.stream] = extractor, extractor.load(self.runtime)
            return loaded

    def start_decoders(self, count: int) -> None:
        self._idle += [
            DecoderProcess(self.decoder_threads, self._setup.timeout_seconds) for _ in range(count)
        ]

    @contextmanager
    def decoder(self, stopped: threading.Event) -> Iterator[DecoderProcess]:
        """Lend a decoder. It is kept for the next task unless `stopped` is set by then."""
        with self._loading:
            if not self._idle:
                self.start_decoders(1)
            decoder = self._idle.pop()
        try:
            yield decoder
        except BaseException:
            stopped.set()
            raise
        finally:
            if stopped.is_set():
                decoder.close()
            else:
                self._idle.append(decoder)

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)
        while self._idle:
            self._idle.pop().close()


_opening = threading.Lock()
_kept = lru_cache(maxsize=2)(Workshop)


def worker_workshop(setup: Setup, threads: int | None) -> Workshop:
    """On a cluster, models load once per worker and stay loaded for its later tasks."""
    with _opening:
        return _kept(setup, threads)
