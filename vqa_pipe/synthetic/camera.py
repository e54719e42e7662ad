"""Film a story: in each event the camera turns to a thing, a hand acts on it, and the result is shown."""

from collections.abc import Iterable, Iterator
from math import pi, sin
from pathlib import Path
from random import Random

import av
from PIL import Image

from vqa_pipe.synthetic import hands, things
from vqa_pipe.synthetic.rooms import SURFACE, Room, spot_x
from vqa_pipe.synthetic.story import FPS, MOVE, Story, Thing

WIDTH, HEIGHT = 320, 240
EYE_LEVEL = 150
TURN_FRAMES = 2
ACTING = (0.2, 0.55)  # the part of an event in which the thing changes
SHAKE = 2.5  # pixels
LIFT = 22  # pixels by which a carried thing rises


def film(story: Story, room: Room, rng: Random) -> Iterator[Image.Image]:
    """Each frame, as WIDTH x HEIGHT RGB."""
    skin = rng.choice(hands.SKINS)
    now = dict(story.things)
    gaze = story.events[0].before.spot
    shake_x = shake_y = 0.0
    for event in story.events:
        came_from, aim, zoom = gaze, rng.uniform(-10, 10), rng.uniform(0.92, 1.06)
        for frame in range(len(event.frames)):
            progress = _eased((frame / len(event.frames) - ACTING[0]) / (ACTING[1] - ACTING[0]))
            turned = _eased((frame + 1) / (TURN_FRAMES + 1))
            thing = now[event.kind] = event.partway(progress)
            gaze = came_from + (thing.spot - came_from) * turned
            shake_x, shake_y = (0.6 * each + rng.gauss(0, SHAKE) for each in (shake_x, shake_y))
            view = View(room, spot_x(gaze) + aim + shake_x, EYE_LEVEL + shake_y, zoom)

            for other in now.values():
                if other is not thing:
                    view.add_thing(other)
            lift = LIFT * sin(pi * progress) if event.action is MOVE else 0
            view.add_thing(thing, lift)
            if frame >= TURN_FRAMES:
                dx, dy = (pixels * (1 - progress) for pixels in hands.GESTURES[event.action].start)
                view.add(hands.picture_of(event.action, skin), spot_x(thing.spot) + dx, EYE_LEVEL + dy - lift)
            yield view.picture.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR)


class View:
    """The part of a room about the point (x, y), onto which sprites are laid in the room's coordinates."""

    def __init__(self, room: Room, x: float, y: float, zoom: float) -> None:
        width, height = round(WIDTH / zoom), round(HEIGHT / zoom)
        self.left, self.top = round(x - width / 2), round(y - height / 2)
        self.picture = room.picture.crop((self.left, self.top, self.left + width, self.top + height))

    def add(self, sprite: Image.Image, x: float, y: float) -> None:
        corner = round(x - sprite.width / 2) - self.left, round(y - sprite.height / 2) - self.top
        self.picture.paste(sprite, corner, sprite)

    def add_thing(self, thing: Thing, lift: float = 0) -> None:
        self.add(things.picture_of(thing), spot_x(thing.spot), SURFACE - 0.42 * things.SIZE - lift)


def write_video(path: Path, pictures: Iterable[Image.Image], fps: int = FPS) -> None:
    with av.open(path, "w") as container:
        # With one thread the file does not depend on how many cores made it.
        options = {"preset": "ultrafast", "crf": "23", "threads": "1"}
        stream = container.add_stream("libx264", rate=fps, options=options)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        frame = av.VideoFrame(WIDTH, HEIGHT, "rgb24")  # one frame, so that its converter is set up once
        for index, picture in enumerate(pictures):
            frame.planes[0].update(picture.tobytes())
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _eased(share: float) -> float:
    share = min(max(share, 0), 1)
    return share * share * (3 - 2 * share)
