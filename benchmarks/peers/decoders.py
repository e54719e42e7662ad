"""Decode videos to ResNet-50's input at 4 FPS, and print the seconds and the pictures.

    python benchmarks/peers/decoders.py decord|torchcodec|ffmpeg|vqa-pipe VIDEO...

As for a corpus, each core takes one video at a time. The seconds leave out imports, which
would count against torchcodec.
"""

import os
import subprocess
import sys
import time
from multiprocessing import get_context

import av
import numpy as np

FPS, SHORT_SIDE = 4, 235


def with_decord():
    import decord

    def read(video, height, width):
        reader = decord.VideoReader(video, width=width, height=height, num_threads=1)
        return reader.get_batch(np.arange(0, len(reader), reader.get_avg_fps() / FPS).astype(int)).asnumpy()

    return read


def with_torchcodec():
    from torchcodec.decoders import VideoDecoder
    from torchcodec.transforms import Resize

    def read(video, height, width):
        decoder = VideoDecoder(video, num_ffmpeg_threads=1, transforms=[Resize((height, width))])
        wanted = np.arange(0, len(decoder), decoder.metadata.average_fps / FPS).astype(int)
        return decoder.get_frames_at(wanted.tolist()).data

    return read


def with_ffmpeg():
    import imageio_ffmpeg

    def read(video, height, width):
        command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", "-filter_threads", "1"]
        command += ["-threads", "1", "-i", video]
        command += ["-vf", f"fps={FPS},scale={width}:{height}", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
        return np.frombuffer(subprocess.check_output(command), np.uint8).reshape(-1, height, width, 3)

    return read


def with_vqa_pipe():
    from vqa_pipe.extractors.view import View
    from vqa_pipe.manifests.clip import Clip
    from vqa_pipe.pipeline.decoding.messages import Order, Picture
    from vqa_pipe.pipeline.decoding.sampling import decode

    def read(video, height, width):
        order = Order(Clip("", video), {"": View(FPS, stretch=(height, width), interpolation="bicubic")})
        messages = decode([order], threads=1)
        return [message.rgb for message in messages if isinstance(message, Picture)]

    return read


def scaled_size(video):
    with av.open(video) as file:
        size = file.streams.video[0].codec_context.height, file.streams.video[0].codec_context.width
    return [side * SHORT_SIDE // min(size) for side in size]


def count(video):
    return len(READ(video, *scaled_size(video)))


if __name__ == "__main__":
    _, name, *videos = sys.argv
    READ = {"decord": with_decord, "torchcodec": with_torchcodec, "ffmpeg": with_ffmpeg}.get(
        name, with_vqa_pipe
    )()
    with get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        began = time.perf_counter()
        pictures = sum(pool.map(count, videos, chunksize=1))
        print(time.perf_counter() - began, pictures)
