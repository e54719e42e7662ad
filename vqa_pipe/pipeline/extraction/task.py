"""The body of an extraction task: decode some recordings once each, and commit a part of every stream."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from vqa_pipe.errors import VideoError
from vqa_pipe.pipeline.decoding.messages import Failed, Finished, Order, Picture
from vqa_pipe.pipeline.decoding.process import DecoderProcess
from vqa_pipe.pipeline.extraction.conveyor import Conveyor, Feed, InHand
from vqa_pipe.pipeline.extraction.plan import Recording, Wanted, describe_source
from vqa_pipe.pipeline.extraction.workshop import Setup, Workshop, worker_workshop
from vqa_pipe.pipeline.running.task import Flag, Tally, Turn
from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.part import Target
from vqa_pipe.pipeline.store.writer import PartWriter, write_notes

Decoded = tuple[Wanted, InHand, Finished | Failed]


@dataclass(frozen=True)
class ExtractTask:
    folder: Folder
    generation: int
    targets: Mapping[str, Target]
    setup: Setup
    workshop: Workshop | None = field(
        default=None, compare=False
    )  # None on a cluster: workers have their own

    def __call__(self, jobs: list[Recording], turn: Turn) -> Tally:
        workshop = self.workshop or worker_workshop(self.setup, turn.threads)
        needed = {stream for job in jobs for each in job.wanted for stream in each.streams}
        loaded = {stream: workshop.load(self.targets[stream]) for stream in sorted(needed)}
        tally = Tally(devices={workshop.runtime.description})
        stopped = threading.Event()
        with ExitStack() as stack:
            feeds = {}
            for stream, (extractor, model) in loaded.items():
                writer = PartWriter(self.folder, self.targets[stream], workshop.runtime.made_with)
                feeds[stream] = Feed(extractor, model, stack.enter_context(writer))
            conveyor = Conveyor(feeds, workshop.pool, workshop.runtime.slots, tally)
            decoded: list[Decoded] = []
            with workshop.decoder(stopped) as decoder, _killed_on(turn.stop, decoder, stopped):
                for job in turn.share_of(jobs, lambda: sum(f.writer.bytes_appended for f in feeds.values())):
                    decoded += _decode(job, decoder, feeds, conveyor, turn)
            if stopped.is_set():
                conveyor.abandon()
            else:
                conveyor.finish()
            with tally.timing("writing"):
                self._commit(decoded, feeds, tally)
        return tally

    def give_up(self, job: Recording) -> Tally:
        error = VideoError(
            "crashed", f"{describe_source(job.wanted[0].clip).path} kills the worker that takes it"
        )
        return self._record_failures([(each, error) for each in job.wanted])

    def _commit(self, decoded: list[Decoded], feeds: Mapping[str, Feed], tally: Tally) -> None:
        failures = []
        for wanted, video, end in decoded:
            if video.error:
                failures.append((wanted, video.error))
            elif isinstance(end, Finished) and not video.unwritten:
                source = describe_source(
                    end.clip, end.stamp, fingerprint=end.fingerprint, duration=end.duration, clock=end.clock
                )
                for stream in wanted.streams:
                    feeds[stream].writer.keep(video, source)
                tally.done += 1
                tally.video_seconds += end.duration
                tally.busy_seconds["decoding"] += end.decode_seconds
        for feed in feeds.values():
            feed.writer.commit()
            tally.bytes += feed.writer.bytes_appended
        tally.add(self._record_failures(failures))

    def _record_failures(self, failures: list[tuple[Wanted, VideoError]]) -> Tally:
        notes = [
            describe_source(
                wanted.clip, fingerprint=wanted.fingerprint, cause=error.cause, detail=error.detail
            )
            for wanted, error in failures
        ]
        write_notes(self.folder, self.generation, notes)
        return Tally(failed={wanted.clip.video_id: str(error) for wanted, error in failures})


def _decode(
    job: Recording, decoder: DecoderProcess, feeds: Mapping[str, Feed], conveyor: Conveyor, turn: Turn
) -> Iterator[Decoded]:
    wanted = {each.clip.video_id: each for each in job.wanted}
    orders = [
        Order(each.clip, {name: feeds[name].extractor.view for name in each.streams}) for each in job.wanted
    ]
    kinds = {feeds[name].extractor.recipe["kind"]: name for name in orders[0].views}
    counted = kinds.get("frames") or kinds.get("regions") or kinds["motion"]  # by the progress line
    video = InHand()
    with closing(decoder.decode(orders)) as messages:
        for message in messages:
            if isinstance(message, Picture):
                conveyor.add(video, message)
                turn.advance(0, 0, message.stream == counted)
                continue
            if isinstance(message, Failed):
                video.error = message.error
            conveyor.end_video(video, message.duration if isinstance(message, Finished) else 0)
            yield wanted[message.clip.video_id], video, message
            video = InHand()


@contextmanager
def _killed_on(stop: Flag, decoder: DecoderProcess, stopped: threading.Event) -> Iterator[None]:
    """Kill the decoder when the run is told to stop, even in the middle of a long or hung video."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(0.1):
            if stop.is_set():
                stopped.set()
                decoder.close()
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
