"""Locations are strings: a local path or an fsspec URL. Decoder processes import this, so it stays light."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from vqa_pipe.errors import UsageError
from vqa_pipe.extras import require


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


# Lower case, with the dot, as `suffix` returns them.
IMAGE_SUFFIXES = _suffixes("avif bmp heic heif jfif jp2 jpe jpeg jpg pgm png pnm ppm tif tiff webp")
VIDEO_SUFFIXES = _suffixes(
    "264 265 3g2 3gp 3gpp amv apng asf av1 avc avi dav divx dv f4v flv gif h261 h263 h264 h265 hevc ivf "
    "m1v m2p m2t m2ts m2v m4v mj2 mjpeg mjpg mkv mov mp4 mpe mpeg mpg mts mxf nut obu ogg ogm ogv qt rm "
    "rmvb tod ts vob webm wmv wtv y4m"
)
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
AUDIO_SUFFIXES = _suffixes("aac ac3 aif aiff amr ape caf flac m4a m4b mka mp2 mp3 oga opus wav weba wma")

_SYSTEM_NAMES = frozenset(
    {"__macosx", "@eadir", "$recycle.bin", "system volume information", "thumbs.db", "desktop.ini"}
)
_URL = re.compile(r"(?:[a-z]\w*::)*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
# A secret key may hold slashes, so `name:` reaches to the @, unless it is a host and its port.
_USER = re.compile(r"://(?:[^\s/@:\[]*:(?!\d+/)[^\s@]{0,512}@)?(?:[^\s/?]*@)?")
_QUERY = re.compile(
    r"""( ://[^\s?]*+ (?: (?:[ ][^\s?:]++){1,8} (?=\?[\w-]+=) )? )  # a file name may hold spaces
        (?: \? \S*? (?= ['")\],.:;]{0,3} (?:\s|$) ) )?  # the sentence keeps its punctuation""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"(\d+)")


def is_url(location: str) -> bool:
    return "://" in location and _URL.match(location) is not None


def is_web(location: str) -> bool:
    """Whether the location is an HTTP URL, in which `?` starts a query and `%20` is a space."""
    return location[:8].lower().startswith(("http://", "https://"))


def redact(text: str) -> str:
    """The text without the user, password and query string of any URL in it."""
    if "@" in text:
        text = _USER.sub("://", text)
    return _QUERY.sub(r"\1", text) if "?" in text else text


def unreadable(location: str, error: Exception) -> UsageError:
    """The error to raise, `from None`, when a file system fails on a location that the user named."""
    shown = redact(location)
    if isinstance(error, FileNotFoundError) and error.__cause__ is None:
        return UsageError(f"{shown} does not exist")
    cause = error.__cause__ or error
    # A library may quote credentials outside a URL, where `redact` cannot tell them from other words.
    detail = getattr(cause, "strerror", None) or (str(cause) if shown == location else "")
    return UsageError(f"cannot read {shown}: {redact(detail) or type(cause).__name__}")


def as_id(text: str) -> str:
    """One spelling for an id, whether its accents come from a Mac's disk, an old archive or a table."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())


def expanded(location: str | os.PathLike[str]) -> str:
    """The location with a leading `~` as the home folder. No shell does that for a call from Python."""
    return os.path.expanduser(location)  # noqa: PTH111 - a `Path` would spoil a URL


def absolute(location: str, folder: str = "") -> str:
    """A URL, or a normalised absolute path. A relative path starts at `folder`, or the working folder."""
    if is_url(location):
        if not location.startswith("file://"):
            return location
        location = unquote(location.removeprefix("file://").removeprefix("localhost"))
    if location.startswith("~/"):
        location = str(Path.home()) + location[1:]
    if not location.startswith("/") and is_url(folder):
        scheme, _, path = folder.partition("://")
        return f"{scheme}://{os.path.normpath(f'{path}/{location}')}"
    if not location.startswith("/"):
        location = f"{folder or Path.cwd()}/{location}"
    return os.path.normpath(location.replace("//", "/"))


def _without_query(location: str) -> str:
    """An object's key may hold a question mark, but the path of an HTTP URL may not."""
    if "?" not in location or not is_url(location):
        return location
    return re.split(r"\?" if is_web(location) else r"\?[\w-]+=", location, maxsplit=1)[0]


def parent(location: str) -> str:
    """The folder of an absolute location. A query belongs to the file alone."""
    return _without_query(location).rpartition("/")[0] or "/"


def base_name(location: str) -> str:
    """The last part of a path, or of a URL's path."""
    return _without_query(location).rstrip("/").rpartition("/")[2]


def suffix(location: str) -> str:
    """The extension in lower case, with its dot, or ''."""
    stem, dot, extension = base_name(location).rpartition(".")
    return dot + extension.lower() if stem else ""


def default_id(location: str, folder: str = "", *, is_folder: bool = False) -> str:
    """The path below `folder`, or the name of what lies elsewhere, without a file's extension."""
    top = folder.rstrip("/") + "/"
    location = _without_query(location)
    if "@" in location and is_url(location):
        location, top = _USER.sub("://", location), _USER.sub("://", top)
    name = location[len(top) :].rstrip("/") if folder and location.startswith(top) else ""
    name = name or base_name(location)
    stem, _, extension = name.rpartition(".")
    if stem and not is_folder and "/" not in extension:
        name = stem
    return as_id(unquote(name) if is_web(location) else name)


def is_image(location: str) -> bool:
    return suffix(location) in IMAGE_SUFFIXES


def is_stray(name: str) -> bool:
    """Whether a file or folder of this name is an operating system's litter, hidden, or a store."""
    name = name.lower()
    return name.startswith(".") or name.endswith(".zarr") or name in _SYSTEM_NAMES


def is_frame(name: str) -> bool:
    """Whether a file of this name is a numbered image."""
    return is_image(name) and not is_stray(name) and _NUMBER.search(name.rpartition(".")[0]) is not None


def require_driver(url: str) -> None:
    """Name the extra that the URL needs, if it is missing."""
    if url.startswith(("s3://", "s3a://")):
        require("s3fs", redact(url))


def filesystem(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, and the path within it."""
    import fsspec

    require_driver(url)
    try:
        return fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise unreadable(url, error) from None


def frame_files(folder: str) -> list[str]:
    """The numbered images directly in a folder, with `2.jpg` before `10.jpg`."""
    if is_url(folder):
        fs, path = filesystem(folder)
        names = [
            base_name(entry["name"]) for entry in fs.ls(path, detail=True) if entry["type"] != "directory"
        ]
    else:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if not entry.is_dir()]
    return [f"{folder.rstrip('/')}/{name}" for name in sorted(filter(is_frame, names), key=_natural_order)]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    parts = _NUMBER.split(name.lower())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name
