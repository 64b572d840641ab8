"""One executable on each device."""

import subprocess

import pytest

SOURCE = """
import std::gpu;

fn twice(from: const ptr[f32], to: ptr[f32]) @kernel(4) { to->[gpu::localId(0)] = 2.0 * from->[gpu::localId(0)]; }

fn main(count: s32, _arguments: ptr[CString]) s32 @public {
    var buffer @dealloc := gpu::newBuffer[f32](4);
    gpu::launch(twice, gpu::groups(1, 1, 1), tensor::random[f32](7, 4), buffer);
    tensor::print(tensor::cast[s32](tensor::fromBuffer(buffer, 4) * 8388608.0));
    if count > 1 { tensor::print(tensor::zeros[f32](count * 1000, 1 << 20)); }
    return 0;
}
"""


@pytest.fixture(scope="session")
def program(thrustc):
    thrustc("-cpu", "native", "--devices", "cpu,vulkan", "-o", "devices", thrustc.write("devices", SOURCE))
    return thrustc.folder / "devices"


def test_random_numbers_pass_through_a_kernel_alike_everywhere(program, device):
    on_cpu = subprocess.check_output([program], env={**device, "THRUST_DEVICE": "cpu"}, text=True)
    assert len(set(on_cpu.strip("[]\n").split())) == 4
    assert subprocess.check_output([program], env=device, text=True) == on_cpu


@pytest.mark.parametrize("device", ["lavapipe"], indirect=True)
def test_a_tensor_beyond_the_largest_buffer_names_both_sizes(program, device):
    done = subprocess.run([program, "large"], env=device, check=False, capture_output=True, text=True)
    assert done.returncode == 70
    assert "8388608000" in done.stderr
    assert "134217728" in done.stderr


def test_nvidias_assembler_accepts_the_groups(thrustc):
    ptxas = subprocess.check_output([thrustc.root / "scripts/install-ptxas"], text=True).strip()
    thrustc("-emit", "ptx", "-o", "network.ptx", thrustc.root / "examples/tensors/network.thrust")
    assert (thrustc.folder / "network.ptx").read_text().count(".entry") > 10
    subprocess.run([ptxas, "-O0", "-arch=sm_75", "network.ptx"], cwd=thrustc.folder, check=True)
