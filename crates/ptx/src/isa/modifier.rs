use serde::Serialize;

use super::{Category, Opcode, StateSpace, Type, VectorWidth};

keywords! {
    /// How a result is rounded.
    Rounding {
        Rn "rn", Rna "rna", Rz "rz", Rm "rm", Rp "rp", Rs "rs", Rni "rni", Rzi "rzi", Rmi "rmi", Rpi "rpi",
    }
}

keywords! {
    /// `lo` and `hi` count as comparisons only in `set`, `setp` and the like.
    Comparison {
        Eq "eq", Ne "ne", Lt "lt", Le "le", Gt "gt", Ge "ge", Lo "lo", Ls "ls", Hi "hi", Hs "hs", Equ "equ", Neu "neu",
        Ltu "ltu", Leu "leu", Gtu "gtu", Geu "geu", Num "num", Nan "nan",
    }
}

keywords! {
    /// The memory-consistency semantics of an access or a fence.
    Ordering {
        Weak "weak", Volatile "volatile", Mmio "mmio", Relaxed "relaxed", Acquire "acquire", Release "release",
        AcqRel "acq_rel", Sc "sc",
    }
}

keywords! {
    /// The threads that an access or a fence synchronises with.
    Scope {
        Cta "cta", Cluster "cluster", Gpu "gpu", Gl "gl", Sys "sys",
    }
}

keywords! {
    /// Cache operators, eviction priorities and prefetch sizes.
    CachePolicy {
        Ca "ca", Cg "cg", Cs "cs", Lu "lu", Cv "cv", Wb "wb", Wt "wt", Nc "nc", L1 "L1", L2 "L2", L132B "L1::32B",
        L1EvictNormal "L1::evict_normal", L1EvictUnchanged "L1::evict_unchanged", L1EvictFirst "L1::evict_first",
        L1EvictLast "L1::evict_last", L1NoAllocate "L1::no_allocate", L2EvictNormal "L2::evict_normal",
        L2EvictUnchanged "L2::evict_unchanged", L2EvictFirst "L2::evict_first", L2EvictLast "L2::evict_last",
        L2CacheHint "L2::cache_hint", L264B "L2::64B", L2128B "L2::128B", L2256B "L2::256B",
    }
}

keywords! {
    /// What an atomic, a reduction or a combining comparison computes.
    Operation {
        Add "add", And "and", Or "or", Xor "xor", Min "min", Max "max", Inc "inc", Dec "dec", Exch "exch", Cas "cas",
        Popc "popc",
    }
}

keywords! {
    /// The dimensions of a texture, a surface or a tensor.
    Geometry {
        Dim1d "1d", Dim2d "2d", Dim3d "3d", Dim4d "4d", Dim5d "5d", A1d "a1d", A2d "a2d", Cube "cube", Acube "acube",
        Dim2dms "2dms", A2dms "a2dms",
    }
}

keywords! {
    /// A modifier whose meaning depends on its instruction.
    Flag {
        TwoPi "2pi", A "a", Abs "abs", AddrMode0 "addr_mode_0", AddrMode1 "addr_mode_1", AddrMode2 "addr_mode_2",
        Alias "alias", Aligned "aligned", All "all", AllocClass "alloc_class", AllocClassLarge "alloc_class_large",
        Any "any", Approx "approx", ArraySize "array_size", Arrive "arrive", Ashift "ashift", Async "async", B "b",
        B4e "b4e", Ballot "ballot", Base "base", Bfly "bfly", Block16 "block16", Block32 "block32",
        BlockScale "block_scale", BoxDim "box_dim", Bulk "bulk", BulkGroup "bulk_group", C "c", Cc "cc",
        ChannelDataType "channel_data_type", ChannelOrder "channel_order", Clamp "clamp", Col "col",
        CommitGroup "commit_group", CpMask "cp_mask", Cvt "cvt", D "d", Depth "depth", Down "down", Ecl "ecl",
        Ecr "ecr", ElementStride "element_stride", Elemtype "elemtype", Exclusive "exclusive", ExpectTx "expect_tx",
        F4e "f4e", Fabric "fabric", FillMode "fill_mode", FilterMode "filter_mode", Finite "finite",
        ForceUnnormalizedCoords "force_unnormalized_coords", Fractional "fractional", Ftz "ftz", Full "full", G "g",
        GetFirstCtaid "get_first_ctaid", GlobalAddress "global_address", GlobalDim "global_dim",
        GlobalStride "global_stride", Grad "grad", Height "height", Hi "hi", Idx "idx", IgnoreOob "ignore_oob",
        Im2col "im2col", Im2colNoOffs "im2col_no_offs", Infinite "infinite", InterleaveLayout "interleave_layout",
        IsCanceled "is_canceled", L "l", LaunchDependents "launch_dependents", Level "level", Lo "lo", Mask "mask",
        MbarrierInit "mbarrier_init", MemoryLayout "memory_layout", Multimem "multimem", Nan "NaN",
        NoComplete "noComplete", Noftz "noftz", Noinc "noinc", Normal "normal", NormalizedCoords "normalized_coords",
        Notanumber "notanumber", NumMipmapLevels "num_mipmap_levels", NumSamples "num_samples", Number "number",
        Oob "oob", OverrideAttribute "override_attribute", P "p", Pack "pack", Parity "parity", Po "po", Proxy "proxy",
        Pzo "pzo", R "r", Range "range", Rank "rank", Rc16 "rc16", Rc8 "rc8", Read "read", Red "red", Relu "relu",
        Row "row", Sat "sat", Satfinite "satfinite", Shiftamt "shiftamt", Shr15 "shr15", Shr7 "shr7", Sp "sp",
        Spcompress "spcompress", Subnormal "subnormal", SwizzleAtomicity "swizzle_atomicity",
        SwizzleMode "swizzle_mode", Sync "sync", Tensor "tensor", Tensormap "tensormap", Tile "tile", To "to",
        Trans "trans", Trap "trap", Uni "uni", Up "up", V1 "v1", ValidAddr "valid_addr", Wait "wait", Warp "warp",
        Warpx4 "warpx4", Wide "wide", Width "width", Wrap "wrap", Ws "ws", X1 "x1", X128 "x128", X16 "x16", X2 "x2",
        X32 "x32", X4 "x4", X64 "x64", X8 "x8", Xorsign "xorsign", Zero "zero",
    }
}

keywords! {
    /// What a modifier of the form `.name::value` sets.
    Setting {
        Acc "acc", Async "async", Collector "collector", Counted "counted", CtaGroup "cta_group",
        Decompress "decompress", Fabric "fabric", Generic "generic", GetFirstCtaid "get_first_ctaid", Im2col "im2col",
        Im2colNoOffs "im2col_no_offs", Kind "kind", Layout "layout", Mbarrier "mbarrier", Multicast "multicast",
        OpRestrict "op_restrict", Override "override", Pack "pack", PhaseType "phase_type", Proxy "proxy",
        ScaleVec "scale_vec", Scaled "scaled", Sp "sp", SyncRestrict "sync_restrict", Tensormap "tensormap",
        Tile "tile", Unpack "unpack", Warpx2 "warpx2",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModifierKind<'a> {
    Type(Type),
    Space(StateSpace),
    /// The `[2]` of `ld.const[2]`, before PTX 2.2.
    Bank(u32),
    Vector(VectorWidth),
    Rounding(Rounding),
    Comparison(Comparison),
    Ordering(Ordering),
    Scope(Scope),
    Cache(CachePolicy),
    Operation(Operation),
    Geometry(Geometry),
    /// `.m16n8k16`, or `.m8n8` with no `k`.
    MatrixShape {
        m: u16,
        n: u16,
        k: Option<u16>,
    },
    /// `.32x32b` of `tcgen05`; `.16x32bx2` is `split`.
    DataShape {
        lanes: u16,
        bits: u16,
        split: bool,
    },
    Flag(Flag),
    /// `.cta_group::2`, `.kind::tf32`, `.mbarrier::complete_tx::bytes`.
    Setting {
        name: Setting,
        value: &'a str,
    },
    /// Not in the tables, and kept as written.
    Unknown(&'a str),
}

impl<'a> ModifierKind<'a> {
    /// What `name`, given without its dot, means on `opcode`.
    pub fn classify(opcode: Opcode, name: &'a str) -> ModifierKind<'a> {
        let compares = || matches!(opcode.category(), Category::Comparison | Category::Video);
        (Type::from_name(name).map(Self::Type))
            .or_else(|| StateSpace::from_name(name).map(Self::Space))
            .or_else(|| Comparison::from_name(name).filter(|_| compares()).map(Self::Comparison))
            .or_else(|| Rounding::from_name(name).map(Self::Rounding))
            .or_else(|| Flag::from_name(name).map(Self::Flag))
            .or_else(|| VectorWidth::from_name(name).map(Self::Vector))
            .or_else(|| Ordering::from_name(name).map(Self::Ordering))
            .or_else(|| Scope::from_name(name).map(Self::Scope))
            .or_else(|| CachePolicy::from_name(name).map(Self::Cache))
            .or_else(|| Operation::from_name(name).map(Self::Operation))
            .or_else(|| Geometry::from_name(name).map(Self::Geometry))
            .or_else(|| matrix_shape(name))
            .or_else(|| data_shape(name))
            .or_else(|| setting(name))
            .unwrap_or(Self::Unknown(name))
    }

    /// Every modifier that has one fixed spelling.
    pub fn names() -> impl Iterator<Item = &'static str> {
        macro_rules! all {
            ($($table:ident)*) => { std::iter::empty()$(.chain($table::ALL.iter().map(|word| word.name())))* };
        }
        all!(Type StateSpace VectorWidth Rounding Comparison Ordering Scope CachePolicy Operation Geometry Flag)
    }
}

/// Only a number that prints back as it was written.
fn extent(digits: &str) -> Option<u16> {
    digits.parse().ok().filter(|_| !digits.starts_with('0'))
}

fn matrix_shape(name: &str) -> Option<ModifierKind<'_>> {
    let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
    let (n, k) = match rest.split_once('k') {
        Some((n, k)) => (n, Some(extent(k)?)),
        None => (rest, None),
    };
    Some(ModifierKind::MatrixShape { m: extent(m)?, n: extent(n)?, k })
}

fn data_shape(name: &str) -> Option<ModifierKind<'_>> {
    let whole = name.strip_suffix("x2").unwrap_or(name);
    let (lanes, bits) = whole.strip_suffix('b')?.split_once('x')?;
    Some(ModifierKind::DataShape { lanes: extent(lanes)?, bits: extent(bits)?, split: whole != name })
}

fn setting(text: &str) -> Option<ModifierKind<'_>> {
    let (name, value) = text.split_once("::")?;
    Some(ModifierKind::Setting { name: Setting::from_name(name)?, value })
}

impl std::fmt::Display for ModifierKind<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = match *self {
            Self::Type(word) => word.name(),
            Self::Space(word) => word.name(),
            Self::Vector(word) => word.name(),
            Self::Rounding(word) => word.name(),
            Self::Comparison(word) => word.name(),
            Self::Ordering(word) => word.name(),
            Self::Scope(word) => word.name(),
            Self::Cache(word) => word.name(),
            Self::Operation(word) => word.name(),
            Self::Geometry(word) => word.name(),
            Self::Flag(word) => word.name(),
            Self::Unknown(name) => name,
            Self::Bank(bank) => return write!(out, "[{bank}]"),
            Self::MatrixShape { m, n, k: Some(k) } => return write!(out, ".m{m}n{n}k{k}"),
            Self::MatrixShape { m, n, k: None } => return write!(out, ".m{m}n{n}"),
            Self::DataShape { lanes, bits, split } => {
                return write!(out, ".{lanes}x{bits}b{}", if split { "x2" } else { "" });
            }
            Self::Setting { name, value } => return write!(out, ".{name}::{value}"),
        };
        write!(out, ".{name}")
    }
}
