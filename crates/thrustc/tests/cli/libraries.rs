//! Libraries for C, C++ and Rust.

use crate::project::{Project, THRUSTC, repository};

const FROM_C: &str = "kernel: 3 4 2\ntensor: 9 0\nwrong shape: status 2\n";

fn example() -> Project {
    let (project, folder) = (Project::new(""), repository().join("examples/libraries"));
    let files = "numerics.thrust blend.thrust c/Makefile c/main.c rust/Cargo.toml rust/build.rs rust/src/main.rs rust/src/numerics.rs";
    files.split(' ').for_each(|name| project.write(name, &std::fs::read_to_string(folder.join(name)).unwrap()));
    project
}

#[test]
fn make_builds_the_c_example_and_knows_its_imports() {
    let project = example();
    let make = format!("make -C c 'THRUSTC={THRUSTC}' 'CFLAGS=-Wall -Wextra -Werror'");
    project.tool(&make).ok();
    for program in ["shared", "static"] {
        assert_eq!(project.tool(&format!("env THRUST_DEVICE=cpu c/build/{program}")).ok(), FROM_C);
    }
    project.tool("g++ -fsyntax-only -Wall -Werror -x c++ c/build/numerics.h").is_silent();
    let exported = project.tool("nm -Dj --defined-only c/build/libnumerics.so").ok();
    assert_eq!(exported, "numerics_blend\nnumerics_last_error\nnumerics_last_status\nnumerics_layer\n");

    project.tool(&format!("{make} -q")).exits(0);
    project.tool("touch -d tomorrow blend.thrust").ok();
    project.tool(&format!("{make} -q")).exits(1);
}

#[test]
fn cargo_builds_the_rust_example_and_knows_its_imports() {
    let project = example();
    let run = || {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo.args(["run", "--offline", "--target-dir", "target"]).current_dir(project.path("rust"));
        crate::project::finish(cargo.env("THRUSTC", THRUSTC).env("THRUST_DEVICE", "cpu")).exits(0)
    };
    run().prints("kernel: [3.0, 4.0, 2.0]\ntensor: [9.0, 0.0]\nwrong shape: ");
    project.write("blend.thrust", &project.read("blend.thrust").replace("weight * from", "2.0 * from"));
    run().prints("kernel: [3.0, 11.0, 16.0]");
}

#[test]
fn several_threads_call_at_once() {
    let project = example().with("threads.c", include_str!("threads.c"));
    for (backend, devices) in [("-llvm-backend", &["cpu", "vulkan"][..]), ("-gcc-backend", &["cpu"])] {
        project.thrustc(&format!("numerics.thrust -O2 {backend} -emit shared,c-header")).is_silent();
        project.tool("gcc -O1 -Ibuild/emit/include threads.c -Lbuild/emit/lib -lnumerics -pthread").ok();
        for device in devices {
            project.tool(&format!("env LD_LIBRARY_PATH=build/emit/lib THRUST_DEVICE={device} ./a.out")).ok();
        }
    }
}

#[test]
fn two_static_libraries_share_a_program() {
    // The directive gives the library a second module, across which its copy of `std` has to be visible.
    let library = |name: &str| {
        format!(
            "directive \"-opt=O1\";\nimport std::gpu;\nimport std::io;
            fn {name}() @public @entrypoint {{ var b @dealloc := gpu::newBuffer[u32](1); io::println(\"{name}\"); }}"
        )
    };
    let project = Project::new("")
        .with("one.thrust", &library("one"))
        .with("two.thrust", &library("two"))
        .with("main.c", "void one(void), two(void);\nint main(void) { one(); two(); }");
    project.thrustc("one.thrust -emit static -o one.a").ok();
    project.thrustc("two.thrust -emit static -o two.a -gcc-backend").ok();
    project.tool("gcc main.c one.a two.a -lm").ok();
    assert_eq!(project.tool("env THRUST_DEVICE=cpu ./a.out").ok(), "one\ntwo\n");
}
