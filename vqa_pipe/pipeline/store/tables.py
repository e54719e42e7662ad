"""A store's videos, detections, events and tubes as pandas data frames."""

from typing import TYPE_CHECKING, Any

import numpy as np

from vqa_pipe.errors import UsageError
from vqa_pipe.extras import require
from vqa_pipe.pipeline.segmentation.table import EventRow, event_rows
from vqa_pipe.pipeline.store.columns import VOCABULARIES, columns, row_count

if TYPE_CHECKING:
    import pandas

    from vqa_pipe.pipeline.store.reader import Store

TABLES = ("videos", "detections", "events", "tubes")
_COUNTED = {"frames": "frames", "regions": "detections", "motion": "motion_windows", "events": "events"}


def as_pandas(store: "Store", table: str) -> "pandas.DataFrame":
    if table not in TABLES:
        raise UsageError(f"there is no table of {table!r}; the tables are {', '.join(TABLES)}")
    pd = require("pandas", f"the table of {table}")
    if table == "videos":
        return _videos(pd, store)
    if table == "events":
        store.entries_of("events")
        return pd.DataFrame(list(event_rows(store)), columns=list(EventRow._fields))
    return _boxes(pd, store, "regions" if table == "detections" else table)


def _videos(pd: Any, store: "Store") -> "pandas.DataFrame":
    """The count is missing, not 0, where a video lacks the stream."""
    counted = {kind: column for kind, column in _COUNTED.items() if kind in store.streams}
    rows = [
        [video_id, video.duration, video.path]
        + [row_count(kind, video.streams[kind]) if kind in video.streams else None for kind in counted]
        for video_id, video in store.items()
    ]
    table = pd.DataFrame(rows, columns=["video_id", "duration", "path", *counted.values()])
    return table.astype(dict.fromkeys(counted.values(), "Int64"))


def _boxes(pd: Any, store: "Store", kind: str) -> "pandas.DataFrame":
    """Text is categorical, as there may be many millions of rows."""
    streams = {video_id: store.reader.stream(entry) for video_id, entry in store.entries_of(kind).items()}
    counts = [row_count(kind, stream) for stream in streams.values()]
    table: dict[str, Any] = {}
    start = 0
    for stream, count in zip(streams.values(), counts, strict=True):
        for name, values in columns(kind, stream).items():
            if name not in table:
                table[name] = np.empty(sum(counts), values.dtype)
            table[name][start : start + count] = values
        start += count
    for name in table.keys() & VOCABULARIES:
        table[name] = pd.Categorical(stream.recipe[VOCABULARIES[name]]).take(table[name])
    return pd.DataFrame({"video_id": pd.Categorical(list(streams)).repeat(counts), **table}, copy=False)
