"""Names for videos, where a format cannot hold every id."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection

MAX_NAME_BYTES = 200  # leaves room for a suffix within a file system's 255
MAX_PATH_BYTES = 700
_STAND_IN = re.compile(r"~[0-9a-f]{16}$", re.IGNORECASE)
# What Linux, macOS or Windows would refuse, hide or read as another name.
_UNFIT_NAME = re.compile(r'[<>:"\\|?*]|^[. ]|[. ]$|^$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)
_OWN_FILE = re.compile(r"\.(npy|vtt|json)/", re.IGNORECASE)  # a folder must not take a file's name


def names_for(ids: Collection[str], fits: Callable[[str], bool]) -> dict[str, str]:
    """Each id itself if it fits, and otherwise a stand-in that no other id can get."""
    return {
        each: each if each.isprintable() and not _STAND_IN.search(each) and fits(each) else _stand_in(each)
        for each in ids
    }


def file_names(ids: Collection[str]) -> dict[str, str]:
    """Relative paths that stay apart on a disk that ignores case. A slash makes a folder."""
    spellings = Counter(map(_folded, ids))

    def fits(video_id: str) -> bool:
        if spellings[_folded(video_id)] > 1 or _OWN_FILE.search(video_id):
            return False
        return len(video_id.encode()) <= MAX_PATH_BYTES and all(
            len(name.encode()) <= MAX_NAME_BYTES and not _UNFIT_NAME.search(name)
            for name in video_id.split("/")
        )

    return names_for(ids, fits)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKD", text.upper()).casefold()


def _stand_in(video_id: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "_", video_id)[:60]
    return f"{readable}~{hashlib.sha256(video_id.encode(errors='surrogatepass')).hexdigest()[:16]}"
