keywords! {
    /// The type of a variable or of an instruction.
    Type {
        B32 "b32", B64 "b64", U32 "u32", U64 "u64", S32 "s32", S64 "s64", F32 "f32", F64 "f64", Pred "pred",
        B1 "b1", B2 "b2", B4 "b4", B8 "b8", B16 "b16", B128 "b128", B256 "b256", B1024 "b1024",
        U2 "u2", U4 "u4", U8 "u8", U16 "u16", S2 "s2", S4 "s4", S8 "s8", S16 "s16",
        U8x4 "u8x4", S8x4 "s8x4", U16x2 "u16x2", S16x2 "s16x2",
        F16 "f16", F16x2 "f16x2", Bf16 "bf16", Bf16x2 "bf16x2", Tf32 "tf32", F32x2 "f32x2",
        E4m3 "e4m3", E4m3x2 "e4m3x2", E4m3x4 "e4m3x4", E5m2 "e5m2", E5m2x2 "e5m2x2", E5m2x4 "e5m2x4",
        E2m1 "e2m1", E2m1x2 "e2m1x2", E2m1x4 "e2m1x4", E2m3 "e2m3", E2m3x2 "e2m3x2", E2m3x4 "e2m3x4",
        E3m2 "e3m2", E3m2x2 "e3m2x2", E3m2x4 "e3m2x4",
        Ue8m0 "ue8m0", Ue8m0x2 "ue8m0x2", Ue4m3 "ue4m3", Ue5m3 "ue5m3", Ue5m3x2 "ue5m3x2", S2f6x2 "s2f6x2",
        B8x16 "b8x16", B6x16P32 "b6x16_p32", B4x16P64 "b4x16_p64",
        Texref "texref", Samplerref "samplerref", Surfref "surfref",
    }
}

impl Type {
    /// The bytes that a variable of this type takes. `None` for a predicate, and for types of instructions only.
    pub fn byte_size(self) -> Option<u64> {
        use Type::*;
        match self {
            B8 | U8 | S8 => Some(1),
            B16 | U16 | S16 | F16 | Bf16 => Some(2),
            B32 | U32 | S32 | F32 | F16x2 | Bf16x2 => Some(4),
            B64 | U64 | S64 | F64 | Texref | Samplerref | Surfref => Some(8),
            B128 => Some(16),
            _ => None,
        }
    }

    /// Whether this is one of the floating-point types that a variable can have.
    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F16x2 | Type::Bf16 | Type::Bf16x2 | Type::F32 | Type::F64)
    }

    pub fn is_opaque(self) -> bool {
        matches!(self, Type::Texref | Type::Samplerref | Type::Surfref)
    }
}

keywords! {
    StateSpace {
        Reg "reg", Sreg "sreg", Const "const", Global "global", Local "local", Param "param", Shared "shared",
        Tex "tex", ParamEntry "param::entry", ParamFunc "param::func", SharedCta "shared::cta",
        SharedCluster "shared::cluster",
    }
}

keywords! {
    Linkage { Visible "visible", Extern "extern", Weak "weak", Common "common" }
}

keywords! {
    VectorWidth { V2 "v2", V4 "v4", V8 "v8" }
}

impl VectorWidth {
    pub fn lanes(self) -> u64 {
        match self {
            VectorWidth::V2 => 2,
            VectorWidth::V4 => 4,
            VectorWidth::V8 => 8,
        }
    }
}
