"""Decode videos to ResNet-50's input at 4 FPS, on every core, and print the seconds and the pictures.

    python benchmarks/peers/decoders.py decord|torchcodec|ffmpeg|vqa-pipe VIDEO...

The seconds leave out imports, which would count against torchcodec.
"""

import os
import subprocess
import sys
import time

import av
import numpy as np

FPS, SHORT_SIDE = 4, 235


def with_decord():
    import decord

    def read(video, height, width):
        reader = decord.VideoReader(video, width=width, height=height)
        return reader.get_batch(np.arange(0, len(reader), reader.get_avg_fps() / FPS).astype(int)).asnumpy()

    return read


def with_torchcodec():
    from torchcodec.decoders import VideoDecoder
    from torchcodec.transforms import Resize

    def read(video, height, width):
        decoder = VideoDecoder(video, num_ffmpeg_threads=0, transforms=[Resize((height, width))])
        wanted = np.arange(0, len(decoder), decoder.metadata.average_fps / FPS).astype(int)
        return decoder.get_frames_at(wanted.tolist()).data

    return read


def with_ffmpeg():
    import imageio_ffmpeg

    def read(video, height, width):
        command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", "-i", video]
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
        messages = decode([order], threads=len(os.sched_getaffinity(0)))
        return [message.rgb for message in messages if isinstance(message, Picture)]

    return read


def scaled_size(video):
    with av.open(video) as file:
        size = file.streams.video[0].codec_context.height, file.streams.video[0].codec_context.width
    return [side * SHORT_SIDE // min(size) for side in size]


def main(name, *videos):
    peers = {"decord": with_decord, "torchcodec": with_torchcodec, "ffmpeg": with_ffmpeg}
    read, sizes = peers.get(name, with_vqa_pipe)(), list(map(scaled_size, videos))
    began = time.perf_counter()
    pictures = sum(len(read(video, *size)) for video, size in zip(videos, sizes, strict=True))
    print(time.perf_counter() - began, pictures)


if __name__ == "__main__":
    main(*sys.argv[1:])
