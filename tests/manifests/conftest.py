import uuid

import fsspec
import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file below tmp_path, exactly as given, and return its path."""

    def write(name, content=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture(params=["disk", "url"])
def folder_of(request, tmp_path):
    """Fill a folder with empty files, on a disk and then behind a URL, and return its location."""
    root = str(tmp_path) if request.param == "disk" else f"memory://{uuid.uuid4().hex}"

    def folder_of(*names, **texts):
        for name, text in {**dict.fromkeys(names, ""), **texts}.items():
            with fsspec.open(f"{root}/{name}", "wb", auto_mkdir=True, expand=False) as file:
                file.write(text.encode())
        return root

    return folder_of
