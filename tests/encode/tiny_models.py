"""A SigLIP of two narrow layers with random weights, laid out like the published one."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WIDTH, HIDDEN, LAYERS = 128, 256, 2
WORDS = ["<pad>", "<eos>", "<unk>", "a", "photo", "of", "heron", "winter", "."]


def _shapes():
    linear = {f"self_attn.{name}_proj": (WIDTH, WIDTH) for name in ("q", "k", "v", "out")}
    mlp = {"mlp.fc1": (HIDDEN, WIDTH), "mlp.fc2": (WIDTH, HIDDEN)}
    block = {**linear, **mlp, "layer_norm1": (WIDTH,), "layer_norm2": (WIDTH,)}
    layers = {
        f"{tower}_model.encoder.layers.{index}.{name}": shape
        for tower in ("vision", "text")
        for index in range(LAYERS)
        for name, shape in block.items()
    }
    layers |= {f"vision_model.head.{name}": shape for name, shape in mlp.items()} | {
        "vision_model.embeddings.patch_embedding": (WIDTH, 3, 16, 16),
        "vision_model.post_layernorm": (WIDTH,),
        "vision_model.head.attention.out_proj": (WIDTH, WIDTH),
        "vision_model.head.layernorm": (WIDTH,),
        "text_model.final_layer_norm": (WIDTH,),
        "text_model.head": (WIDTH, WIDTH),
    }
    return {
        **{f"{name}.weight": shape for name, shape in layers.items()},
        **{f"{name}.bias": shape[:1] for name, shape in layers.items()},
        "vision_model.embeddings.position_embedding.weight": (196, WIDTH),
        "vision_model.head.probe": (1, 1, WIDTH),
        "vision_model.head.attention.in_proj_weight": (3 * WIDTH, WIDTH),
        "vision_model.head.attention.in_proj_bias": (3 * WIDTH,),
        "text_model.embeddings.position_embedding.weight": (64, WIDTH),
        "text_model.embeddings.token_embedding.weight": (len(WORDS), WIDTH),
        "logit_scale": (1,),
        "logit_bias": (1,),
    }


def write_tiny_siglip(folder, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.RandomState(seed)
    weights = {}
    for name, shape in _shapes().items():
        gain = "norm" in name and name.endswith("weight")
        spread = 1 if name.endswith("probe") else 0.1
        weights[name] = random.normal(gain, spread, shape).astype(np.float32)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})

    tower = {
        "hidden_size": WIDTH,
        "intermediate_size": HIDDEN,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": WIDTH // 64,
    }
    text = tower | {"vocab_size": len(WORDS), "bos_token_id": 1, "eos_token_id": 1}
    settings = {
        "config": {"model_type": "siglip", "vision_config": tower, "text_config": text},
        "preprocessor_config": {"image_processor_type": "SiglipImageProcessor", "resample": 2},
        "tokenizer_config": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "pad_token": "<pad>",
            "model_input_names": ["input_ids"],
        },
    }
    for name, content in settings.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A <eos>", special_tokens=[("<eos>", 1)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
