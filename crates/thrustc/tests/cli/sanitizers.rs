//! Each sanitizer catches a planted fault at its line, and lets a sound program be.

use crate::project::Project;

const LIBC: &str = "fn malloc(size: usize) ptr @extern(\"malloc\"); fn free(block: ptr) @extern(\"free\");";

/// The program is faulty when it is given an argument.
fn catches(sanitizer: &str, program: &str, fault: &str, line: u32) {
    let project = Project::new(&format!("{LIBC} {program}"));
    for level in ["-O0", "-O1"] {
        project.thrustc(&format!("main.thrust {level} --sanitizer {sanitizer}")).ok();
        project.tool("./a.out").is_silent();
        let faulty = project.tool("./a.out wrong").says(fault).says(&format!("main.thrust:{line}:"));
        assert_ne!(faulty.status, Some(0));
    }
}

#[test]
fn the_address_sanitizer_sees_the_heap() {
    let program = "fn main(argc: s32) s32 @public {
        var items: ptr[s32] = malloc(8); items[0] = 0; items[1] = 0;
        if argc > 1 { free(items); }
        var last: s32 = deref volatile items[1];
        free(items); return last; }";
    catches("address", program, "heap-use-after-free", 4);
}

#[test]
fn the_address_sanitizer_sees_globals() {
    let program = "static mut items: array[s32; 2] @public;
        fn main(argc: s32) s32 @public {
        return deref volatile items[argc]; }";
    catches("address", program, "global-buffer-overflow", 3);
}

#[test]
fn the_memory_sanitizer_sees_uninitialised_reads() {
    let program = "fn main(argc: s32) s32 @public {
        var items: ptr[s32] = malloc(12); items[1] = 0;
        if (deref volatile items[argc]) == 77 { free(malloc(1)); items[0] = deref volatile items[1]; }
        free(items); return 0; }";
    catches("memory", program, "use-of-uninitialized-value", 3);
}

#[test]
fn the_thread_sanitizer_sees_races() {
    let program =
        "fn start(thread: ptr[usize], how: ptr, work: Fn[ptr] -> ptr, data: ptr) s32 @extern(\"pthread_create\");
        fn join(thread: usize, result: ptr) s32 @extern(\"pthread_join\");
        static mut counts: array[s64; 3] @public;
        fn work(count: ptr) ptr { (count as ptr[s64])->[0] += 1; return nullptr; }
        fn main(argc: s32) s32 @public {
            var threads: array[usize; 2];
            start(threads[0], nullptr, work, counts[2]); start(threads[1], nullptr, work, counts[argc]);
            return join(threads->[0], nullptr) + join(threads->[1], nullptr); }";
    catches("thread", program, "data race", 4);
}
