//! The constant that tells the runtime about a kernel, laid out as its `Kernel`.

use thrust_ir::{Body, Constant, FunctionId, GlobalId, Layout, Program, TypeId, Types};

use crate::editor::Editor;

/// As the runtime numbers them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    #[default]
    Plain,
    /// Its CPU code reports to the kernel checker.
    Checked,
    /// An entry of a PTX file from another compiler.
    Foreign,
}

/// A kernel's code for each device. What a build leaves out is empty.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub entry: String,
    pub group_size: [u32; 3],
    /// For each parameter.
    pub read_only: Vec<bool>,
    pub vulkan: Vec<u8>,
    /// From [`add_text`].
    pub ptx: Option<GlobalId>,
    /// For the build's processor, for x86-64-v3 and for x86-64-v4.
    pub cpu: [Option<FunctionId>; 3],
    pub scratch_bytes: u64,
    pub shared_bytes: u64,
    pub flavor: Flavor,
}

/// Where the parameters lie in the argument block, and its size.
pub(crate) fn argument_offsets(types: &Types, parameters: &[TypeId]) -> (Vec<u64>, u64) {
    let mut layout = Layout::EMPTY;
    (parameters.iter().map(|&ty| layout.append(types.layout(ty), false)).collect(), layout.padded().size)
}

/// Adds a C string beside a function.
pub fn add_text(program: &mut Program, beside: FunctionId, text: &str) -> GlobalId {
    let unit = program.functions[beside].unit;
    Editor::new(program, unit, Body::default()).add_string(text)
}

/// `function` gives the parameters.
pub fn add(program: &mut Program, function: FunctionId, description: &Description) -> GlobalId {
    let (unit, parameters) = (program.functions[function].unit, program.signature(function).parameters.clone());
    let mut editor = Editor::new(program, unit, Body::default());
    let (offsets, argument_bytes) = argument_offsets(editor.types(), &parameters);
    let words =
        parameters.iter().zip(offsets).zip(&description.read_only).flat_map(|((&ty, offset), &is_read_only)| {
            let kind = if editor.types().pointee(ty).is_some() { 1 + u64::from(is_read_only) } else { 0 };
            [kind, offset, editor.size_of(ty)].map(|word| Constant::Bits(word.into()))
        });
    let words = Constant::Aggregate(words.collect());
    let table_type = editor.program.types.array(TypeId::U32, parameters.len() as u32 * 3);
    let table = editor.add_global("parameters", table_type, words);
    let vulkan = editor.add_bytes("spirv", &description.vulkan);
    editor.program.globals[vulkan].align = 8;
    let name = editor.add_string(&description.entry);

    let size_type = editor.size_type();
    let pointer = |global: Option<GlobalId>| {
        (TypeId::PTR, global.map_or(Constant::Zero, |global| Constant::Address { global, offset: 0 }))
    };
    let number = |ty, number: u64| (ty, Constant::Bits(number.into()));
    let ptx_bytes = description.ptx.map_or(0, |text| editor.size_of(editor.program.globals[text].ty));
    let mut fields = vec![pointer(Some(name))];
    for (start, length) in [
        (Some(table), parameters.len() as u64),
        (Some(vulkan), description.vulkan.len() as u64),
        (description.ptx, ptx_bytes),
    ] {
        fields.extend([pointer(start), number(size_type, length)]);
    }
    fields.extend(description.cpu.map(|code| (TypeId::PTR, code.map_or(Constant::Zero, Constant::Function))));
    fields.extend([description.scratch_bytes, description.shared_bytes].map(|bytes| number(TypeId::U64, bytes)));
    fields.push(number(TypeId::U32, argument_bytes));
    fields.extend(description.group_size.map(|size| number(TypeId::U32, size.into())));
    fields.push(number(TypeId::U32, description.flavor as u64));
    let (types, values): (Vec<TypeId>, Vec<Constant>) = fields.into_iter().unzip();
    let ty = editor.add_struct("Kernel", &types);
    editor.add_global("description", ty, Constant::Aggregate(values.into()))
}
