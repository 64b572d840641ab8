"""NumPy's files, and its way of printing."""

import numpy as np
import pytest
from expressions import TYPES


@pytest.fixture(scope="module")
def files(thrustc):
    source = "".join(
        f"fn read_{kind}(path: CString) Tensor[{kind}; _, 3] @public {{ return tensor::readNpy(path); }}\n"
        f"fn write_{kind}(path: CString, x: Tensor[{kind}; _, 3]) @public {{ tensor::writeNpy(path, x); }}\n"
        for kind in TYPES
    )
    source += """
        import std::io;
        fn scalar(path: CString) Tensor[f64;] @public { return tensor::readNpy(path); }
        fn floats(x: Tensor[f64; _, _, _]) @public { tensor::print(x); io::flush(io::stdout); }
        fn integers(x: Tensor[s64; _]) @public { tensor::print(x); io::flush(io::stdout); }
    """
    return thrustc.module("files", source)


@pytest.mark.parametrize("kind", TYPES)
def test_every_version_and_order_is_read(files, tmp_path, kind):
    x, path = (np.arange(15) % 7).reshape(5, 3).astype(TYPES[kind]), tmp_path / "x.npy"
    for version in (1, 2, 3):
        for stored in (x, np.asfortranarray(x), x.astype(x.dtype.newbyteorder(">")), x[:0]):
            with path.open("wb") as file:
                np.lib.format.write_array(file, stored, (version, 0))
            np.testing.assert_array_equal(getattr(files, f"read_{kind}")(path), stored)
    getattr(files, f"write_{kind}")(path, x)
    np.testing.assert_array_equal(np.load(path), x, strict=True)


def test_rank_0_is_read(files, tmp_path):
    np.save(tmp_path / "x.npy", 2.5)
    assert files.scalar(tmp_path / "x.npy") == 2.5


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: good[:-1], "truncated"),
        (lambda good: good[:20], "truncated"),
        (lambda good: b"", "truncated|not a"),
        (lambda good: b"PK" + good[2:], "not a"),
        (lambda good: good[:6] + b"\x09" + good[7:], "version"),
        (lambda good: good.replace(b"<f4", b"<f8"), "f64.*f32"),
        (lambda good: good.replace(b"<f4", b"<c8"), "c8"),
        (lambda good: good.replace(b"(4, 3)", b"(3, 4)"), r"\[3, 4\]"),
        (lambda good: good.replace(b"(4, 3)", b"(12, )"), "rank 1"),
        (lambda good: good.replace(b"(4, 3), }" + b" " * 18, b"(4" + b"0" * 18 + b", 3), }"), "impossible"),
        (lambda good: good.replace(b"(4, 3), }" + b" " * 11, b"(4" + b"0" * 11 + b", 3), }"), "truncated"),
    ],
)
def test_a_bad_file_is_explained(files, tmp_path, damage, cause):
    path = tmp_path / "x.npy"
    np.save(path, np.zeros((4, 3), np.float32))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(RuntimeError, match=rf"files.thrust:\d+:\d+: .*x\.npy.*({cause})"):
        files.read_f32(path)


def test_a_missing_file_is_named(files, tmp_path):
    with pytest.raises(RuntimeError, match="gone.npy.*No such file"):
        files.read_f32(tmp_path / "gone.npy")


def test_printing_follows_numpy(files, capfd):
    floats = [np.arange(24.0) / 8, np.arange(24) * 1e7, np.arange(24) / 3 - 2, np.r_[np.nan, -np.inf, 0:22]]
    cases = [(files.floats, x.reshape(2, 3, 4)) for x in floats] + [
        (files.floats, np.arange(3000.0).reshape(10, 10, 30))
    ]
    cases += [(files.integers, np.arange(-5, count)) for count in (-5, 3, 60, 2000)]
    for show, x in cases:
        show(x)
        assert capfd.readouterr().out == f"{x}\n"
