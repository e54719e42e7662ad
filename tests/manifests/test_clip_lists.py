import functools
import random
import threading
import traceback
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vqa_pipe.errors import VqaPipeError
from vqa_pipe.manifests.clip import Clip
from vqa_pipe.manifests.sources import find_clips


def clips(manifest, **options):
    return find_clips([manifest], **options).clips


def test_paths_start_at_the_manifest_and_need_not_exist(folder_of):
    rows = ["v/a.mp4,007,1.5,2", "v\\b.mp4,,,", "../c.mp4,,NA,", "/else/d.mp4,,,", "Total,,1.5,2"]
    root = folder_of(**{"lists/m.csv": "\n".join(["path,video_id,start,end", *rows])})
    assert clips(f"{root}/lists/m.csv") == [
        Clip("007", f"{root}/lists/v/a.mp4", 1.5, 2),
        Clip("v/b", f"{root}/lists/v/b.mp4"),
        Clip("c", f"{root}/c.mp4"),
        Clip("d", "/else/d.mp4"),
    ]


def test_clips_of_one_recording_get_ids_that_do_not_depend_on_order(write):
    rows = ["a.mp4,0,10", "a.mp4,10,3600.125", "a.mp4,10,", "a.mp4,,", "a.mp4,0,10"]
    for seed in range(5):
        random.Random(seed).shuffle(rows)
        found = clips(write("m.csv", "\n".join(["Path,Start (s),End time", *rows])))
        assert sorted(clip.video_id for clip in found) == ["a", "a@0-10", "a@10-3600.125", "a@10-end"]


def test_every_spelling_of_a_time_gives_the_same_seconds(write):
    rng = random.Random(0)
    for _ in range(50):
        hours, minutes, seconds, cents = (rng.randrange(top) for top in (30, 60, 60, 100))
        whole = hours * 3600 + minutes * 60 + seconds
        spellings = [
            f"{whole}.{cents:02}",
            f"{whole},{cents:02}",
            f"{hours:02}:{minutes:02}:{seconds:02}.{cents:02}",
            f"{hours}:{minutes:02}:{seconds:02},{cents:02}0",
            f"{hours * 60 + minutes}:{seconds:02}.{cents:02}",
        ]
        manifest = write("m.csv", "path;start\n" + "".join(f"a.mp4;{each}\n" for each in spellings))
        assert [clip.start for clip in clips(manifest)] == [float(spellings[0])]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.mp4;x;5;5", "line 2: the end, 5, is not after the start"),
        ("a.mp4;x;1,500;", "line 2: .*ambiguous; write 1.500 or 1500"),
        *((f"a.mp4;x;{time};", "line 2: .*not a time") for time in ["-1", "inf", "1e999", "1:75", "1:61:00"]),
        (";x;;", "line 2: the 'path' cell is empty"),
        ("a.mp4;x;0;1\na.mp4;x;1;2", "from 0 s to 1 s and .* from 1 s to 2 s both have the id 'x'"),
    ],
)
def test_a_bad_row_is_refused(write, row, message):
    with pytest.raises(VqaPipeError, match=message):
        clips(write("m.csv", f"path;video_id;start;end\n{row}"))


def test_times_in_another_unit_are_not_ignored(write):
    with pytest.raises(VqaPipeError, match="'start_frame'"):
        clips(write("m.csv", "path,start_frame,end_frame\na.mp4,0,30"))


def test_one_file_may_have_two_given_ids(write):
    assert len(clips(write("m.jsonl", '{"path":"a.mp4","video_id":1}\n{"path":"a.mp4","video_id":2}'))) == 2


@pytest.mark.parametrize("name", ["m.txt", "m.csv"])
@pytest.mark.parametrize("top", ["", "\ufeff# batch 2\r\n", "path\r\n"])
def test_a_plain_list(write, name, top):
    found = clips(write(name, f'{top}a.mp4\r\n\r\n"v/b, c.mp4"  \r\n#1.mp4\r\n'))
    assert [clip.video_id for clip in found] == ["a", "v/b, c", "#1"]


@pytest.mark.parametrize("name", ["m.txt", "m.csv"])
@pytest.mark.parametrize("text", ["id,file\n1,a.mp4", "1,a.mp4\n2,b.mp4"])
def test_a_table_without_paths_is_no_plain_list(write, name, text):
    with pytest.raises(VqaPipeError, match="no column 'path'"):
        clips(write(name, text))


def test_a_row_may_name_a_folder_of_frames(write, tmp_path):
    write("run.1/1.jpg")
    manifest = write("m.txt", "run.1\na.mp4")
    assert clips(manifest, image_fps=5) == [
        Clip("run.1", f"{tmp_path}/run.1", image_fps=5),
        Clip("a", f"{tmp_path}/a.mp4"),
    ]
    with pytest.raises(VqaPipeError, match=r"line 1: .*--image-fps"):
        clips(manifest)


@pytest.fixture
def server(tmp_path):
    """The host and port at which tmp_path is served."""
    pytest.importorskip("aiohttp")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_credentials_reach_the_clip_but_not_its_id(write, server):
    write("m.csv", "path\nv/a.mp4")
    write("my clip.mp4", "pictures")
    root = f"http://me:SECRET@{server}"
    assert clips(f"{root}/m.csv?sig=SE/CRET") == [Clip("v/a", f"{root}/v/a.mp4")]
    video = f"{root}/my%20clip.mp4?sig=SE/CRET.x"
    assert clips(video) == [Clip("my clip", video)]


@pytest.mark.parametrize("name", ["gone.mp4", "columns.csv", "row.csv", "clash.txt", "nothing.csv"])
def test_credentials_stay_out_of_errors(write, server, name):
    root = f"http://me:SECRET@{server}"
    write("columns.csv", f"1,{root}/a.mp4?sig=SECRET\n")
    write("row.csv", "path,start\na.mp4,soon")
    write("clash.txt", f"{root}/x.mp4?sig=SECRET\n{root}/x.mkv?sig=SECRET")
    write("nothing.csv", "path")
    source = f"{root}/{name}?sig=SECRET"
    with pytest.raises(VqaPipeError) as caught:
        clips(source)
    printed = "".join(traceback.format_exception(caught.value))
    assert server in printed
    assert "SECRET" not in printed
