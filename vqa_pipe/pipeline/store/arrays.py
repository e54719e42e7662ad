"""A part's arrays: written shard by shard through zarr, and read back by checked byte ranges.

Reads do not go through zarr-python, which fills a missing chunk with zeros and takes many times as long.
"""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vqa_pipe.errors import DamagedStoreError
from vqa_pipe.pipeline.store.folder import Folder
from vqa_pipe.pipeline.store.nodes import METADATA

CHUNK_BYTES = 64 * 1024
CHUNKS_PER_SHARD = 128
MAX_SHARD_BYTES = 16 * 1024**2  # matters only where one row is larger than a chunk should be


@dataclass
class Layout:
    """Where an array's rows lie. Chunks hold whole rows, uncompressed."""

    dtype: str
    row_shape: list[int]
    chunk_rows: int
    shard_chunks: int
    offsets: list[int] = field(default_factory=list)  # each chunk's first byte in its shard
    crc32: list[int] = field(default_factory=list)  # of each chunk
    ranges: list[list[int]] = field(default_factory=list)  # each video's first row, and the one past its last

    @property
    def shard_rows(self) -> int:
        return self.chunk_rows * self.shard_chunks

    @property
    def chunk_bytes(self) -> int:
        return self.chunk_rows * math.prod(self.row_shape) * np.dtype(self.dtype).itemsize

    def shard_key(self, shard: int) -> str:
        return ".".join(["c", str(shard)] + ["0"] * len(self.row_shape))

    def shards_of(self, start: int, stop: int) -> range:
        return range(start // self.shard_rows, -(-stop // self.shard_rows)) if stop > start else range(0)


class ArrayWriter:
    """Appends rows, holding at most one shard in memory. `put` stores a file of the array's folder."""

    def __init__(self, example: np.ndarray, put: Callable[[str, bytes], None]) -> None:
        row_shape = list(example.shape[1:])
        row_bytes = math.prod(row_shape) * example.itemsize
        chunk_rows = max(1, CHUNK_BYTES // row_bytes)
        shard_chunks = min(CHUNKS_PER_SHARD, max(1, MAX_SHARD_BYTES // row_bytes))
        self.layout = Layout(example.dtype.str, row_shape, chunk_rows, shard_chunks)
        self.rows = 0
        self._put = put
        self._buffer = np.zeros((self.layout.shard_rows, *row_shape), example.dtype)

    def append(self, rows: np.ndarray) -> None:
        while len(rows):
            held = self.rows % len(self._buffer)
            taken, rows = rows[: len(self._buffer) - held], rows[len(self._buffer) - held :]
            self._buffer[held : held + len(taken)] = taken
            self.rows += len(taken)
            if held + len(taken) == len(self._buffer):
                self._write_shard(self._buffer)

    def close(self) -> None:
        held = self.rows % len(self._buffer)
        if self.rows < len(self._buffer):  # shrink the grid to fit, so that little of it is padding
            self.layout.shard_chunks = max(1, -(-held // self.layout.chunk_rows))
            self.layout.chunk_rows = max(1, -(-held // self.layout.shard_chunks))
        if held:
            self._write_shard(self._buffer[:held])
        files: dict[str, Any] = {}
        self._zarr_array(files, self.rows)
        self._put(METADATA, files[METADATA].to_bytes())

    def _write_shard(self, rows: np.ndarray) -> None:
        layout = self.layout
        files: dict[str, Any] = {}
        self._zarr_array(files, len(rows))[:] = rows
        shard = files.pop(layout.shard_key(0)).to_bytes()
        # A shard ends with an offset and a length for each chunk, and then four bytes of checksum.
        table = np.frombuffer(shard[-16 * layout.shard_chunks - 4 : -4], "<u8")
        offsets = table[::2][: -(-len(rows) // layout.chunk_rows)].tolist()
        self._put(layout.shard_key(len(layout.offsets) // layout.shard_chunks), shard)
        layout.offsets += offsets
        layout.crc32 += [zlib.crc32(shard[offset : offset + layout.chunk_bytes]) for offset in offsets]

    def _zarr_array(self, files: dict[str, Any], rows: int) -> Any:
        import zarr

        layout = self.layout
        return zarr.create_array(
            files,
            shape=(rows, *layout.row_shape),
            dtype=layout.dtype,
            chunks=(layout.chunk_rows, *layout.row_shape),
            shards=(layout.shard_rows, *layout.row_shape),
            compressors=[{"name": "crc32c"}],
            chunk_key_encoding={"name": "default", "separator": "."},
            config={"write_empty_chunks": True},
            zarr_format=3,
        )


@dataclass(frozen=True, repr=False)
class StoredRows:
    """One video's rows of one array."""

    folder: Folder
    key: str
    layout: Layout
    start: int
    stop: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.stop - self.start, *self.layout.row_shape)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.layout.dtype)

    def __len__(self) -> int:
        return self.stop - self.start

    def __repr__(self) -> str:
        return f"StoredRows({self.shape}, {self.dtype})"

    def __getitem__(self, rows: slice | int, /) -> np.ndarray:
        wanted = range(self.start, self.stop)[rows]
        if isinstance(wanted, int):
            return self._read(wanted, wanted + 1)[0]
        if not wanted:
            return np.empty((0, *self.layout.row_shape), self.dtype)
        low, high = sorted((wanted[0], wanted[-1]))
        values = self._read(low, high + 1)
        return values if wanted.step == 1 else values[:: wanted.step].copy()

    def _read(self, start: int, stop: int) -> np.ndarray:
        """Rows of the whole array. Each is copied once, out of a chunk that has been checked."""
        layout = self.layout
        values = np.empty((stop - start, *layout.row_shape), self.dtype)
        into, row_bytes = values.data.cast("B"), values.strides[0]
        chunks = range(start // layout.chunk_rows, (stop - 1) // layout.chunk_rows + 1)
        skipped, filled = start % layout.chunk_rows * row_bytes, 0
        for shard in layout.shards_of(start, stop):
            first = shard * layout.shard_chunks
            within = range(max(chunks.start, first), min(chunks.stop, first + layout.shard_chunks))
            for chunk in self._chunks(f"{self.key}/{layout.shard_key(shard)}", within):
                piece = chunk[skipped : skipped + len(into) - filled]
                into[filled : filled + len(piece)] = piece
                skipped, filled = 0, filled + len(piece)
        return values

    def _chunks(self, key: str, chunks: range) -> Iterator[memoryview]:
        size = self.layout.chunk_bytes
        offsets = self.layout.offsets[chunks.start : chunks.stop]
        first = min(offsets)
        content = self.folder.read(key, first, max(offsets) + size)
        if content is None:
            raise damaged(self.folder, key, "is missing")
        for chunk, offset in zip(chunks, offsets, strict=True):
            piece = memoryview(content)[offset - first : offset - first + size]
            if len(piece) != size or zlib.crc32(piece) != self.layout.crc32[chunk]:
                raise damaged(self.folder, key, "is damaged")
            yield piece


def damaged(folder: Folder, key: str, problem: str) -> DamagedStoreError:
    return DamagedStoreError(
        f"{folder}/{key} {problem}. `vqa-pipe verify` names the videos, and the command that wrote them "
        "repairs them. If `gc` ran after the store was opened, open it again"
    )
