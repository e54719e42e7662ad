"""The folder that a report is written to."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vqa_pipe.errors import UsageError, VqaPipeError

MARK = ".vqa-pipe-report"
SCRATCH = ".partial"
OWN = ("assets", "videos", "run.html", "index.html")  # all that a report ever replaces


@contextmanager
def report_folder(out: Path) -> Iterator[Path]:
    """Give a scratch folder, whose content takes the place of an earlier report once it is complete."""
    scratch = out / SCRATCH
    try:
        if out.exists() and not (out.is_dir() and ((out / MARK).exists() or not any(out.iterdir()))):
            raise UsageError(f"{out} is not a report, and is not an empty folder; name another with --out")
        is_new, was_report = not out.exists(), (out / MARK).exists()
        out.mkdir(parents=True, exist_ok=True)
        (out / MARK).touch()
        shutil.rmtree(scratch, ignore_errors=True)  # of a run that was killed
        try:
            (scratch / "new").mkdir(parents=True)
            yield scratch / "new"
            for name in OWN:
                with suppress(FileNotFoundError):
                    (out / name).rename(scratch / name)
                with suppress(FileNotFoundError):
                    (scratch / "new" / name).rename(out / name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if not was_report and [each.name for each in out.iterdir()] == [MARK]:
                (out / MARK).unlink()
                if is_new:
                    out.rmdir()
    except OSError as error:
        raise VqaPipeError(f"cannot write the report to {out}: {error.strerror or error}") from None
