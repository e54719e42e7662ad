from inspect import signature

import pytest

import vqa_pipe
from vqa_pipe.pipeline.extraction.execution import Execution, ExecutionOptions
from vqa_pipe.pipeline.extraction.options import StreamOptions, choose_streams
from vqa_pipe.pipeline.segmentation.settings import SegmentOptions, SegmentSettings


@pytest.mark.parametrize(
    ("options", "taker"),
    [(StreamOptions, choose_streams), (ExecutionOptions, Execution), (SegmentOptions, SegmentSettings)],
)
def test_the_typed_keywords_are_those_that_are_taken(options, taker):
    assert options.__annotations__ == {name: p.annotation for name, p in signature(taker).parameters.items()}


def test_a_misspelt_keyword_names_the_nearest():
    with pytest.raises(TypeError, match=r"extract\(\) got .* 'presets'; did you mean 'preset'"):
        vqa_pipe.extract("videos", presets="light")
    with pytest.raises(TypeError, match=r"segment\(\) got an unexpected keyword argument 'colour'$"):
        vqa_pipe.segment(colour="red")
