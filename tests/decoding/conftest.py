import pytest

from vqa_pipe.pipeline.decoding.clock import Clock


@pytest.fixture
def decoded_frames(monkeypatch):
    """Grows by one for each frame that leaves a decoder in this process."""
    seen, place = [], Clock.place
    monkeypatch.setattr(Clock, "place", lambda clock, frame: seen.append(frame.pts) or place(clock, frame))
    return seen
