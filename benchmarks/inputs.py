"""Re-encode some real footage into the sets that `benchmarks.speed` times: one folder for each.

    python -m benchmarks.inputs FOLDER VIDEO...

The videos play one after another, from the start again if they run out, and each set goes on where the last
one stopped.
"""

import sys
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av

FPS = 30
CODECS = {
    "h264": ("libx264", {"preset": "veryfast"}),
    "hevc": ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none"}),
    "av1": ("libsvtav1", {"preset": "11"}),
}
# Width, height, codec, megabits a second, files, and the seconds of each.
SETS = {
    "240p-long": (426, 240, "h264", 0.4, 1, 60),
    "240p-tiny": (426, 240, "h264", 0.4, 50, 0.5),
    "720p-hevc": (1280, 720, "hevc", 2, 2, 10),
    "1080p-h264": (1920, 1080, "h264", 6, 2, 15),
    "1080p-av1": (1920, 1080, "av1", 3, 2, 5),
    "2160p-h264": (3840, 2160, "h264", 30, 1, 5),
}


def main(folder, *videos):
    footage = (frame for video in cycle(videos) for frame in av.open(video).decode(video=0))
    for name, (width, height, codec, megabits, files, seconds) in SETS.items():
        Path(folder, name).mkdir(parents=True)
        for number in range(files):
            with av.open(f"{folder}/{name}/{number:02}.mp4", "w") as file:
                stream = file.add_stream(CODECS[codec][0], FPS, options=CODECS[codec][1])
                encoder = stream.codec_context
                encoder.width, encoder.height, encoder.bit_rate = width, height, int(megabits * 1e6)
                for pts, frame in enumerate(islice(footage, int(seconds * FPS))):
                    scaled = frame.reformat(width, height, "yuv420p")
                    scaled.pts, scaled.time_base, scaled.pict_type = pts, Fraction(1, FPS), 0
                    file.mux(stream.encode(scaled))
                file.mux(stream.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
