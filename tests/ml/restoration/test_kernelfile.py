import numpy as np
import pytest
from PIL import Image

from ml.core.errors import InputError
from ml.core.items import Item
from ml.restoration.kernelfile import read_kernel, write_kernel

KERNEL = np.array([[0, 0.125, 0.25], [0.5, 0.125, 0]])


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "k.csv").write_bytes(text.encode(encoding))
    return read_kernel(Item.from_path(tmp_path / "k.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "0,0.125,0.25\n0.5,0.125,0\n",
        "0;0,125;0,25\r\n0,5;0,125;0\r\n\r\n",
        "0\t0,125\t0,25\n0,5\t0,125\t0",
        "# from numpy\n0.0e+00 1.25e-01 2.5e-01\n5.0e-01 1.25e-01 0.0e+00\n",
        "0,1,2\n4,1,0\n",
        "0,0.125,0.25\r\r\n0.5,0.125,0\r\r\n",
        "0,1,2\n0.0,0.125,0.25\n0.5,0.125,0.0\n",
        ",0,1,2\n0,0.0,0.125,0.25\n1,0.5,0.125,0.0\n",
        '"","V1","V2","V3"\n"1",0,0.125,0.25\n"2",0.5,0.125,0\n',
        "Blur of lens 2\n\n0,0.125,0.25,\n0.5,0.125,0,\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_kernel_is_read_however_it_was_saved(tmp_path, text, encoding):
    np.testing.assert_allclose(read(tmp_path, text, encoding), KERNEL)


@pytest.mark.parametrize("text", ["0.25\n0.5\n0.25\n", "0,25\n0,5\n0,25\n", "1\n2\n1"])
def test_one_column_is_an_upright_kernel(tmp_path, text):
    assert read(tmp_path, text).tolist() == [[0.25], [0.5], [0.25]]


def test_a_kernel_comes_back_from_its_own_file_and_from_a_picture(tmp_path):
    write_kernel(KERNEL, tmp_path / "k.csv")
    Image.fromarray((KERNEL * 400).astype(np.uint8)).save(tmp_path / "k.png")
    for name in ("k.csv", "k.png"):
        np.testing.assert_allclose(read_kernel(Item.from_path(tmp_path / name)), KERNEL, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("no\nweights", "no weights"),
        ("0,0,0\n0,0,0", "only zeros"),
        ("0,-1,0\n-1,5,-1\n0,-1,0", "negative"),
        ("1,2,1\n2,4\n1,2,1", "line 2: a weight is missing"),
        ("1,2,1\n2,nan,2\n1,2,1", "line 2: 'nan' is not a number"),
        ("1,,1\n2,,2\n1,,1", "column 2 has no weights"),
        ("1,2,1\n,,\n1,2,1", "line 2 has no weights"),
        (",".join("1" * 202), "at most 201"),
    ],
)
def test_a_bad_kernel_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"k\.csv.*{cause}") as refusal:
        read(tmp_path, text)
    assert refusal.value.field == "kernel"
