//! A Python module: its type stubs, the description that the runtime builds it from, and a thunk for each function.

use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, SourceMap};
use thrust_ir::{
    Constant, Definition, Function, FunctionId, Layout, Linkage, Op, Program, Type, TypeId, Types, UnitId,
};
use thrust_lower::Emitter;
use thrust_lower::host::DeviceOnly;

use super::{Names, parameter_names};
use crate::formula::is_element;
use crate::symbols::{self, Symbols, element_code};

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield self";
/// What the stubs import or use.
const STUB_NAMES: &str = "_np _NDArray _Sequence _Protocol _DLPack _Any _final property int float bool str tuple";
const STUB_HEAD: &str = "\
from collections.abc import Sequence as _Sequence
from typing import Any as _Any, Protocol as _Protocol, final as _final

import numpy as _np
from numpy.typing import NDArray as _NDArray

class _DLPack(_Protocol):
    def __dlpack__(self) -> _Any: ...
";

pub struct Module {
    name: String,
    unit: UnitId,
    /// In the words of the runtime's `python::interface`.
    description: String,
    pub functions: Vec<FunctionId>,
    /// The text of its `.pyi` file.
    pub stubs: String,
    /// One for each public function that is left out because of a type.
    pub warnings: Vec<Diagnostic>,
}

/// A type in the description, and in the stubs where it is passed and where it is returned.
#[derive(Clone)]
struct Spelling {
    words: String,
    taken: String,
    given: String,
}

struct Member {
    name: String,
    offset: u64,
    spelling: Spelling,
}

struct Speller<'a> {
    types: &'a Types,
    names: Names,
    known: FxHashMap<TypeId, Option<Spelling>>,
    classes: Vec<String>,
    stubs: String,
}

/// Where the arguments and then the result lie in the block that a thunk is given, and its size.
fn block_layout(program: &Program, function: FunctionId) -> (Vec<u64>, u64) {
    let (signature, mut layout) = (program.signature(function), Layout::EMPTY);
    let all = signature.parameters.iter().chain([&signature.result]);
    (all.map(|&ty| layout.append(program.types.layout(ty), false)).collect(), layout.size)
}

fn entry(name: &str, size: u64, members: &[Member], result: (u64, &str)) -> String {
    let members_text: String =
        members.iter().map(|it| format!(" {} {} {}", it.name, it.offset, it.spelling.words)).collect();
    format!("{name} {size} {}{members_text} result {} {}", members.len(), result.0, result.1)
}

fn left_out(function: &Function, ty: &str) -> Diagnostic {
    let warning = Diagnostic::warning(format!("`{}` is not offered to Python", function.name)).code("W0300");
    let help = "Python can pass numbers, strings and tensors, and structs and fixed arrays of these";
    warning.at(function.span, format!("it takes or gives `{ty}`")).help(help)
}

fn parameter_list(members: &[Member]) -> Vec<String> {
    members.iter().map(|member| format!("{}: {}", member.name, member.spelling.taken)).collect()
}

impl Speller<'_> {
    /// `None` for a type that cannot cross.
    fn spell(&mut self, ty: TypeId) -> Option<Spelling> {
        if !self.known.contains_key(&ty) {
            let spelling = self.spell_anew(ty);
            self.known.insert(ty, spelling);
        }
        self.known[&ty].clone()
    }

    fn spell_anew(&mut self, ty: TypeId) -> Option<Spelling> {
        let types = self.types;
        let same = |words: String, name: &str| Some(Spelling { words, taken: name.into(), given: name.into() });
        if let Some(tensor) = types.as_tensor(ty) {
            let [kind, bits] = element_code(types, tensor.element);
            let extents: String =
                tensor.extents.iter().map(|it| format!(" {}", it.map_or(-1, |it| it as i64))).collect();
            let family = ["int", "uint", "float"].get(usize::from(kind));
            let given = format!("_NDArray[_np.{}]", family.map_or("bool_".into(), |family| format!("{family}{bits}")));
            let words = format!("tensor {kind} {bits} {}{extents}", tensor.extents.len());
            return Some(Spelling { words, taken: format!("{given} | _DLPack"), given });
        }
        match types[ty] {
            Type::Void => same("void".into(), "None"),
            Type::Pointer { to: TypeId::CHAR, .. } => same("text".into(), "str"),
            Type::Array { element, count } => {
                let Spelling { words, taken, given } = self.spell(element)?;
                let words = format!("array {count} {} {words}", types.layout(element).size);
                Some(Spelling { words, taken: format!("_Sequence[{taken}]"), given: format!("tuple[{given}, ...]") })
            }
            Type::Struct(_) => {
                let name = self.class(ty)?;
                same(format!("class {}", self.classes.len() - 1), &name)
            }
            _ if is_element(types, ty) || ty == TypeId::CHAR => {
                let [kind, bits] = element_code(types, ty);
                same(format!("scalar {kind} {bits}"), ["int", "int", "float"].get(usize::from(kind)).unwrap_or(&"bool"))
            }
            _ => None,
        }
    }

    fn members<'n>(&mut self, all: impl Iterator<Item = (&'n str, u64, TypeId)>) -> Option<Vec<Member>> {
        let mut names = Names::new(KEYWORDS);
        all.map(|(name, offset, ty)| Some(Member { name: names.claim(name), offset, spelling: self.spell(ty)? }))
            .collect()
    }

    fn class(&mut self, ty: TypeId) -> Option<String> {
        let structure = self.types.structure(ty)?;
        let members =
            self.members(structure.fields.iter().map(|field| (field.name.as_str(), field.offset, field.ty)))?;
        let name = self.names.claim(&structure.name);
        self.classes.push(entry(&name, structure.layout?.size, &members, (0, "void")));
        let parameters: String = parameter_list(&members).iter().map(|parameter| format!(", {parameter}")).collect();
        self.stubs += &format!("\n@_final\nclass {name}:\n    def __init__(self{parameters}) -> None: ...\n");
        for Member { name, spelling, .. } in members {
            self.stubs += &format!("    @property\n    def {name}(self) -> {}: ...\n", spelling.given);
        }
        Some(name)
    }
}

impl Module {
    /// The module that offers the public functions of those files. There is at least one file.
    pub fn of(program: &Program, sources: &SourceMap, name: &str, units: &[UnitId]) -> Result<Module, Box<Diagnostic>> {
        if Names::new(KEYWORDS).claim(name) != name {
            let error = Diagnostic::error(format!("Python cannot import a module called `{name}`"));
            return Err(Box::new(error.help("with `-o`, choose a name of ASCII letters, digits and `_`")));
        }
        let names = Names::new(&format!("{KEYWORDS} {STUB_NAMES}"));
        let mut speller = Speller {
            types: &program.types,
            names,
            known: FxHashMap::default(),
            classes: Vec::new(),
            stubs: STUB_HEAD.into(),
        };
        let (device_only, mut functions, mut entries) = (DeviceOnly::of(program), Vec::new(), String::new());
        let mut warnings = Vec::new();
        for (id, function) in program.functions.iter_enumerated() {
            let signature = program.signature(id);
            let is_offered =
                units.contains(&function.unit) && function.linkage.is_exported() && function.body().is_some();
            if !is_offered || signature.variadic || function.startup.is_some() || device_only.contains(id) {
                continue;
            }
            let (offsets, size) = block_layout(program, id);
            let parameters = parameter_names(program, sources, id).into_iter().zip(&offsets).zip(&signature.parameters);
            let members = speller.members(parameters.map(|((name, &offset), &ty)| (name, offset, ty)));
            let Some((members, result)) = members.zip(speller.spell(signature.result)) else {
                let mut all = signature.parameters.iter().chain([&signature.result]);
                let foreign = all.find(|&&ty| speller.spell(ty).is_none()).filter(|_| function.symbol != "main");
                warnings.extend(foreign.map(|&ty| left_out(function, &program.types.name(ty))));
                continue;
            };
            let name = speller.names.claim(&function.name);
            entries += &format!(" {}", entry(&name, size, &members, (offsets[members.len()], &result.words)));
            speller.stubs +=
                &format!("\ndef {name}({}) -> {}: ...\n", parameter_list(&members).join(", "), result.given);
            functions.push(id);
        }
        let classes: String = speller.classes.iter().map(|class| format!(" {class}")).collect();
        let description = format!("{name} {}{classes} {}{entries}", speller.classes.len(), functions.len());
        Ok(Module { name: name.into(), unit: units[0], description, functions, stubs: speller.stubs, warnings })
    }

    /// The one symbol that the module's library exports.
    pub fn symbol(&self) -> String {
        format!("PyInit_{}", self.name)
    }

    pub fn add(&self, program: &mut Program) {
        let thunks = self.functions.iter().map(|&id| Constant::Function(thunk(program, self.unit, id))).collect();
        let (mut symbols, types) = Symbols::of(program, self.unit);
        let table = symbols.global(types.array(TypeId::PTR, self.functions.len() as u32), Constant::Aggregate(thunks));
        let mut out = Emitter::new(types);
        let arguments = [symbols.string(&mut out, &self.description), symbols.address(&mut out, table)];
        let module = symbols.call(&mut out, "thrust_rt_python_module", &arguments, TypeId::PTR);
        out.effect(Op::Return(Some(module)));
        let definition = Definition::Code(out.finish());
        let entry = symbols.function(types, &self.symbol(), &[], TypeId::PTR, definition);
        program.functions[entry].linkage = Linkage::Foreign;
    }
}

fn thunk(program: &mut Program, unit: UnitId, function: FunctionId) -> FunctionId {
    let (signature, (offsets, _)) = (program.signature(function).clone(), block_layout(program, function));
    let (mut symbols, types) = Symbols::of(program, unit);
    let mut out = Emitter::new(types);
    let block = symbols::parameter(&mut out, TypeId::PTR);
    let all = signature.parameters.iter().chain([&signature.result]).zip(offsets);
    let mut places: Vec<_> = all.map(|(&ty, offset)| symbols::bytes_after(&mut out, block, offset, ty)).collect();
    let result = places.pop().filter(|_| signature.result != TypeId::VOID);
    symbols::call_in_memory(&mut out, function, &places, result);
    let definition = Definition::Code(out.finish());
    symbols.function(types, &format!(".python.{}", function.index()), &[TypeId::PTR], TypeId::VOID, definition)
}
