import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.encode.neural.runtime.samples import sample_pictures
from fewtag.encode.registry import open_encoder
from tests.encode.tiny_models import cosines, write_tiny_siglip

TEXTS = ["A photo of a HERON.", "winter", "a " * 500, ""]


def test_siglip_gives_the_numbers_that_transformers_gave(open_tiny):
    """Recorded from transformers, so that the graphs are checked where it is not installed."""
    encoder = open_tiny(dtype="float32")
    ramp = Image.fromarray((np.arange(224 * 224 * 3) % 251).astype(np.uint8).reshape(224, 224, 3))
    assert encoder.encode([ramp])[0, :3] == pytest.approx([-0.3871, 0.335, 1.3133], abs=2e-3)
    assert encoder.encode_texts(TEXTS[:1])[0, :3] == pytest.approx(
        [-0.6756, 0.2965, -0.0435], abs=2e-3
    )


def test_int8_is_close_to_float32_and_has_its_own_key(open_tiny, pictures):
    quick, exact = open_tiny(), open_tiny(dtype="float32")
    assert quick.key.endswith("int8")
    assert exact.key.endswith("float32")
    assert not np.array_equal(quick.encode(pictures), exact.encode(pictures))
    assert cosines(quick.encode(pictures), exact.encode(pictures)).min() > 0.99
    assert cosines(quick.encode_texts(TEXTS), exact.encode_texts(TEXTS)).min() > 0.99


def test_the_published_dinov2_in_int8_agrees_with_float32_on_photographs():
    photos = [Image.fromarray(skimage.data.cat()), Image.fromarray(skimage.data.rocket())]
    quick, exact = (
        open_encoder("dinov2", dtype=dtype, device="cpu", progress=Progress())
        for dtype in ("auto", "float32")
    )
    vectors = quick.encode(photos)
    assert quick.key.endswith("int8")
    assert not quick.reads_text
    assert cosines(vectors, exact.encode(photos)).min() > 0.99
    assert np.linalg.norm(vectors.reshape(2, 2, 384), axis=2) == pytest.approx(1, abs=1e-4)


def test_a_vector_does_not_depend_on_its_neighbours(open_tiny, pictures):
    encoder = open_tiny()
    alone = [encoder.encode([picture])[0] for picture in pictures]
    assert np.array_equal(encoder.encode(pictures * 2), alone * 2)
    assert np.array_equal(encoder.encode_texts(TEXTS)[1], encoder.encode_texts(TEXTS[1:2])[0])


def test_the_edge_of_a_wide_picture_is_seen(open_tiny):
    plain = sample_pictures()[0].resize((900, 224))
    marked = plain.copy()
    marked.paste("red", (0, 0, 40, 224))
    assert not np.allclose(*open_tiny(dtype="float32").encode([plain, marked]), atol=1e-3)


def test_a_worker_with_an_empty_cache_gives_the_same_vectors(open_tiny, pictures, request):
    encoder = open_tiny()
    expected, sent = encoder.encode(pictures), pickle.dumps(encoder)
    assert len(sent) < 1000
    request.getfixturevalue("own_cache")
    assert np.array_equal(pickle.loads(sent).encode(pictures), expected)


def test_the_key_follows_the_weights_not_their_folder(open_tiny, tiny_siglip, tmp_path):
    copy = shutil.copytree(tiny_siglip, tmp_path / "copy")
    assert open_tiny(model_folder=copy).key == open_tiny().key
    assert open_tiny(model_folder=write_tiny_siglip(copy, seed=1)).key != open_tiny().key


def test_opening_again_imports_no_runtime_and_using_one_turns_telemetry_off(open_tiny, tiny_siglip):
    open_tiny()
    script = f"""
import os, sys
from pathlib import Path
from fewtag.core.progress import Progress
from fewtag.encode.registry import open_encoder
folder = Path({str(tiny_siglip)!r})
encoder = open_encoder("siglip2", device="cpu", model_folder=folder, progress=Progress())
assert not {{"onnx", "onnxruntime", "openvino", "huggingface_hub.constants"}} & set(sys.modules)
assert "torch" not in sys.modules
import huggingface_hub.constants
assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY

class Watcher:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))

os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.meta_path.insert(0, Watcher())
encoder._session, encoder._text_session
assert not any("telemetry" in name for name in sys.modules if name.startswith("openvino"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["1"]), done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "clip"}, "no encoder called 'clip'.*siglip2.*hf:MODEL"),
        ({"dtype": "int4"}, "no dtype called"),
        ({"device": "tpu"}, "no device called"),
        ({"name": "picsom"}, "takes no model folder"),
        ({"name": "dinov2"}, "is no copy of facebook/dinov2-small"),
        ({"name": "hf:", "model_folder": None}, "needs a model's name"),
    ],
)
def test_a_wrong_choice_is_explained(open_tiny, options, message):
    with pytest.raises(InputError, match=message):
        open_tiny(**options)


@pytest.mark.parametrize(
    ("name", "kept", "message"),
    [
        ("tokenizer.json", None, r"has no tokenizer\.json"),
        ("tokenizer.json", 100, r"tokenizer\.json is damaged"),
        ("model.safetensors", 100_000, r"model\.safetensors is no copy"),
    ],
)
@pytest.mark.parametrize("dtype", ["auto", "float32"])
def test_a_badly_copied_folder_is_explained(open_tiny, tmp_path, name, kept, message, dtype):
    file = write_tiny_siglip(tmp_path / "model") / name
    if kept:
        file.write_bytes(file.read_bytes()[:kept])
    else:
        file.unlink()
    with pytest.raises(InputError, match=message):
        open_tiny(model_folder=file.parent, dtype=dtype).encode_texts(["a"])
