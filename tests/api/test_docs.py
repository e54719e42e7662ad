"""The examples in docs/api.md and docs/export.md, as they are written."""

import re
import shlex
from pathlib import Path

import vqa_pipe
from tests.media import write_video
from tests.running import cli

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_api_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["video_id,question,answer,split"]
    for seed, (name, split) in enumerate(
        {"kitchen": "train", "hall": "train", "a": "val", "b": "test"}.items()
    ):
        write_video(tmp_path / f"videos/{name}.mp4", seconds=0.5, fps=8, seed=seed)
        rows.append(f"{name},where is this?,{name},{split}")
    Path("qa.csv").write_text("\n".join(rows))
    scope = {}
    for code in examples("api.md", "python"):
        exec(code, scope)
    assert scope["batch"]["frames"].shape == (4, 2, 2048)


def test_the_api_page_names_everything_public():
    page = (DOCS / "api.md").read_text()
    assert [name for name in vqa_pipe.__all__ if not re.search(rf"[`.]{name}\b", page)] == []


def test_the_export_page_runs(copied, monkeypatch):
    monkeypatch.chdir(copied.parent)
    for line in examples("export.md", "sh")[0].splitlines():
        assert cli(*shlex.split(line)[1:]).exit_code == 0
    exec("".join(examples("export.md", "python")), {})
