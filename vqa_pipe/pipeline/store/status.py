"""What a store holds, from its index alone."""

from collections import defaultdict
from typing import Any

from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import DEFAULT_STORE, FORMAT_VERSION, Location, find_store
from vqa_pipe.pipeline.store.part import DERIVED_KINDS


def status(store: Location = DEFAULT_STORE) -> dict[str, Any]:
    """Counts, hours, bytes, each stream's recipe, and the failures by cause, as JSON."""
    index = Index(find_store(store))
    streams: dict[str, dict[str, Any]] = {
        name: {"videos": 0, "bytes": 0, "parts": 0, "recipe": part.recipe, "made_with": []}
        for name, part in index.streams.items()
    }
    durations: dict[str, float] = {}
    stream_counts: dict[str, int] = defaultdict(int)
    for part in (part for part in index.parts if part.stream in streams):
        stream, live = streams[part.stream], list(index.live_entries(part))
        stream["videos"] += len(live)
        stream["bytes"] += part.size
        stream["parts"] += 1
        if part.made_with not in stream["made_with"]:
            stream["made_with"].append(part.made_with)
        for entry in live if part.recipe["kind"] not in DERIVED_KINDS else ():
            durations[part.ids[entry.position]] = part.value("duration", entry.position)
            stream_counts[part.ids[entry.position]] += 1

    failures = index.failures()
    causes: dict[str, dict[str, str]] = defaultdict(dict)
    for video_id, failure in sorted(failures.items()):
        causes[failure.cause][video_id] = failure.detail
    done = durations.keys() - failures.keys()
    extracted = sum(index.kind(name) not in DERIVED_KINDS for name in streams)
    return {
        "store": str(index.folder),
        "format": FORMAT_VERSION,
        "videos": {"done": len(done), "failed": len(failures)},
        "lacking_a_stream": sum(stream_counts[video_id] < extracted for video_id in done),
        "hours": sum(durations.values()) / 3600,
        "bytes": sum(stream["bytes"] for stream in streams.values()),
        "streams": streams,
        "failures": dict(causes),
    }
