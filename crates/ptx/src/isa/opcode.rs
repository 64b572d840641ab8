use std::ops::RangeInclusive;

keywords! {
    /// The kind of work that an instruction does.
    Category {
        Arithmetic "arithmetic", Math "math", Logic "logic", Comparison "comparison", Move "move", Memory "memory",
        Atomic "atomic", AsyncCopy "async_copy", Texture "texture", Control "control",
        Synchronization "synchronization", Warp "warp", Matrix "matrix", Video "video", Other "other",
    }
}

/// No upper bound: the instruction has many forms, and new versions add more.
const ANY: usize = usize::MAX;

macro_rules! opcodes {
    ($($category:ident { $($variant:ident $text:literal $operands:expr),* $(,)? })*) => {
        keywords! {
            /// An instruction's name. Where the first word only names a family (`cp`, `mbarrier`, `tcgen05`), the
            /// words that pick the member are part of it. Everything else is a [`Modifier`](crate::Modifier).
            Opcode { $($($variant $text,)*)* }
        }

        impl Opcode {
            pub fn category(self) -> Category {
                match self {
                    $($(Opcode::$variant)|* => Category::$category),*
                }
            }

            /// How many operands it takes, over all its forms.
            pub fn operand_count(self) -> RangeInclusive<usize> {
                match self {
                    $($(Opcode::$variant => $operands,)*)*
                }
            }
        }
    };
}

opcodes! {
    Arithmetic {
        Abs "abs" 2..=2, Add "add" 3..=3, Addc "addc" 3..=3, Clmad "clmad" 4..=4, Copysign "copysign" 3..=3,
        Div "div" 3..=3, Dp2a "dp2a" 4..=4, Dp4a "dp4a" 4..=4, Fma "fma" 4..=4, Mad "mad" 4..=4, Mad24 "mad24" 4..=4,
        Madc "madc" 4..=4, Max "max" 3..=4, Min "min" 3..=4, Mul "mul" 3..=3, Mul24 "mul24" 3..=3, Neg "neg" 2..=2,
        Rem "rem" 3..=3, Sad "sad" 4..=4, Sub "sub" 3..=3, Subc "subc" 3..=3,
    }
    Math {
        Cos "cos" 2..=2, Ex2 "ex2" 2..=2, Lg2 "lg2" 2..=2, Rcp "rcp" 2..=2, Rsqrt "rsqrt" 2..=2, Sin "sin" 2..=2,
        Sqrt "sqrt" 2..=2, Tanh "tanh" 2..=2,
    }
    Logic {
        And "and" 3..=3, Bfe "bfe" 4..=4, Bfi "bfi" 5..=5, Bfind "bfind" 2..=2, Bmsk "bmsk" 3..=3, Brev "brev" 2..=2,
        Clz "clz" 2..=2, Cnot "cnot" 2..=2, Fns "fns" 4..=4, Lop3 "lop3" 5..=6, Not "not" 2..=2, Or "or" 3..=3,
        Popc "popc" 2..=2, Prmt "prmt" 4..=4, Shf "shf" 4..=4, Shl "shl" 3..=3, Shr "shr" 3..=3, Szext "szext" 3..=3,
        Xor "xor" 3..=3,
    }
    Comparison {
        Isspacep "isspacep" 2..=2, Istypep "istypep" 2..=2, Selp "selp" 4..=4, Set "set" 3..=4, Setp "setp" 3..=4,
        Slct "slct" 4..=4, Testp "testp" 2..=2,
    }
    Move {
        Cvt "cvt" 2..=ANY, Cvta "cvta" 2..=2, Getctarank "getctarank" 2..=2, Mapa "mapa" 3..=3, Mov "mov" 2..=2,
        Spcompress "spcompress" 2..=ANY, Spdecompress "spdecompress" 2..=ANY,
    }
    Memory {
        Alloca "alloca" 2..=3, Applypriority "applypriority" 1..=ANY, Createpolicy "createpolicy" 1..=ANY,
        Discard "discard" 2..=2, Ld "ld" 2..=ANY, Ldu "ldu" 2..=ANY, MultimemLdReduce "multimem.ld_reduce" 2..=ANY,
        MultimemSt "multimem.st" 2..=ANY, Prefetch "prefetch" 1..=ANY, Prefetchu "prefetchu" 1..=ANY, St "st" 2..=ANY,
        Stackrestore "stackrestore" 1..=1, Stacksave "stacksave" 1..=1,
        TensormapCpFenceproxy "tensormap.cp_fenceproxy" 2..=ANY, TensormapQuery "tensormap.query" 1..=ANY,
        TensormapReplace "tensormap.replace" 1..=ANY,
    }
    Atomic {
        Atom "atom" 3..=ANY, MultimemRed "multimem.red" 2..=ANY, Red "red" 2..=ANY,
    }
    AsyncCopy {
        CpAsync "cp.async" 3..=ANY, CpAsyncCommitGroup "cp.async.commit_group" 0..=0,
        CpAsyncWaitAll "cp.async.wait_all" 0..=0, CpAsyncWaitGroup "cp.async.wait_group" 1..=1,
        CpAsyncMbarrierArrive "cp.async.mbarrier.arrive" 1..=1, CpAsyncBulk "cp.async.bulk" 2..=ANY,
        CpAsyncBulkCommitGroup "cp.async.bulk.commit_group" 0..=0,
        CpAsyncBulkWaitGroup "cp.async.bulk.wait_group" 1..=1, CpAsyncBulkPrefetch "cp.async.bulk.prefetch" 1..=ANY,
        CpAsyncBulkPrefetchTensor "cp.async.bulk.prefetch.tensor" 1..=ANY,
        CpAsyncBulkTensor "cp.async.bulk.tensor" 2..=ANY, CpReduceAsyncBulk "cp.reduce.async.bulk" 2..=ANY,
        CpReduceAsyncBulkTensor "cp.reduce.async.bulk.tensor" 2..=ANY,
        MultimemCpAsyncBulk "multimem.cp.async.bulk" 2..=ANY,
        MultimemCpReduceAsyncBulk "multimem.cp.reduce.async.bulk" 2..=ANY, FabricSubmit "fabric.submit" 0..=ANY,
        FabricTryAtom "fabric.try_atom" 2..=ANY, FabricTryGet "fabric.try_get" 2..=ANY,
        FabricTryPullred "fabric.try_pullred" 2..=ANY, FabricTryPut "fabric.try_put" 2..=ANY,
        FabricTryRed "fabric.try_red" 2..=ANY, FabricWait "fabric.wait" 0..=ANY,
    }
    Texture {
        Suld "suld" 2..=ANY, Suq "suq" 2..=ANY, Sured "sured" 2..=ANY, Sust "sust" 2..=ANY, Tex "tex" 2..=ANY,
        Tld4 "tld4" 2..=ANY, Txq "txq" 2..=ANY,
    }
    Control {
        Bra "bra" 1..=2, Brx "brx" 2..=2, Call "call" 1..=4, Exit "exit" 0..=0, Ret "ret" 0..=0,
    }
    Synchronization {
        Bar "bar" 0..=4, Barrier "barrier" 0..=4,
        ClusterlaunchcontrolQueryCancel "clusterlaunchcontrol.query_cancel" 2..=2,
        ClusterlaunchcontrolTryCancel "clusterlaunchcontrol.try_cancel" 2..=2, Fence "fence" 0..=ANY,
        Griddepcontrol "griddepcontrol" 0..=0, MbarrierArrive "mbarrier.arrive" 1..=ANY,
        MbarrierArriveDrop "mbarrier.arrive_drop" 1..=ANY, MbarrierCheckLayout "mbarrier.check_layout" 1..=ANY,
        MbarrierCompleteTx "mbarrier.complete_tx" 2..=ANY, MbarrierExpectTx "mbarrier.expect_tx" 2..=ANY,
        MbarrierInit "mbarrier.init" 2..=ANY, MbarrierInval "mbarrier.inval" 1..=ANY,
        MbarrierPendingCount "mbarrier.pending_count" 2..=ANY, MbarrierTestWait "mbarrier.test_wait" 3..=ANY,
        MbarrierTryWait "mbarrier.try_wait" 3..=ANY, Membar "membar" 0..=0,
    }
    Warp {
        Activemask "activemask" 1..=1, Elect "elect" 2..=2, Match "match" 3..=3, Redux "redux" 3..=3,
        Shfl "shfl" 4..=5, Vote "vote" 2..=3,
    }
    Matrix {
        Ldmatrix "ldmatrix" 2..=ANY, Mma "mma" 4..=ANY, Movmatrix "movmatrix" 2..=ANY, Stmatrix "stmatrix" 2..=ANY,
        WmmaLoad "wmma.load" 2..=ANY, WmmaMma "wmma.mma" 4..=ANY, WmmaStore "wmma.store" 2..=ANY,
        WgmmaCommitGroup "wgmma.commit_group" 0..=0, WgmmaFence "wgmma.fence" 0..=0,
        WgmmaMmaAsync "wgmma.mma_async" 3..=ANY, WgmmaWaitGroup "wgmma.wait_group" 1..=1,
        Tcgen05Alloc "tcgen05.alloc" 2..=ANY, Tcgen05Commit "tcgen05.commit" 1..=ANY, Tcgen05Cp "tcgen05.cp" 2..=ANY,
        Tcgen05Dealloc "tcgen05.dealloc" 2..=ANY, Tcgen05FenceAfterThreadSync "tcgen05.fence::after_thread_sync" 0..=0,
        Tcgen05FenceBeforeThreadSync "tcgen05.fence::before_thread_sync" 0..=0, Tcgen05Ld "tcgen05.ld" 2..=ANY,
        Tcgen05Mma "tcgen05.mma" 4..=ANY, Tcgen05RelinquishAllocPermit "tcgen05.relinquish_alloc_permit" 0..=0,
        Tcgen05Shift "tcgen05.shift" 1..=ANY, Tcgen05St "tcgen05.st" 2..=ANY, Tcgen05WaitLd "tcgen05.wait::ld" 0..=0,
        Tcgen05WaitSt "tcgen05.wait::st" 0..=0,
    }
    Video {
        Vabsdiff "vabsdiff" 3..=4, Vadd "vadd" 3..=4, Vmad "vmad" 4..=4, Vmax "vmax" 3..=4, Vmin "vmin" 3..=4,
        Vset "vset" 3..=4, Vshl "vshl" 3..=4, Vshr "vshr" 3..=4, Vsub "vsub" 3..=4, Vabsdiff2 "vabsdiff2" 4..=4,
        Vadd2 "vadd2" 4..=4, Vavrg2 "vavrg2" 4..=4, Vmax2 "vmax2" 4..=4, Vmin2 "vmin2" 4..=4, Vset2 "vset2" 4..=4,
        Vsub2 "vsub2" 4..=4, Vabsdiff4 "vabsdiff4" 4..=4, Vadd4 "vadd4" 4..=4, Vavrg4 "vavrg4" 4..=4,
        Vmax4 "vmax4" 4..=4, Vmin4 "vmin4" 4..=4, Vset4 "vset4" 4..=4, Vsub4 "vsub4" 4..=4,
    }
    Other {
        Brkpt "brkpt" 0..=0, Nanosleep "nanosleep" 1..=1, Pmevent "pmevent" 1..=1, Setmaxnreg "setmaxnreg" 1..=1,
        Trap "trap" 0..=0,
    }
}
