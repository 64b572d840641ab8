//! The flags, commands and variables that are about kernels. `tests/kernels` has what kernels compute.

use crate::project::{Project, finish};

const SAXPY: &str = include_str!("../../../../examples/kernels/saxpy.thrust");
const RESULT: &str = "2.5 4.5 6.5 8.5\n";

#[test]
fn devices_lists_each_kind() {
    let project = Project::new("");
    project.thrustc("devices").exits(0).prints("cpu ").prints("vulkan ").prints("cuda ");
    project.tool("env VK_ICD_FILENAMES=missing.json thrustc devices").exits(0).prints("vulkan    unusable: ");
    project.tool("env THRUST_THREADS=1 thrustc devices").exits(0).prints(" 1 thread");
    project.thrustc("devices all").fails("does not take `all`");
}

#[test]
fn the_environment_chooses_the_device() {
    let project = Project::new(SAXPY);
    project.thrustc("main.thrust -O2").is_silent();
    let run = |variables: &str| project.tool(&format!("env VK_ICD_FILENAMES=missing.json {variables} ./a.out"));
    assert_eq!(run("THRUST_DEVICE=").ok(), RESULT);
    assert_eq!(run("THRUST_DEVICE=cpu THRUST_THREADS=1").ok(), RESULT);
    run("THRUST_DEVICE=vulkan").exits(70).says("main.thrust:13:").says("there is no device `vulkan`");
    run("THRUST_DEVICE=cuda:9").exits(70).says("there is no device `cuda:9`");
    run("THRUST_DEVICE=abacus").exits(70).says("THRUST_DEVICE is `abacus`");
    run("THRUST_DEVICE=cpu THRUST_THREADS=0").exits(70).says("THRUST_THREADS is `0`");
}

#[test]
fn an_executable_is_small_and_needs_no_driver() {
    let project = Project::new(SAXPY);
    project.thrustc("main.thrust -O2").is_silent();
    project.tool("strip a.out").ok();
    assert!(project.bytes("a.out").len() < 2_000_000);
    let needed = project.tool("readelf -d a.out").ok();
    assert!(!needed.contains("vulkan") && !needed.contains("cuda"), "{needed}");
}

#[test]
fn devices_chooses_the_code_that_is_carried() {
    const SPIRV_MAGIC: &str = "\u{3}\u{2}#\u{7}";
    let project = Project::new(SAXPY);
    for (flag, carried) in
        [("", [true, true]), ("--devices cpu", [false, false]), ("--devices cuda,cpu", [true, false])]
    {
        project.thrustc(&format!("main.thrust -c -o main.o {flag}")).is_silent();
        assert_eq!([".entry saxpy", SPIRV_MAGIC].map(|mark| project.read("main.o").contains(mark)), carried, "{flag}");
    }
    project.thrustc("main.thrust --devices vulkan").is_silent();
    project.tool("env THRUST_DEVICE=cpu ./a.out").exits(70).says("built without `cpu`");
}

#[test]
fn kernels_run_under_run_and_from_objects() {
    let project = Project::new(SAXPY);
    for flags in ["run main.thrust", "run -cpu x86-64 main.thrust", "main.thrust -jit"] {
        assert_eq!(finish(project.command(&format!("thrustc {flags}")).env("THRUST_DEVICE", "cpu")).ok(), RESULT);
    }
    project.thrustc("main.thrust -c -o main.o").is_silent();
    project.thrustc("main.o -o linked").is_silent();
    assert_eq!(project.tool("env THRUST_DEVICE=cpu ./linked").ok(), RESULT);
}

#[test]
fn sanitizers_find_nothing_in_the_runtime() {
    let project = Project::new(SAXPY);
    for sanitizer in ["address", "memory", "thread"] {
        assert_eq!(project.thrustc(&format!("run -O1 --sanitizer {sanitizer} main.thrust")).ok(), RESULT);
    }
}

#[test]
fn the_checker_overrules_the_device() {
    let project = Project::new(&SAXPY.replace("i < n", "i <= n"));
    let checked = project.tool("env THRUST_DEVICE=cuda thrustc run --sanitizer kernel main.thrust");
    checked.exits(70).says("out of bounds: index 4, but buffer `y` has length 4");
}

#[test]
fn the_forms_follow_their_flags() {
    let project = Project::new(SAXPY);
    let ptx = project.print("ptx", "");
    assert!(
        [".target sm_75", ".entry saxpy(", ".reqntid 256", "mul.rn.f32"].iter().all(|mark| ptx.contains(mark)),
        "{ptx}"
    );
    project.adds("ptx", "", &["--cuda-arch sm_90"], ".target sm_90");
    project.thrustc("main.thrust --cuda-arch sm_1").fails("`sm_1`");
    project.adds("spirv-asm", "", &["--spirv-env vulkan1.3"], "Version: 1.6");
    project.adds("spirv-asm", "", &["--spirv-memory-model vulkan"], "VulkanMemoryModel");
    project.adds("spirv-asm", "", &["-g"], "OpLine");
    project.thrustc("main.thrust -emit spirv --spirv-features Int8").fails("`Int8` needs a `+`");
    project.thrustc("main.thrust -print reflect").exits(0).prints("\"saxpy\"");

    let wide = Project::new("fn cube(x: ptr[u64]) @kernel(1) { x->[0] *= x->[0] * x->[0]; }");
    wide.adds("spirv-asm", "", &["--spirv-features +Int64"], "OpCapability Int64");
    Project::new("fn nothing() @public {}").thrustc("main.thrust -emit ptx").fails("`main.thrust` has no kernel");
}

#[test]
fn collectives_compile_for_old_cards() {
    let project = Project::new(
        "import std::gpu;
         fn sum(x: ptr[u32]) @kernel(64) { x->[gpu::localId(0)] = gpu::groupScan(gpu::groupSum(x->[64])); }",
    );
    for arch in ["sm_30", "sm_50", "sm_61", "sm_62", "sm_70"] {
        let ptx = project.print("ptx", &format!("--cuda-arch {arch}"));
        assert!([".version 6.0", arch, "shfl.sync"].iter().all(|mark| ptx.contains(mark)), "{ptx}");
    }
    project.adds("ptx", "--cuda-arch sm_61", &["-cuda-version 12.4"], ".version 8.4");
    project.thrustc("main.thrust -emit ptx --cuda-arch sm_20").fails("on `sm_20`, the kernel `sum` cannot combine");
}

#[test]
fn entries_have_plain_names() {
    let project = Project::new(
        "import std::gpu;
         import \"other.thrust\";
         fn scan[T](x: ptr[T]) @kernel(1) { x->[0] = x->[1]; }
         fn zero(x: ptr[u16]) @kernel(1) { x->[0] = 0; }
         fn run(x: gpu::Buffer[u16]) @public {
             gpu::launch(scan, gpu::groups(1, 1, 1), x);
             gpu::launch(other::zero, gpu::groups(1, 1, 1), x);
         }",
    );
    let ptx = project.with("other.thrust", "fn zero(x: ptr[u16]) @public @kernel(1) { x->[0] = 0; }").print("ptx", "");
    assert!(["scan_u16", "zero", "zero_2"].iter().all(|name| ptx.contains(&format!(".entry {name}("))), "{ptx}");
}

#[test]
fn cuda_functions_compile_for_nvptx() {
    let project = Project::new(
        "intrinsic(\"llvm.nvvm.read.ptx.sreg.tid.x\") lane() u32 @public;
         intrinsic(\"llvm.nvvm.barrier0\") barrier() void @public;
         static mut tile: array[f32; 256, 3] @linkage(\"internal\") @public;
         fn reverse(xs: ptr[f32, 1]) void @cuda @public {
             tile->[lane()] = xs->[lane()];
             barrier();
             xs[lane()] = tile->[255 - lane()];
         }",
    );
    project
        .thrustc("main.thrust -O2 -target-triple nvptx64-nvidia-cuda -cpu sm_75 -abi nvidia-cuda -emit asm -o k.ptx")
        .is_silent();
    let ptx = project.read("k.ptx");
    assert!([".entry reverse(", "bar.sync", "st.shared", "ld.global"].iter().all(|mark| ptx.contains(mark)), "{ptx}");
    let ptxas =
        finish(&mut std::process::Command::new(crate::project::repository().join("scripts/install-ptxas"))).ok();
    project.tool(&format!("{} -arch sm_75 k.ptx -o k.cubin", ptxas.trim())).is_silent();
}
