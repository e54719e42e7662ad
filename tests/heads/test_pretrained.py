"""Word vectors and sentence encoders."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.heads.synthetic import THINGS, ask, fit, naming_task, score_on
from vqa_pipe.errors import VqaPipeError
from vqa_pipe.heads.answering import Answerer
from vqa_pipe.heads.data.glove import read_word_vectors
from vqa_pipe.heads.layers.sentences import SentenceEncoder

SYNONYMS = {"cup": "mug", "knife": "blade", "teddy bear": "plush", "sink": "basin"}


def test_word_vectors_carry_over_to_words_that_training_never_saw(tmp_path):
    rng = np.random.default_rng(0)
    meanings = {"unasked": rng.normal(size=20)}
    for thing, synonym in SYNONYMS.items():
        meanings |= dict.fromkeys([*thing.split(), synonym], rng.normal(size=20))
    file = tmp_path / "vectors.txt"
    file.write_text("".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in meanings.items()))
    questions, videos = naming_task()
    questions = [
        replace(each, answer=SYNONYMS[each.answer], choices=tuple(SYNONYMS.values()))
        if each.split == "test"
        else replace(each, choices=THINGS)
        for each in questions
    ]
    record = fit(questions, videos, tmp_path / "run", word_vectors=str(file))
    file.unlink()
    assert score_on("test", questions, videos, tmp_path / "run")["score"] >= 85
    assert "unasked" not in record.vocabulary.words
    assert record.settings.word_vectors == "vectors.txt"


def test_the_forms_that_published_files_take(tmp_path):
    file = tmp_path / "vectors.txt"
    file.write_bytes(
        b"\xef\xbb\xbf6 2\nCup 1 1\r\ncup 2 2 \nCUP 3 3\ncup of tea 4 4\n\xff 5 5\n\nParis 6 -6e-1"
    )
    vectors = read_word_vectors(str(file), {"cup", "paris", "yak"})
    assert {word: list(each) for word, each in vectors.items()} == {
        "cup": [2, 2],
        "paris": [6, np.float32(-0.6)],
    }


def test_a_real_glove_file(data):
    vectors = read_word_vectors(str(data / "annotations/glove/zjb_vocab.300d.txt"), {"what", "video"})
    assert [each.shape for each in vectors.values()] == [(300,)] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read .* No such file"),
        (b"", "it is empty"),
        (b"PK\x03\x04\x14\x00", "line 1 is not a word followed by numbers.*unpack"),
        (b"a,1,2\n", "line 1 is not a word"),
        (b"a 1 2\nb 1", "line 2 has 1 numbers, and the first has 2"),
        (b"a 1 2\ncup 1 nan\n", "line 2 .* not finite"),
        (b"a 1 2\n", "none of the 1 words"),
    ],
)
def test_bad_word_vectors_are_explained(tmp_path, content, message):
    if content is not None:
        (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(VqaPipeError, match=message):
        read_word_vectors(str(tmp_path / "vectors.txt"), {"cup"})


def save_encoder(folder, seed):
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "what", "is", "it", "?", "!"]
    BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    return str(folder)


def test_a_sentence_encoder_reads_questions_and_choices_and_is_pinned(tmp_path, monkeypatch):
    """These texts differ only in punctuation, which the head's own words leave out."""
    encoder = save_encoder(tmp_path / "encoder", seed=0)
    questions, videos = naming_task()
    questions = [
        replace(each, text=text, answer=answer, choices=choices)
        for each in questions
        for text, answer, choices in [
            ("it?", "asked", ()),
            ("it!", "told", ()),
            ("what", "is!", ("is!", "is?")),
        ]
    ]
    embedded, embed = [], SentenceEncoder._embed
    monkeypatch.setattr(
        SentenceEncoder, "_embed", lambda self, texts: embedded.extend(texts) or embed(self, texts)
    )
    fit(questions, videos, tmp_path / "run", sentence_encoder=encoder, epochs=5)
    assert len(embedded) == len(set(embedded))
    assert ask(tmp_path / "run", questions[:3], videos) == ["asked", "told", "is!"]

    save_encoder(tmp_path / "encoder", seed=1)
    with pytest.raises(VqaPipeError, match="other weights"):
        Answerer(tmp_path / "run")


def test_an_encoder_with_only_pickled_weights_is_refused(tmp_path):
    folder = tmp_path / "encoder"
    save_encoder(folder, seed=0)
    shutil.move(folder / "model.safetensors", folder / "pytorch_model.bin")
    with pytest.raises(VqaPipeError, match=r"cannot load the sentence encoder .* safetensors"):
        fit(*naming_task(), tmp_path / "run", sentence_encoder=str(folder))
    assert not (tmp_path / "run").exists()
