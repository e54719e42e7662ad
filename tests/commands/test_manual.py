"""The README's and the tutorial's commands, as they are printed."""

import re
import shlex
from pathlib import Path

import pytest

from tests.media import write_video
from tests.running import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_its_commands_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["kitchen", "garden", "street"]):
        write_video(f"videos/{name}.mp4", seconds=0.25, fps=8, size=(64, 64), seed=seed)
    printed = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        if language == "csv":
            Path("qa.csv").write_text(block)
        elif language == "python":
            exec(block, {})
        for line in re.findall(r"^vqa-pipe (.*)", block, re.MULTILINE):
            result = cli(*shlex.split(line, comments=True))
            assert result.exit_code == 0, f"{line}: {result.output}"
            printed[line.split()[0]] = result.stdout
    assert printed["extract"].startswith("Extracted 3 videos")
    assert printed["ask"].startswith(("indoors", "outdoors"))
    assert Path("report/index.html").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
