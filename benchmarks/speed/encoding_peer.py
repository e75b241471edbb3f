"""The usual way from files to vectors: Pillow, transformers' processor and its float32 model."""

from functools import partial

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from benchmarks.common import RESULTS
from fewtag.encode.neural import dinov2, siglip2
from fewtag.encode.neural.devices import quiet_transformers

MODELS = {
    "siglip2": (siglip2.PUBLISHED, transformers.SiglipVisionModel, {}),
    # Uncropped, as fewtag shows it the image, so that the vectors can be compared.
    "dinov2": (
        dinov2.PUBLISHED,
        transformers.Dinov2Model,
        {"size": {"height": 224, "width": 224}, "do_center_crop": False},
    ),
}


class Peer:
    def __init__(self, name, folder=None, device="cpu"):
        published, kind, options = MODELS[name]
        self.name, self.device = name, device
        self.source = {
            "pretrained_model_name_or_path": folder or published.repository,
            "revision": published.revision,
        }
        with quiet_transformers():
            self.processor = AutoImageProcessor.from_pretrained(**self.source, **options)
            self.model = kind.from_pretrained(**self.source, dtype=torch.float32).to(device)

    @torch.no_grad()
    def encode(self, files, loaders=0, batch_size=16):
        """`loaders` processes decode ahead of the model, as PyTorch's tutorials advise."""
        batches = torch.utils.data.DataLoader(
            files, batch_size, num_workers=loaders, collate_fn=partial(_load, self.processor)
        )
        outputs = (self.model(x.to(self.device, self.model.dtype)) for x in batches)
        return np.concatenate([self._vectors(output) for output in outputs])

    def _vectors(self, output):
        if self.name == "siglip2":
            return output.pooler_output.cpu().numpy()
        tokens = output.last_hidden_state
        both = torch.stack([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
        return torch.nn.functional.normalize(both, dim=2).flatten(1).cpu().numpy()


def random_siglip():
    """A folder with SigLIP 2's image architecture and untrained weights: good for timing only."""
    folder = RESULTS / "encoding-random-siglip"
    if not folder.is_dir():
        torch.manual_seed(0)
        with quiet_transformers():
            transformers.SiglipModel(transformers.SiglipConfig()).save_pretrained(folder)
            transformers.SiglipImageProcessor(resample=Image.BILINEAR).save_pretrained(folder)
            words = Tokenizer(WordLevel({"<pad>": 0}, "<pad>"))
            tokenizer = transformers.PreTrainedTokenizerFast(
                tokenizer_object=words, pad_token="<pad>"
            )
            tokenizer.save_pretrained(folder)
    return folder


def cosines(a, b):
    a, b = a.astype(np.float32), b.astype(np.float32)
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def _load(processor, files):
    images = [Image.open(file).convert("RGB") for file in files]
    return processor(images=images, return_tensors="pt").pixel_values
