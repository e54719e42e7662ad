"""The example in docs/extending.md, installed as it is written, and plugins that go wrong."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import cli
from vqa_pipe import extending, open_store
from vqa_pipe.extractors.catalog import resolve
from vqa_pipe.extractors.runtime import Runtime
from vqa_pipe.plugins import PluginError

PAGE = Path(__file__).parents[2] / "docs/extending.md"
BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    (source / "my_plugins.py").write_text(BLOCKS["python"])
    (source / "pyproject.toml").write_text(BLOCKS["toml"])
    install = ["install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", *install, source], check=True)
    return target


@pytest.fixture(scope="module")
def job(site, scenes, tmp_path_factory):
    """The folder in which the page's commands ran, and what each printed."""
    folder = tmp_path_factory.mktemp("job")
    shutil.copytree(scenes[0], folder / "videos")
    (folder / "qa.txt").write_text("\n".join(map("|".join, scenes[1])))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(site)
        results = {line.split()[1]: cli(*shlex.split(line)[1:]) for line in BLOCKS["sh"].splitlines()}
        results["ask"] = cli("ask", "run", "videos/garden/4.mp4", "where is this?")
    assert all(result.exit_code == 0 for result in results.values()), [
        each.output for each in results.values()
    ]
    return folder, {name: result.stdout for name, result in results.items()}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leave what pip would of a package of one module."""

    def add(package, code, **groups):
        (tmp_path / f"{package}.py").write_text(f"from vqa_pipe.extending import *\n{code}")
        (info := tmp_path / f"{package}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        points = (f"[vqa_pipe.{group}]\n{name} = {package}:thing\n" for group, name in groups.items())
        (info / "entry_points.txt").write_text("".join(points))
        monkeypatch.syspath_prepend(tmp_path)
        sys.modules.pop(package, None)

    (tmp_path / "qa.csv").write_text("video_id,question,answer\na,what?,this\n")
    monkeypatch.chdir(tmp_path)
    return add


def test_the_example_is_short_and_works(job):
    assert len((BLOCKS["python"] + BLOCKS["toml"]).splitlines()) < 40
    printed = job[1]
    assert "product (heads) from my-plugins" in printed["doctor"]
    assert "Score 100.00" in printed["evaluate"] and "Head product; frames colours" in printed["evaluate"]
    assert printed["ask"].startswith("garden")


def test_only_naming_a_plugin_imports_it(job, site):
    script = (
        "import sys; from vqa_pipe.cli import main\n"
        "open('qa.csv', 'w').write('video_id,question,answer\\na,what?,this')\n"
        "for line in 'train --help', 'status', 'stats qa.csv', 'segment':\n"
        "    main(line.split(), standalone_mode=False)\n"
        "from vqa_pipe.extending import Extractor, Question\n"
        "print({'my_plugins', 'torch'} & sys.modules.keys())"
    )
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=job[0], env=environment, text=True)
    assert printed.endswith("\nset()\n")


@pytest.mark.parametrize("name", ["planted", "planted:thing", "planted.thing"])
@pytest.mark.parametrize("entry", ['"head": "product"', '"model": "colours"'])
def test_a_run_cannot_have_a_module_imported(job, site, install, monkeypatch, name, entry):
    install("planted", "thing = None")
    monkeypatch.syspath_prepend(site)
    record = shutil.copytree(job[0] / "run", Path("run")) / "run.json"
    record.write_text(record.read_text().replace(entry, f'{entry.split()[0]} "{name}"'))
    result = cli("ask", "run", job[0] / "videos/hall/0.mp4", "where?")
    assert result.exit_code and name in result.stderr and "planted" not in sys.modules


def test_a_built_in_name_wins_and_doctor_says_so(install):
    install("usurper", "raise SystemExit", heads="tsea", readers="table", frames="resnet18", motion="i3d")
    assert cli("stats", "qa.csv", "--format", "table").exit_code == 0
    assert resolve(extending.Choice("frames", "resnet18", 4)).recipe["model"] == "timm/resnet18.a1_in1k"
    with pytest.raises(extending.UsageError, match="I3D needs a weights file"):
        resolve(extending.Choice("motion", "i3d", 4))
    result = cli("doctor", "--json")
    problems = json.loads(result.stdout)["problems"]
    assert (
        result.exit_code == 1 and [each.endswith("that name is built in") for each in problems] == [True] * 4
    )


def test_a_name_that_two_packages_claim_is_refused(install):
    for package in ("one", "two"):
        install(package, "thing = list", readers="twice")
    assert (
        "one and two each have a plugin named 'twice'" in cli("stats", "qa.csv", "--format", "twice").stderr
    )


@pytest.mark.parametrize(
    ("name", "group", "code", "cause"),
    [
        ("a", "readers", "import absent_library", "No module named 'absent_library'"),
        ("b", "readers", "thing = 3", "neither a function nor a class"),
        ("c", "readers", "thing = lambda file: [{}]", "a dict in place of a Question"),
        ("d", "readers", "thing = lambda file: [Question('a', 'b', 'c', 'd')]", "split 'd'"),
        ("e", "heads", "class thing: pass", "not a subclass"),
        ("f", "heads", "raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_nothing_else(install, name, group, code, cause):
    install("broken", code, **{group: name})
    result = cli("train", "qa.csv", "--out", "run", "--head" if group == "heads" else "--format", name)
    assert result.exit_code == 1 and f"plugin {name!r} of the package broken" in result.stderr
    assert cause in result.stderr and "Traceback" not in result.stderr
    assert cli("stats", "qa.csv").exit_code == 0


def test_an_extractor_is_tried_before_any_video(install):
    run = "lambda pictures: [{'features': pictures.mean(axis=(0, 1, 2))}]"
    install(
        "flat", f"thing = lambda choice: Extractor({{}}, View(4), lambda _: Model({run}, 1))", frames="flat"
    )
    with pytest.raises(PluginError, match=r"gave \{'features': \(3,\)\}"):
        resolve(extending.Choice("frames", "flat", 4)).load(Runtime("cpu"))


def test_a_detector_and_a_motion_model(install, scenes):
    code = """
import numpy as np
def thing(choice):
    found = dict(features=np.ones((2, 3)), boxes=np.ones((2, 4)), scores=np.r_[0.1, 0.9], labels=np.r_[0, 1])
    rows = best_regions(choice, **found) if choice.kind == "regions" else {"features": np.ones((1, 5))}
    model = Model(lambda batch: [dict(rows) for _ in batch], 2)
    window = 2 if choice.kind == "motion" else 1
    return Extractor({"labels": ["cat", "dog"]}, View(choice.fps), lambda _: model, window)
"""
    install("both", code, regions="mine", motion="mine")
    models = ["--regions", "mine", "--frames", "none", "--motion", "mine"]
    assert cli("extract", scenes[0] / "hall/0.mp4", *models).exit_code == 0
    video = open_store("features.zarr")["0"]
    assert list(video.regions[0].labels) == ["dog"] and video.motion.shape[1] == 5


def test_every_public_name_exists():
    assert all(getattr(extending, name) for name in extending._IN_HEADS)
