"""Tensors are freed on every way out, and changed in place at their last use."""

import subprocess

import pytest

CALLER = r"""
#include <assert.h>
#include <pthread.h>
#include <string.h>
#include "library.h"

static void *fault_and_end(void *data) {
    element((const float *)data, 3);
    return NULL;
}

int main(void) {
    float data[] = {1, 2, 3};
    int64_t shape[] = {3};
    DLManagedTensor held = {{data, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, shape, NULL, 0}, NULL, NULL};
    Pair pair = {{&held, &held}, 2};
    for (int64_t index = 0; index < 6; index++) {
        DLManagedTensor *result;
        int32_t status = scaled(&held.dl_tensor, pair, index, &result);
        assert(status == (index < 3 ? 0 : 3) && status == library_last_status());
        assert(status ? !result && strstr(library_last_error(), "out of range") != NULL
                      : ((float *)result->dl_tensor.data)[2] == 6 * data[index] + 3);
        if (result) result->deleter(result);
    }
    DLManagedTensor *result;
    held.dl_tensor.dtype.bits = 64;
    assert(scaled(&held.dl_tensor, pair, 0, &result) == 1);
    const float *constant = data;
    assert(element(constant, 1) == 2 && library_last_status() == 0);
    assert(element(constant, 3) == 0 && library_last_status() == 3);
    pthread_t thread;
    assert(pthread_create(&thread, NULL, fault_and_end, data) == 0 && pthread_join(thread, NULL) == 0);
}
"""
LIBRARY = """
struct Pair @public { parts: array[Tensor[f32; _]; 2], scale: f32 }

fn read(pair: Pair, index: s64) f32 @noInline { return (pair->parts->[1] * pair->scale)->[index]; }

fn scaled[N](x: Tensor[f32; N], pair: Pair, index: s64) Tensor[f32; N] @public @entrypoint {
    var total := x;
    for var i: s32 = 0; i < 3; i++; { total = total + x * read(pair, index) / 3.0; }
    return total;
}

fn element(from: const ptr[f32], index: s64) f32 @public @entrypoint { return tensor::fromPointer(from, 3)->[index]; }
"""
# A million changes of a tensor of 64 MB would take hours if any of them copied it.
IN_PLACE = """
struct Cache { layers: array[Tensor[f32; _]; 2], counts: Tensor[f32; _], at: usize }

fn mark(x: Tensor[f32; _], at: usize) Tensor[f32; _] @noInline { return tensor::update(x, [1.0], at); }

fn byValue(cache: Cache) Cache @noInline {
    cache->layers->[cache->at % 2] = tensor::update(cache->layers->[cache->at % 2], [1.0], cache->at);
    cache->at += 1;
    return cache;
}

fn byPointer(cache: ptr[Cache], i: usize) @noInline {
    cache->layers->[i % 2] = mark(cache->layers->[i % 2], i);
    cache->counts = tensor::scatterAdd(cache->counts, [i % 7], 1.0, 0);
}

fn main() s32 @public {
    var size: usize = 1 << 24;
    var x := tensor::zeros[f32](size);
    var cache := new Cache { layers: fixed[x + 0.0, x * 1.0], counts: x - 0.0, at: 0 };
    for var i: usize = 0; i < 200000; i++; {
        var before := tensor::slice(x, 0, i, i + 1) + 1.0;
        if i % 2 == 0 { x = tensor::update(x, before, i + 1); } else { x = mark(x, i); }
        cache = byValue(cache);
        byPointer(ref cache, i);
    }
    tensor::print([tensor::sumAll(x), tensor::sumAll(cache->layers->[1]), tensor::sumAll(cache->counts)]);
    return 0;
}
"""


def test_the_address_sanitizer_finds_no_leak(thrustc):
    program = thrustc.folder / "ownership"
    source = thrustc.root / "tests/programs/tensors/ownership.thrust"
    thrustc("--sanitizer", "address", "-cpu", "native", "--devices", "cpu", "-o", program, source)
    done = subprocess.run([program], check=False, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("language", ["c", "c++"])
def test_a_fault_in_a_library_frees_everything(thrustc, language):
    source, folder = thrustc.write("library", LIBRARY), thrustc.folder
    thrustc("-emit", "c-header", "-o", "library.h", source)
    thrustc("-emit", "shared", "-cpu", "native", "--devices", "cpu", "-o", "liblibrary.so", source)
    flags = ["-Wall", "-Werror", "-fsanitize=address", "-L.", "-llibrary", f"-Wl,-rpath,{folder}"]
    subprocess.run(
        ["clang-22", "-x", language, "-", *flags, "-o", "caller"], input=CALLER, text=True, cwd=folder, check=True
    )
    subprocess.run([folder / "caller"], check=True)


def test_a_last_use_changes_in_place(thrustc):
    thrustc("-cpu", "native", "--devices", "cpu", "-o", "in_place", thrustc.write("in_place", IN_PLACE))
    printed = subprocess.check_output([thrustc.folder / "in_place"], text=True, timeout=120)
    assert printed == "[100000. 100000. 200000.]\n"
