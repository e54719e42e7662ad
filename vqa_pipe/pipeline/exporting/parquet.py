"""One kind as a Parquet table, with a row for each frame, region, window, event or tube's box."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from vqa_pipe.manifests.video import Video
from vqa_pipe.pipeline.exporting.contract import Job
from vqa_pipe.pipeline.store.columns import LEADING, VOCABULARIES, blocks, columns

GROUP_BYTES = 32 * 1024**2
GROUP_PIECES = 10_000  # short videos' arrays weigh more than their values

Piece = dict[str, np.ndarray]


def write(job: Job, path: Path) -> None:
    ((kind, recipe),) = job.recipes.items()
    pieces = chain.from_iterable(_pieces(kind, video) for video in job.videos())
    tables = (_table(group, recipe) for group in _groups(pieces))
    table = next(tables)
    schema = table.schema.with_metadata({"vqa_pipe.recipe": json.dumps(recipe)})
    plain = [
        name for name in schema.names if name != "features"
    ]  # these two cost time on features, for nothing
    with (
        path.open("xb") as file,
        parquet.ParquetWriter(file, schema, use_dictionary=plain, write_statistics=plain) as writer,
    ):
        writer.write_table(table)
        del table
        for table in tables:
            writer.write_table(table)


def _pieces(kind: str, video: Video) -> Iterator[Piece]:
    """At least one, though it has no rows, so that an empty table has its columns."""
    stream = video.streams[kind]
    for rows in list(blocks(stream.arrays.get("features", stream.arrays[LEADING[kind]]))) or [slice(0, 0)]:
        piece = {"video_id": np.array([video.video_id], object).repeat(rows.stop - rows.start)}
        if kind == "events":
            objects = np.array(["; ".join(names) for names in video.event_objects[rows]], object)
            start, end = video.events[rows].T
            piece |= {
                "event": np.arange(rows.start, rows.stop),
                "start": start,
                "end": end,
                "objects": objects,
            }
        else:
            piece |= columns(kind, stream, rows)
        if "features" in stream.arrays:
            piece["features"] = stream.read("features", rows)
        yield piece


def _groups(pieces: Iterator[Piece]) -> Iterator[list[Piece]]:
    group: list[Piece] = []
    size = 0
    for piece in pieces:
        if size >= GROUP_BYTES or len(group) >= GROUP_PIECES:
            yield group
            group, size = [], 0
        group.append(piece)
        size += sum(values.nbytes for values in piece.values())
    yield group


def _table(group: list[Piece], recipe: Mapping[str, Any]) -> pa.Table:
    table = {}
    for name in group[0]:
        values = np.concatenate([piece[name] for piece in group])
        if name in VOCABULARIES:
            table[name] = pa.array(recipe[VOCABULARIES[name]], pa.string()).take(values)
        elif values.ndim == 2:
            table[name] = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        else:
            table[name] = pa.array(values, pa.string() if values.dtype == object else None)
    return pa.table(table)
