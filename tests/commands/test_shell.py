"""Help, completion, and how much is said."""

import logging
import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import COMMAND, cli, start
from vqa_pipe import __version__
from vqa_pipe.cli import main, options, printing
from vqa_pipe.extractors.catalog import PRESETS
from vqa_pipe.pipeline.running.backlog import Progress

PAGE = (Path(__file__).parents[2] / "docs/cli.md").read_text()


@pytest.mark.parametrize("name", ["", *main.commands])
def test_help_has_examples_that_parse(name):
    after = cli(*name.split(), "--help").stdout.partition("Example")[2]
    lines = [shlex.split(line)[1:] for line in after.splitlines() if line.strip().startswith("vqa-pipe ")]
    assert any(words[0] == name or not name for words in lines)
    for command, *arguments in lines:
        with main.make_context("vqa-pipe", [command]) as root:
            assert not main.commands[command].make_context(command, arguments, root).args


def test_the_manual_has_every_command():
    assert [name for name in main.commands if f"`{name}`" not in PAGE] == []
    assert list(options.PRESET.choices) == list(PRESETS)
    assert cli("--version").stdout.endswith(f" {__version__}\n")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ev", "evaluate"),
        ("extract --pres", "--preset"),
        ("extract --preset l", "light"),
        ("extract --motion r3", "r3d_18"),
        ("train --settings absent --weights absent --head ts", "tsea"),
        ("stats --format kn", "knowit"),
        ("extract vid", "-o default"),  # which is how bash is told to complete a path
        ("status --store f", "-o default"),
    ],
)
def test_the_manuals_line_makes_bash_complete(line, offered, tmp_path):
    (tmp_path / "vqa-pipe").write_text(f'#!/bin/bash\nexec {shlex.join(COMMAND)} "$@"')
    (tmp_path / "vqa-pipe").chmod(0o755)
    script = f"""
        PATH={shlex.quote(str(tmp_path))}:$PATH
        compopt() {{ echo "$@"; }}
        {re.search(r"`(eval .*bash_source.*)`", PAGE)[1]}
        COMP_WORDS=(vqa-pipe {line}) COMP_CWORD={len(line.split())}
        _vqa_pipe_completion vqa-pipe
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


@pytest.fixture
def talk(monkeypatch):
    """Make `gc` say one thing of each kind."""

    def callback(**_):
        with printing.progress_line() as show:
            show(Progress(1, 4, 80, 0.25, 20.0))
        for level in ("debug", "info", "warning"):
            getattr(logging.getLogger("vqa_pipe.stage"), level)(f"{level} https://me:secret@host/\x1b[2J")
        printing.echo("result")

    monkeypatch.setattr(main.commands["gc"], "callback", callback)


def test_a_log_has_plain_lines(talk):
    lines = ["1/4 videos, 4.0 frames/s, 60 s left", r"info https://host/\x1b[2J"]
    assert cli("gc").stderr.splitlines() == [*lines, r"warning https://host/\x1b[2J"]


@pytest.mark.parametrize("place", [0, 1])
def test_quiet_and_verbose_go_before_or_after_the_command(talk, place):
    quiet, verbose = (cli(*[["gc", flag], [flag, "gc"]][place]) for flag in ("-q", "--verbose"))
    assert quiet.stdout == verbose.stdout == "result\n"
    assert re.fullmatch(r"warning .*\n", quiet.stderr)
    assert re.fullmatch(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*\n){4}", verbose.stderr)


def test_verbose_shows_the_options_and_where_an_error_arose(tmp_path):
    said = cli("status", "-v", "--store", tmp_path).stderr
    assert f"store='{tmp_path}'" in said and "Traceback" in said
    assert said.splitlines()[-1].startswith("Error: there is no store")


def test_a_terminal_gets_one_line_that_is_redrawn(monkeypatch):
    reader, writer = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(writer, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        printing.start_logging()
        with printing.progress_line() as show:
            show(Progress(1, 4, 0, 0.25, 1.0))
        terminal.write("end")
        terminal.flush()
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(reader, 1000)
    os.close(reader)
    assert shown == b"\r\033[K1/4 videos, 1.0 videos/s, 3 s left\r\033[Kend"


@pytest.mark.parametrize("arguments", [["--help"], ["stats", "qa.csv"]])
def test_a_closed_pipe_ends_quietly(tmp_path, arguments):
    (tmp_path / "qa.csv").write_text("video_id,question,answer\na,what?,this\n")
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*arguments, stdout=writer, cwd=tmp_path)
    os.close(writer)
    assert process.communicate()[1] == ""
