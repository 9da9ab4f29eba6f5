import huggingface_hub as hub
import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional

from ml.learning.backbones import BACKBONES, NoWeights, backbone, feature_map, weights_file


@pytest.fixture
def real():
    return weights_file("resnet18")


@pytest.fixture
def calls(real, monkeypatch):
    """The calls to a hub that is out of reach."""
    made = []

    def refuse(*args, **options):
        made.append(args)
        raise OSError("unreachable")

    monkeypatch.delenv("MERCEK_WEIGHTS", raising=False)
    monkeypatch.setattr(hub, "get_hf_file_metadata", refuse)
    monkeypatch.setattr(hub, "hf_hub_download", refuse)
    return made


def test_a_cached_copy_needs_no_network(real, calls, monkeypatch, tmp_path):
    wanted = BACKBONES["resnet18"]
    snapshot = tmp_path / "models--timm--resnet18.a1_in1k" / "snapshots" / wanted.revision
    snapshot.mkdir(parents=True)
    (snapshot / "model.safetensors").symlink_to(real)
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
    assert weights_file("resnet18").parent == snapshot and not calls


def test_a_folder_is_searched_by_content_and_an_altered_file_is_not_used(
    real, calls, monkeypatch, tmp_path
):
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "nothing"))
    monkeypatch.setenv("MERCEK_WEIGHTS", str(tmp_path))
    (tmp_path / "a.safetensors").write_bytes(real.read_bytes()[:-1] + b"!")
    with pytest.raises(NoWeights, match=r"ResNet-18 are missing: no file in MERCEK_WEIGHTS"):
        weights_file("resnet18")
    (tmp_path / "deeper").mkdir()
    (tmp_path / "deeper" / "b.safetensors").symlink_to(real)
    assert weights_file("resnet18").name == "b.safetensors" and len(calls) == 1


def test_dinov2_attends_as_its_own_file_says():
    state, layer = load_file(weights_file("dinov2")), "encoder.layer.7.attention"
    x = torch.randn(1, 5, 384, generator=torch.Generator().manual_seed(0))

    def linear(name, x):
        return functional.linear(x, state[f"{layer}.{name}.weight"], state[f"{layer}.{name}.bias"])

    q, k, v = (
        linear(f"attention.{part}", x).view(5, 6, 64).transpose(0, 1)
        for part in ("query", "key", "value")
    )
    mixed = ((q @ k.mT / 8).softmax(dim=-1) @ v).transpose(0, 1).reshape(1, 5, 384)
    found = backbone("dinov2").blocks[7].attn(x)
    torch.testing.assert_close(found, linear("output.dense", mixed), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("name", "cells"), [("resnet18", (2, 3)), ("dinov2", (4, 6))])
def test_a_feature_map_has_the_declared_channels(name, cells):
    maps = feature_map(name, torch.linspace(0, 1, 56 * 84).view(1, 1, 56, 84))
    assert maps.shape == (1, BACKBONES[name].channels, *cells) and maps.std() > 0
