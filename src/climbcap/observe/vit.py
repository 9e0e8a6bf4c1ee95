"""The pretrained, frozen ViT that describes the image crop."""

from dataclasses import replace

import numpy as np
import torch

from climbcap.errors import InputError, needs_extra
from climbcap.observe.blazepose import Crop, cut_out
from climbcap.picture import Image

MODEL = "facebook/dinov2-small"
FEATURE_COUNT = 768
SIDE = 112
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Vit:
    def __init__(self) -> None:
        with needs_extra("train"):
            import transformers
        transformers.logging.disable_progress_bar()
        try:
            self._model = transformers.AutoModel.from_pretrained(MODEL).eval()
        except OSError as error:
            raise InputError(
                f"{MODEL}: could not be fetched from huggingface.co or found in its cache"
            ) from error

    @torch.no_grad()
    def __call__(self, image: Image, crop: Crop) -> np.ndarray:
        """(FEATURE_COUNT,) the class token, then the mean of the patches."""
        tight = replace(crop, radius=0.85 * crop.radius, angle=0.0)
        patch = (cut_out(image, tight.to_image(SIDE), SIDE) / np.float32(255) - _MEAN) / _SPREAD
        tokens = self._model(torch.from_numpy(patch).permute(2, 0, 1)[None]).last_hidden_state[0]
        return torch.cat([tokens[0], tokens[1:].mean(0)]).numpy()
