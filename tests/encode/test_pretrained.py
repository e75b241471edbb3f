"""`hf:` encoders and the GPU path. They need the `torch` extra, and are the graphs' reference."""

import json
import pickle

import numpy as np
import pytest

from fewtag.core.errors import FewtagError, InputError
from fewtag.core.features import LAYERS, PATCHES
from fewtag.encode.neural import devices
from tests.encode.tiny_models import cosines, write_tiny_siglip

TEXTS = ["A photo of a HERON.", "winter", "a " * 500]


@pytest.fixture
def torch():
    pytest.importorskip("transformers")
    return pytest.importorskip("torch")


def test_the_siglip_graphs_equal_transformers(torch, open_tiny, pictures):
    ours, theirs = open_tiny(dtype="float32"), open_tiny("hf:tiny")
    assert cosines(ours.encode(pictures), theirs.encode(pictures)).min() > 0.99999
    assert ours.encode_texts(TEXTS) == pytest.approx(theirs.encode_texts(TEXTS), abs=1e-3)
    prepared = [ours.prepare(picture) for picture in pictures]
    assert ours.features_with_torch(prepared, ()).vectors == pytest.approx(
        ours.encode(pictures), abs=1e-3
    )


def test_the_dinov2_graph_equals_transformers(torch, open_tiny, pictures):
    encoder = open_tiny("dinov2", model_folder=None, dtype="float32")
    prepared = [encoder.prepare(pictures[1])]
    expected = encoder.features_with_torch(prepared, ()).vectors
    assert encoder.features(prepared, ()).vectors == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("options", [{}, {"name": "dinov2", "model_folder": None}])
def test_both_paths_give_the_same_blocks(torch, open_tiny, pictures, options, quick):
    encoder = open_tiny(dtype="float32", quick=quick, **options)
    prepared = [encoder.prepare(pictures[1])]
    ours = encoder.features(prepared, [PATCHES])
    assert ours.vectors == pytest.approx(encoder.encode(pictures[1:2]))
    theirs = encoder.features_with_torch(prepared, [PATCHES])
    assert ours.vectors == pytest.approx(theirs.vectors, abs=1e-3)
    assert ours.read(LAYERS) == pytest.approx(theirs.read(LAYERS), abs=1e-3)
    assert cosines(*(x.read(PATCHES).vectors()[0] for x in (ours, theirs))).min() > 0.99


def test_the_layers_are_statistics_of_blocks_6_8_and_10(torch, open_tiny, pictures):
    encoder = open_tiny("dinov2", model_folder=None, dtype="float32", quick=True)
    outputs, prepared = [], [encoder.prepare(pictures[1])]
    for number in (6, 8, 10):
        block = encoder._torch_model.encoder.layer[number - 1]
        block.register_forward_hook(lambda _block, _input, x: outputs.append(x[0, 1:].numpy()))
    (found,) = encoder.features_with_torch(prepared, [LAYERS]).read(LAYERS)
    tokens = np.array(outputs, float)
    tokens -= tokens.mean(2, keepdims=True)
    # The norm's epsilon shows in the means that lie near 0.
    tokens /= np.sqrt(tokens.var(2, keepdims=True) + 1e-5)
    assert found == pytest.approx(np.ravel([tokens.mean(1), tokens.std(1)]), rel=5e-3)


def test_a_model_from_the_hub_gives_its_pooled_output(torch, open_tiny, pictures, capfd):
    from transformers import AutoModel

    encoder = open_tiny("hf:facebook/dinov2-small", model_folder=None)
    found = pickle.loads(pickle.dumps(encoder)).encode(pictures[1:2])
    assert capfd.readouterr() == ("", "")
    assert not encoder.reads_text
    assert encoder.side == 256
    values = torch.from_numpy(encoder.prepare(pictures[1])["pixel_values"])
    expected = AutoModel.from_pretrained(encoder._folder)(values).pooler_output
    assert cosines(found, expected.detach().numpy()).min() > 0.99999


@pytest.mark.parametrize(
    ("kind", "settings", "dimensions"),
    [
        ("ViTForImageClassification", {"hidden_size": 24, "num_hidden_layers": 1}, 48),
        ("ResNetForImageClassification", {"hidden_sizes": [8, 16], "depths": [1, 1]}, 16),
    ],
)
def test_a_classifier_in_a_folder_gives_the_same_vectors_in_every_process(
    torch, open_tiny, pictures, tmp_path, monkeypatch, kind, settings, dimensions
):
    import transformers

    model = getattr(transformers, kind)
    model(model.config_class(**settings)).save_pretrained(tmp_path / "model")
    processor = {"image_processor_type": "ViTImageProcessor"}
    (tmp_path / "model" / "preprocessor_config.json").write_text(json.dumps(processor))
    monkeypatch.chdir(tmp_path)
    encoder = open_tiny("hf:model", model_folder=None)
    monkeypatch.chdir(tmp_path.parent)
    vectors = encoder.encode(pictures)
    assert vectors.shape == (3, dimensions)
    again = pickle.loads(pickle.dumps(encoder)).encode(pictures[2:])
    assert again == pytest.approx(vectors[2:], abs=1e-5)


def test_a_model_that_brings_its_own_code_is_refused(torch, open_tiny, tmp_path):
    folder = write_tiny_siglip(tmp_path / "model")
    classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(InputError, match="never runs"):
        open_tiny("hf:custom", model_folder=folder)
    assert not (tmp_path / "ran").exists()


def test_a_missing_device_is_explained(torch, open_tiny, pictures, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no cuda device"):
        open_tiny(device="cuda").encode(pictures)


def test_a_gpu_beside_a_cpu_build_of_pytorch_is_pointed_out(
    torch, open_tiny, pictures, heard, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr(devices.platform, "system", lambda: "Windows")
    monkeypatch.setattr(devices.shutil, "which", lambda name: None)
    assert (devices.choose_device("auto", heard), heard.notes) == ("cpu", [])
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    assert devices.choose_device("auto", heard) == "cpu"
    assert "install a CUDA build" in heard.notes[0]
    with pytest.raises(InputError, match="install a CUDA build"):
        open_tiny(device="cuda").encode(pictures)


def test_a_gpu_whose_kernels_fail_names_the_way_out(torch):
    message = r"cuda device failed \(CUDA error: no kernel image\): try --device cpu$"
    with pytest.raises(FewtagError, match=message), devices.running_on("cuda"):
        raise RuntimeError("CUDA error: no kernel image\nFor debugging consider ...")


@pytest.mark.parametrize("name", ["siglip2", "hf:tiny"])
def test_a_gpu_in_half_precision_agrees_with_the_cpu(torch, open_tiny, pictures, name):
    quick, exact = open_tiny(name, device="auto"), open_tiny(name, dtype="float32")
    if quick.device == "cpu":
        pytest.skip("there is no GPU")
    many = pictures * devices.GPU_BATCH
    assert quick.key.endswith("float16")
    assert cosines(quick.encode(many)[-3:], exact.encode(pictures)).min() > 0.999
    assert cosines(quick.encode_texts(TEXTS), exact.encode_texts(TEXTS)).min() > 0.99


def test_without_pytorch_auto_is_the_cpu_and_the_extra_is_named(open_tiny, monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda _: None)
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    assert open_tiny(device="auto").device == "cpu"
    for options in ({"name": "hf:some/model"}, {"device": "cuda"}):
        with pytest.raises(InputError, match="'torch' extra"):
            open_tiny(**options)
