"""`--shard I/N`: independent jobs divide a corpus among themselves without talking."""

import hashlib
import re
from collections.abc import Callable

from vqa_pipe.errors import UsageError


def shard_filter(shard: str | None) -> Callable[[str], bool]:
    """Whether a video id is this job's. Jobs may count from 0 or from 1: N/N is the same as 0/N."""
    if shard is None:
        return lambda _: True
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", shard)
    if not match or not max(int(match[1]), 1) <= int(match[2]):
        raise UsageError(f"--shard takes I/N, such as 3/8, where I is at most N; not {shard!r}")
    number, count = int(match[1]), int(match[2])

    def is_ours(video_id: str) -> bool:
        digest = hashlib.sha256(video_id.encode(errors="backslashreplace")).digest()
        return int.from_bytes(digest[:8]) % count == number % count

    return is_ours
