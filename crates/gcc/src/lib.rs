//! The GCC back end: IR to GNU C that needs no header. Whoever calls this runs the C compiler.
//!
//! The C has no undefined behaviour beyond the program's own. Integers wrap through unsigned types, floats saturate
//! when they become integers, and the first lines switch off type-based aliasing and contraction.

mod arithmetic;
mod assembly;
mod constant;
mod function;
mod intrinsics;
mod items;
mod loops;
mod memory;
mod names;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::{Diagnostic, SourceMap, Span};
use thrust_ir::{Item, Program, UnitId};

use names::Names;
use types::CTypes;

/// What GCC has to be given for the C to mean what the program does.
pub const FLAGS: [&str; 5] = ["-std=gnu11", "-fno-strict-aliasing", "-ffp-contract=off", "-w", "-DTHRUST_HAS_FLAGS"];

const PRELUDE: &str = r#"/* Written by thrustc. */
#ifndef THRUST_HAS_FLAGS
#pragma GCC optimize("no-strict-aliasing", "fp-contract=off")
#endif
#undef i386
#undef linux
#undef unix
#define HELPER static inline __attribute__((always_inline, artificial))
typedef __UINT8_TYPE__ u8; typedef __UINT16_TYPE__ u16; typedef __UINT32_TYPE__ u32; typedef __UINT64_TYPE__ u64;
typedef __INT8_TYPE__ s8; typedef __INT16_TYPE__ s16; typedef __INT32_TYPE__ s32; typedef __INT64_TYPE__ s64;
#ifdef __SIZEOF_INT128__
typedef unsigned __int128 u128; typedef __int128 s128;
#endif
typedef __UINTPTR_TYPE__ usize; typedef __INTPTR_TYPE__ ssize;
typedef float f32; typedef double f64;
typedef struct {} nothing;
"#;

/// Who can see a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Internal,
    /// The program's other objects.
    Hidden,
    /// Other objects may hold equal copies, of which the linker keeps one.
    Merged,
    /// As its linkage says.
    Exported,
}

/// What goes into one C file.
pub struct Contents<'a> {
    pub definitions: &'a [(Item, Visibility)],
    /// The files whose top-level assembly it holds.
    pub units: &'a [UnitId],
    /// As LLVM spells it.
    pub arch: &'a str,
    /// Whether `#line` directives point into the Thrust source.
    pub has_lines: bool,
    /// Whether code that cannot be reached is assumed away, rather than stopping the program.
    pub optimises: bool,
    /// Whether loops may be written twice, for speed.
    pub versions_loops: bool,
}

pub struct Translation {
    pub text: String,
    /// Stand-ins for symbols that GCC cannot write, each with the name that it has to get in the object.
    pub renames: Vec<(String, String)>,
}

pub fn translate(program: &Program, sources: &SourceMap, contents: &Contents) -> Result<Translation, Vec<Diagnostic>> {
    let mut file = File {
        program,
        sources,
        contents,
        visibility: contents.definitions.iter().copied().collect(),
        resolved: program.resolved_imports(),
        names: Names::default(),
        types: CTypes::default(),
        identifiers: FxHashMap::default(),
        helpers: FxHashSet::default(),
        declarations: String::new(),
        renames: Vec::new(),
        errors: Vec::new(),
    };
    // Naming everything first keeps a local from hiding an item that its function uses further down.
    for &(item, _) in contents.definitions {
        file.identifier(item);
        program.for_each_reference(item, |used| drop(file.identifier(used)));
    }
    let assembly: String = contents.units.iter().map(|&unit| file.top_level_assembly(unit)).collect();
    let definitions: String = contents.definitions.iter().map(|&(item, _)| file.definition(item)).collect();
    let text = [PRELUDE, &file.type_definitions(), "\n", &file.declarations, &assembly, &definitions].concat();
    if file.errors.is_empty() { Ok(Translation { text, renames: file.renames }) } else { Err(file.errors) }
}

/// A C file being written. Types, items and helpers are declared when they are first named.
struct File<'a> {
    program: &'a Program,
    sources: &'a SourceMap,
    contents: &'a Contents<'a>,
    visibility: FxHashMap<Item, Visibility>,
    resolved: FxHashMap<Item, Item>,
    names: Names,
    types: CTypes,
    identifiers: FxHashMap<Item, String>,
    helpers: FxHashSet<String>,
    declarations: String,
    renames: Vec<(String, String)>,
    errors: Vec<Diagnostic>,
}

impl File<'_> {
    fn unsupported(&mut self, what: &str, span: Span) {
        let error = Diagnostic::error(format!("the GCC back end has no {what}")).at(span, "");
        self.errors.push(error.help("build without `-gcc-backend`"));
    }

    /// The directive that makes the next line of C stand for that place, if lines are wanted.
    fn line(&self, span: Span) -> String {
        if self.contents.has_lines { self.line_directive(span) } else { String::new() }
    }

    fn line_directive(&self, span: Span) -> String {
        let Some(place) = self.sources.locate(span) else { return String::new() };
        let path = self.sources.file(place.file).path().as_os_str();
        format!("#line {} {}\n", place.line, constant::string(path.as_encoded_bytes()))
    }

    fn is_x86(&self) -> bool {
        matches!(self.contents.arch, "x86_64" | "i386")
    }
}
