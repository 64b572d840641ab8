"""`-emit python`."""

import multiprocessing
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

SOURCE = """
import std::io;

fn layer[B, I, O](x: Tensor[f32; B, I], w: Tensor[f32; I, O]) Tensor[f32; B, O] @public {
    return tensor::maximum(tensor::matmul(x, w), 0.0);
}
fn double(x: Tensor[f32; _, 3]) Tensor[f32] @public { return x * 2.0; }
fn same(x: Tensor[s32; _]) Tensor[s32] @public { return x; }
fn pick(x: Tensor[s32; _], i: s64) s32 @public { return x->[i]; }
fn pickUnsigned(x: Tensor[s32; _], i: u64) s32 @public { return x->[i]; }
fn count(x: Tensor[bool; _]) s64 @public { return tensor::sumAll(x); }
fn softmax(x: Tensor[f32; _, _]) Tensor[f32] @public {
    var e := tensor::exp(x - tensor::max(x, -1));
    return e / tensor::sum(e, -1);
}
fn head[N](x: Tensor[s32; N], n: usize) Tensor[s32; N] @public { return tensor::slice(x, 0, 0, n); }
fn describe(from: CString, flag: bool, small: u8) CString @public { if flag && small > 1 { return from; } return "no"; }
fn firstByte(path: CString) s32 @public {
    var file := io::openFile(path, "r");
    var byte: u8 = 0;
    io::readBytes(ref byte, 1, 1, file);
    io::closeFile(file);
    return byte as s32;
}

struct History @public { rows: array[Tensor[s32; _]; 2], count: usize, name: CString }

fn record(history: History, row: Tensor[s32; _]) History @public {
    history->rows->[history->count % 2] = row;
    history->count += 1;
    return history;
}
"""


@pytest.fixture(scope="module")
def offered(thrustc):
    # With no flag, it carries code for each width of vector and for each device.
    return thrustc.module("offered", SOURCE, [])


def test_named_extents_take_any_size(offered):
    for rows, inner, columns in [(1, 1, 1), (5, 3, 2), (70, 33, 129), (0, 4, 2), (3, 0, 2)]:
        x = np.arange(rows * inner, dtype=np.float32).reshape(rows, inner) % 5 - 2
        w = np.arange(inner * columns, dtype=np.float32).reshape(inner, columns) % 3 - 1
        np.testing.assert_array_equal(offered.layer(w=w, x=x), np.maximum(x @ w, 0), strict=True)


def test_strided_arrays_and_dlpack_are_taken(offered):
    class OnlyDlpack:
        def __dlpack__(self):
            return x.__dlpack__()

    x = np.arange(48, dtype=np.float32).reshape(6, 8)[::-2, 1:7:2]
    np.testing.assert_array_equal(offered.double(x), 2 * x)
    np.testing.assert_array_equal(offered.double(OnlyDlpack()), 2 * x)


def test_a_read_only_array_comes_through_dlpack(offered):
    class OnlyDlpack:
        def __dlpack__(self, **keywords):
            return x.__dlpack__(**keywords)

    x = np.broadcast_to(np.arange(3, dtype=np.float32), (2, 3))
    np.testing.assert_array_equal(offered.double(OnlyDlpack()), 2 * x)


def test_any_byte_but_zero_is_true(offered):
    x = np.array([2, 4, 0, 1], np.uint8).view(bool)
    assert (offered.count(x), offered.count(x[::-1])) == (3, 3)


WITHOUT_MEMORY = """
import offered, numpy, resource
def used():
    return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
offered.softmax(numpy.ones((999, 999), "f"))
for rows in (1, 2):
    x = numpy.ones((rows, 2**24), "f")
    resource.setrlimit(resource.RLIMIT_AS, (used() + x.nbytes + 2**23, resource.RLIM_INFINITY))
    try:
        offered.softmax(x)
    except RuntimeError as error:
        print(error)
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
print(offered.softmax(x).max() * 2**24)
"""


@pytest.mark.usefixtures("offered")
def test_a_lack_of_working_memory_is_an_exception(thrustc):
    # With one arena, no thread has room reserved.
    environment = {**os.environ, "MALLOC_ARENA_MAX": "1", "PYTHONPATH": str(thrustc.folder)}
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_MEMORY], env=environment, text=True)
    assert (said.count("bytes to work in"), said.splitlines()[-1]) == (2, "1.0")


def test_a_result_shares_nothing_with_an_argument(offered):
    x = np.arange(3, dtype=np.int32)
    offered.same(x)[0] = 9
    assert x[0] == 0


def test_scalars_and_strings_cross(offered):
    assert offered.describe(from_="é", flag=True, small=2) == "é"
    with pytest.raises(OverflowError, match="`small` does not fit in `u8`"):
        offered.describe("", True, 256)


def test_a_struct_keeps_its_own_values(offered):
    rows = [np.arange(count, dtype=np.int32) for count in (1, 2, 3)]
    before = offered.History(rows=rows[:2], count=1, name="log")
    after = offered.record(before, rows[2])
    rows[0][0] = rows[2][0] = 7
    assert [row.tolist() for row in before.rows + after.rows] == [[0], [0, 1], [0], [0, 1, 2]]
    assert (before.count, after.count, after.name) == (1, 2, "log")


@pytest.mark.parametrize(
    ("name", "arguments", "error", "cause"),
    [
        ("double", [np.zeros((2, 3))], TypeError, r"`x` has elements of type f64, but `Tensor\[f32; _, 3\]`"),
        ("double", [np.zeros(3, "f")], TypeError, "rank 1"),
        ("double", [[1.0]], TypeError, "`x`.*list"),
        ("double", [], TypeError, "missing `x`"),
        ("double", [np.zeros((2, 4), "f")], ValueError, r"shape \[2, 4\]"),
        ("layer", [np.zeros((2, 3), "f"), np.zeros((4, 5), "f")], ValueError, r"`I` is 3 in .*\[2, 3\], but 4"),
        ("head", [np.zeros(3, "i"), 2], ValueError, "`N` is 3"),
        ("pick", [np.zeros(3, "i"), 3], RuntimeError, r"offered.thrust:10:\d+: index 3 is out of range"),
        ("pickUnsigned", [np.zeros(3, "i"), 2**64 - 1], RuntimeError, f"index {2**64 - 1} is out of range"),
        ("same", [np.zeros(3, "M8[s]")], TypeError, "`x` cannot give its elements"),
        ("record", [None, np.zeros(3, "i")], TypeError, "History"),
    ],
)
def test_a_fault_is_an_exception_and_the_module_lives_on(offered, name, arguments, error, cause):
    with pytest.raises(error, match=cause):
        getattr(offered, name)(*arguments)
    assert offered.pick(np.arange(3, dtype=np.int32), -1) == 2


def test_other_threads_run_during_a_call(offered, tmp_path):
    pipe = tmp_path / "pipe"
    subprocess.run(["mkfifo", pipe], check=True)
    writer = threading.Timer(0.05, pipe.write_text, ["A"])
    writer.start()
    assert offered.firstByte(pipe) == ord("A")
    x = np.ones((200, 200), np.float32)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda scale: offered.layer(x * scale, x)[7, 9], range(16))) == list(range(0, 3200, 200))


def test_a_forked_child_runs_threaded_code(offered):
    x = np.ones((300, 300), np.float32)
    offered.layer(x, x)
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(int(offered.layer(x, x).min()) - 297))
    child.start()
    child.join(60)
    assert child.exitcode == 3


def test_the_stubs_give_the_types(offered, thrustc):
    stubs = (thrustc.folder / "offered.pyi").read_text()
    compile(stubs, "offered.pyi", "exec")
    assert "def pick(x: _NDArray[_np.int32] | _DLPack, i: int) -> int: ..." in stubs
    assert "def rows(self) -> tuple[_NDArray[_np.int32], ...]: ..." in stubs


def test_a_function_that_is_left_out_is_named(thrustc):
    source = """
        fn anyShape(x: Tensor[f32]) Tensor[f32] @public { return x; }
        fn anyType[T](x: T) T @public { return x; }
        fn first(values: ptr[f32]) f32 @public { return values->[0]; }
        fn kernel(values: ptr[f32]) @public @kernel(1) { values->[0] = 1.0; }
        fn main(_count: s32, _arguments: ptr[CString]) s32 @public { return 0; }
    """
    path = thrustc.write("left_out", source)
    said = thrustc.warnings("--devices", "cpu", "-emit", "python", "-o", "left_out", path)
    assert re.findall(r"W0300.*`(.*)` is not offered to Python", said) == ["anyShape", "anyType", "first"]
