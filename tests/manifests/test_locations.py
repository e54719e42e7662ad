import random
import string
import subprocess
import sys

import pytest

from vqa_pipe.manifests.locations import frame_files, is_image, is_url, redact


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("open https://me:pw@host/x.mp4?sig=1&b=2: 403", "open https://host/x.mp4: 403"),
        ("url='s3://KEY:se/cr+et@bucket/k.mp4' failed", "url='s3://bucket/k.mp4' failed"),
        ("https://token@host/a and ftp://me:p@ss@host/b", "https://host/a and ftp://host/b"),
        ("https://host/my clip.mp4?sig=1 is gone", "https://host/my clip.mp4 is gone"),
        ("simplecache::https://me:pw@host:8080/x?t", "simplecache::https://host:8080/x"),
    ],
)
def test_redact_removes_credentials(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "text", ["/data/what?.mp4", "s3://b/logo@2x.mp4", "http://h:80/a@b", "see s3://b/x. Is it me@home?"]
)
def test_redact_leaves_other_text(text):
    assert redact(text) == text


def test_no_secret_survives_redaction():
    rng = random.Random(0)
    for _ in range(300):
        password, signature = ("".join(rng.choices(string.ascii_letters + "/+=%-_", k=30)) for _ in range(2))
        before, after = rng.choice([("", ""), ("'", "'"), ("(", "), then"), ("at ", ": 403")])
        text = f"{before}https://me:{password}@host/a.mp4?X-Sig={signature}{after}"
        assert redact(text) == f"{before}https://host/a.mp4{after}"


def test_urls_and_images_are_recognised():
    assert all(map(is_url, ["s3://b/k", "HTTPS://h/k", "simplecache::s3://b/k"]))
    assert not any(map(is_url, ["a.mp4", "/data/http://x", "12:30.mp4"]))
    assert all(map(is_image, ["a.JPG", "https://h/a.png?sig=a/b.c", "s3://b/why?.jpg"]))
    assert not any(map(is_image, ["a.gif", "a.jpg/b", "jpg"]))


def test_frames_come_in_numeric_order_without_strays(folder_of):
    frames = [f"f{number}.jpg" for number in range(1, 120)]
    shuffled = random.Random(0).sample(frames, len(frames))
    folder = folder_of(*shuffled, "._f1.jpg", ".DS_Store", "poster.jpg", "f3.txt", "f0.jpg/f5.jpg")
    assert frame_files(folder) == [f"{folder}/{name}" for name in frames]


def test_importing_it_is_light():
    code = "import sys, vqa_pipe.manifests.locations; sys.exit(bool({'fsspec', 'torch'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
