"""Captions from an image-to-text model of the `transformers` library."""

from typing import Any

import numpy as np

from vqa_pipe import pretrained
from vqa_pipe.extractors.hardware import pick_device

MOST_TOKENS = 24
PROMPT = "Describe this picture in one short sentence."  # for a model that takes instructions


class Captioner:
    """`digest` identifies its weights."""

    def __init__(self, name: str, device: str = "auto") -> None:
        device = pick_device(device)
        with pretrained.loading("captioner", name, "an image-to-text model"):
            self._model, self._tokenizer, self._pictures, self._processor = pretrained.load(
                name, "AutoModelForImageTextToText", "AutoImageProcessor", "AutoProcessor"
            )
            self.digest = pretrained.weights_digest(self._model)
            self._model.to(device)
            if hasattr(self._pictures, "do_image_splitting"):  # tiles cost many times more, for fine print
                self._processor.image_processor.do_image_splitting = False

    def describe(self, rgb: np.ndarray) -> str:
        """uint8 (H, W, 3) -> a line of text, decoded greedily."""
        from PIL import Image

        inputs = self._inputs(Image.fromarray(rgb)).to(self._model.device)
        (ids,) = self._model.generate(**inputs, max_new_tokens=MOST_TOKENS, do_sample=False, num_beams=1)
        if "input_ids" in inputs and not self._model.config.is_encoder_decoder:
            ids = ids[inputs["input_ids"].shape[1] :]
        return " ".join(self._tokenizer.decode(ids, skip_special_tokens=True).split())

    def _inputs(self, picture: Any) -> Any:
        if not getattr(self._processor, "chat_template", None):
            return self._pictures(images=picture, return_tensors="pt")
        chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}]
        prompt = self._processor.apply_chat_template(chat, add_generation_prompt=True)
        return self._processor(text=prompt, images=[picture], return_tensors="pt")
