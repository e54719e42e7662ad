"""Small models and stores, saved as real ones are."""

import numpy as np
import torch

import vqa_pipe
from vqa_pipe.pipeline.store import upkeep
from vqa_pipe.pipeline.store.damage import Findings
from vqa_pipe.pipeline.store.index import Index
from vqa_pipe.pipeline.store.nodes import find_store
from vqa_pipe.pipeline.store.part import Target
from vqa_pipe.pipeline.store.writer import PartWriter

WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] what who is it ? cup knife teddy bear sink red blue green amy raj"
IDS = {word: at for at, word in enumerate(WORDS.split())}
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 1}


def save_tiny_bert(folder, seed=0):
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    BertTokenizer(vocab=IDS).save_pretrained(folder)
    torch.manual_seed(seed)
    BertForSequenceClassification(BertConfig(vocab_size=len(IDS), num_labels=1, **SIZES)).save_pretrained(
        folder
    )
    return str(folder)


def save_tiny_captioner(folder, pictures):
    """An image-to-text model, fitted to say each picture's key."""
    import transformers as hf

    torch.manual_seed(0)
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(
        hf.ViTConfig(image_size=16, patch_size=8, **SIZES), hf.BertConfig(vocab_size=len(IDS), **SIZES)
    )
    special = {"decoder_start_token_id": IDS["[CLS]"], "eos_token_id": IDS["[SEP]"], "pad_token_id": 0}
    config.update(special)
    model, processor = hf.VisionEncoderDecoderModel(config), hf.ViTImageProcessor(size=16)
    model.generation_config.update(**special)
    pixels = processor(images=list(pictures.values()), return_tensors="pt").pixel_values
    labels = torch.tensor([[IDS[word], IDS["[SEP]"]] for word in pictures])
    optimiser = torch.optim.Adam(model.eval().parameters(), 3e-3)
    for _ in range(80):
        optimiser.zero_grad()
        model(pixel_values=pixels, labels=labels).loss.backward()
        optimiser.step()
    for part in (model, processor, hf.BertTokenizer(vocab=IDS)):
        part.save_pretrained(folder)
    return str(folder)


def write_people(store, sources, box=(0, 0, 1, 1)):
    """A segmented store in which a detector has found one person, in that box, at each whole second."""
    index = Index(find_store(store, may_be_new=True))
    upkeep.prepare(index, Findings([], {}), [])
    recipe = {"kind": "regions", "model": "made-up", "labels": ["cup", "person"]}
    with PartWriter(index.folder, Target("regions", index.next_generation, recipe)) as writer:
        for source in sources:
            times = np.arange(source.duration)
            count = len(times)
            arrays = {
                "times": times,
                "source_times": times,
                "ends": np.arange(count) + 1,
                "labels": np.ones(count, np.int16),
                "boxes": np.tile(np.float32(box), (count, 1)),
                "scores": np.ones(count, np.float32),
                "features": np.ones((count, 4), np.float16),
            }
            writer.append(source.video_id, arrays)
            writer.keep(source.video_id, source)
        writer.commit()
    vqa_pipe.segment(store, method="windows")
    return store


def settings(**values):
    return [f"--set={key}={value}" for key, value in values.items()]
