"""One HDF5 file, with each stored array at KIND/ARRAY/VIDEO."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import h5py
from h5py import h5d, h5f, h5p, h5s, h5t

from vqa_pipe.manifests.video import Rows
from vqa_pipe.pipeline.exporting.contract import Job
from vqa_pipe.pipeline.exporting.names import names_for
from vqa_pipe.pipeline.store.columns import blocks


def write(job: Job, path: Path) -> dict[str, str]:
    # A slash makes a group, and `a` cannot be both the group of `a/b` and a dataset.
    groups = {each[:at] for each in job.store for at, char in enumerate(each) if char == "/"}
    names = names_for(job.store, lambda each: each not in groups and not {"", ".", ".."} & {*each.split("/")})
    durations = []
    with _created(path) as file:
        copy = _Copier(file)
        for kind, recipe in job.recipes.items():
            file.create_group(kind).attrs["recipe"] = json.dumps(recipe)
        for video in job.videos():
            durations.append(video.duration)
            for kind in job.recipes.keys() & video.streams.keys():
                for array, rows in video.streams[kind].arrays.items():
                    copy(rows, f"{kind}/{array}/{names[video.video_id]}")
        ids = [each.replace("\0", r"\0") for each in names]  # HDF5 text cannot hold a NUL
        file.create_dataset("videos/video_id", data=ids, dtype=h5py.string_dtype())
        file.create_dataset("videos/name", data=list(names.values()), dtype=h5py.string_dtype())
        file["videos/duration"] = durations
    return names


class _Copier:
    """Makes datasets through h5py's low level, as `create_dataset` is slow beside a short video."""

    def __init__(self, file: h5py.File) -> None:
        self._file = file.id
        self._link, self._dataset = h5p.create(h5p.LINK_CREATE), h5p.create(h5p.DATASET_CREATE)
        self._link.set_create_intermediate_group(True)
        self._link.set_char_encoding(h5t.CSET_UTF8)
        self._dataset.set_obj_track_times(False)
        self._type_of = cache(h5t.py_create)

    def __call__(self, rows: Rows, name: str) -> None:
        stored_as, space = self._type_of(rows[:0].dtype), h5s.create_simple(rows.shape)
        dataset = h5d.create(self._file, name.encode(), stored_as, space, self._dataset, self._link)
        for block in blocks(rows):
            values = rows[block]
            if values.shape == rows.shape:
                dataset.write(h5s.ALL, h5s.ALL, values, stored_as)
            else:
                h5py.Dataset(dataset)[block] = values


@contextmanager
def _created(path: Path) -> Iterator[h5py.File]:
    """A write that fails, as on a full disk, raises `OSError`."""
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)  # it is emptied as a dataset is freed, and a failure there crashes HDF5
    file = h5py.File(h5f.create(os.fsencode(path), h5f.ACC_EXCL, fapl=access))
    try:
        yield file
        file.close()
    except (RuntimeError, ValueError) as error:
        number = re.search(r"errno = (\d+)", str(error))
        raise OSError(int(number[1]), "") if number else OSError(str(error)) from None
    finally:
        with suppress(OSError, RuntimeError):
            file.close()
