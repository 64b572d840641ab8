//! Functions, variables, typedefs and enums.

use std::path::Path;

use clang::{Entity, EntityKind, Linkage, TranslationUnit, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::Diagnostic;

use crate::Scope;
use crate::parse::{OURS, file_of, place};
use crate::records::Record;

/// Thrust text, or why there is none.
pub type Spelling = Result<String, String>;

pub struct Translator<'tu> {
    scope: Scope,
    header: &'tu Path,
    /// The header's declarations, in order.
    top_level: Vec<Entity<'tu>>,
    /// The last declaration of each function, variable and typedef, which knows most about it.
    pub ordinary: FxHashMap<String, Entity<'tu>>,
    /// The names that a struct's or an enum's tag cannot have.
    pub taken: FxHashSet<String>,
    /// What each struct, union and enum is called, by its first declaration.
    pub tag_names: FxHashMap<Entity<'tu>, String>,
    pub records: FxHashMap<Entity<'tu>, Record>,
    /// The records that are named but not written yet.
    pub pending: Vec<Entity<'tu>>,
    pub long_double_digits: u64,
    has_symbol_prefix: bool,
    pub source: String,
    pub skipped: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
}

/// Clang describes what has no name, as in `struct (unnamed at a.h:1:1)`.
pub fn name_of(entity: Entity<'_>) -> Option<String> {
    entity.get_name().filter(|name| !name.contains([' ', '(']))
}

fn is_tag(entity: &Entity<'_>) -> bool {
    matches!(entity.get_kind(), EntityKind::StructDecl | EntityKind::UnionDecl | EntityKind::EnumDecl)
}

/// In C, a tag that is declared inside a struct belongs to the file.
fn with_inner_tags<'tu>(entity: Entity<'tu>, all: &mut Vec<Entity<'tu>>) {
    all.push(entity);
    if is_tag(&entity) {
        entity.get_children().into_iter().filter(is_tag).for_each(|inner| with_inner_tags(inner, all));
    }
}

impl<'tu> Translator<'tu> {
    pub fn new(unit: &'tu TranslationUnit<'tu>, scope: Scope, header: &'tu Path) -> Translator<'tu> {
        let (ours, theirs): (Vec<_>, Vec<_>) = unit
            .get_entity()
            .get_children()
            .into_iter()
            .partition(|entity| file_of(*entity).is_some_and(|file| file.ends_with("<importC>.c")));
        let digits = ours.first().and_then(|digits| digits.get_child(0)?.get_enum_constant_value());
        let mut top_level = Vec::new();
        theirs.into_iter().for_each(|entity| with_inner_tags(entity, &mut top_level));
        let mut translator = Translator {
            scope,
            header,
            top_level,
            ordinary: FxHashMap::default(),
            taken: FxHashSet::default(),
            tag_names: FxHashMap::default(),
            records: FxHashMap::default(),
            pending: Vec::new(),
            long_double_digits: digits.map_or(0, |(_, digits)| digits),
            has_symbol_prefix: unit.get_target().triple.contains("-apple-"),
            source: String::new(),
            skipped: Vec::new(),
            warnings: Vec::new(),
        };
        translator.reserve_names();
        translator
    }

    /// C keeps tags apart from other names, and Thrust does not: the others go first.
    fn reserve_names(&mut self) {
        for &entity in &self.top_level {
            match (entity.get_kind(), name_of(entity)) {
                (EntityKind::EnumDecl, _) => self.taken.extend(entity.get_children().into_iter().filter_map(name_of)),
                (EntityKind::FunctionDecl | EntityKind::VarDecl | EntityKind::TypedefDecl, Some(name)) => {
                    let aliased = entity.get_typedef_underlying_type().map(|ty| ty.get_canonical_type());
                    let tag = aliased.and_then(|ty| ty.get_declaration()).filter(is_tag);
                    if let Some(tag) = tag.filter(|tag| name_of(*tag).is_none_or(|own| own == name)) {
                        self.tag_names.entry(tag.get_canonical_entity()).or_insert(name.clone());
                    }
                    self.taken.insert(name.clone());
                    self.ordinary.insert(name, entity);
                }
                _ => {}
            }
        }
    }

    /// `fallback` names what C leaves unnamed.
    pub fn tag_name(&mut self, tag: Entity<'tu>, fallback: &str) -> String {
        let tag = tag.get_canonical_entity();
        if let Some(name) = self.tag_names.get(&tag) {
            return name.clone();
        }
        let own = name_of(tag).unwrap_or_else(|| fallback.to_owned());
        let keyword = match tag.get_kind() {
            EntityKind::UnionDecl => "union",
            EntityKind::EnumDecl => "enum",
            _ => "struct",
        };
        let numbered = (self.tag_names.len()..).map(|number| format!("{keyword}_{own}_{number}"));
        let mut choices = [own.clone(), format!("{keyword}_{own}")].into_iter().chain(numbered);
        let name = choices.find(|name| !self.taken.contains(name)).unwrap_or_default();
        self.taken.insert(name.clone());
        self.tag_names.insert(tag, name.clone());
        name
    }

    pub fn is_offered(&self, entity: Entity<'_>) -> bool {
        match self.scope {
            Scope::TransitiveAll => true,
            Scope::TransitiveNoSystem if !entity.is_in_system_header() => true,
            _ => file_of(entity).is_some_and(|file| file == self.header),
        }
    }

    /// Nobody can mend a system header, so those get no warnings.
    pub fn warn(&mut self, code: &'static str, entity: Entity<'_>, message: String) {
        if let Some(place) = entity.get_location().filter(|at| !at.is_in_system_header()).and_then(place) {
            self.warnings.push(Diagnostic::warning(message).code(code).note(format!("it is declared at {place}")));
        }
    }

    pub fn declarations(&mut self) {
        let mut seen = FxHashSet::default();
        for entity in self.top_level.clone() {
            let is_complete = entity.get_kind() != EntityKind::EnumDecl || entity.is_definition();
            if !is_complete || !self.is_offered(entity) || !seen.insert(entity.get_canonical_entity()) {
                continue;
            }
            match (entity.get_kind(), name_of(entity)) {
                (EntityKind::EnumDecl, _) => self.enumeration(entity),
                (EntityKind::StructDecl | EntityKind::UnionDecl, Some(name)) => drop(self.record_name(entity, &name)),
                (_, Some(name)) if !name.starts_with(OURS) => {
                    if let Some(Err(reason)) = self.ordinary.get(&name).copied().map(|last| self.declare(&name, last)) {
                        self.warn("W0104", entity, format!("`{name}` is skipped: {reason}"));
                        self.skipped.push((name, reason));
                    }
                }
                _ => {}
            }
            self.write_pending_records();
        }
    }

    /// Writes a function, a variable or a typedef under `name`.
    pub fn declare(&mut self, name: &str, entity: Entity<'tu>) -> Result<(), String> {
        let text = match entity.get_kind() {
            EntityKind::FunctionDecl => self.function(name, entity)?,
            EntityKind::VarDecl => self.variable(name, entity)?,
            _ => self.typedef(name, entity)?,
        };
        self.source += &text;
        Ok(())
    }

    fn typedef(&mut self, name: &str, entity: Entity<'tu>) -> Spelling {
        let ty = entity.get_type().ok_or("it has no type")?;
        let spelled = self.spell(ty, &format!("{name}_target"))?;
        let tag = ty.get_canonical_type().get_declaration().map(|tag| tag.get_canonical_entity());
        let is_the_tag = tag.and_then(|tag| self.tag_names.get(&tag)).is_some_and(|own| own == name);
        Ok(if is_the_tag { String::new() } else { format!("type `{name}` = {spelled};\n") })
    }

    fn function(&mut self, name: &str, entity: Entity<'tu>) -> Spelling {
        if entity.get_linkage() != Some(Linkage::External) {
            return Err("it is a `static` function, so no library has its code".into());
        }
        let ty = entity.get_type().ok_or("it has no type")?;
        let signature = self.signature(ty, name)?;
        let declared = entity.get_arguments().unwrap_or_default();
        let names = distinct_names(declared.into_iter().map(name_of).chain(std::iter::repeat(None)), "argument");
        let parameters: Vec<String> =
            signature.parameters.iter().zip(names).map(|(ty, name)| format!("`{name}`: {ty}")).collect();
        let never_returns = ty.get_display_name().ends_with("__attribute__((noreturn))");
        let attributes = signature.attributes + if never_returns { " @noReturn" } else { "" };
        let (parameters, symbol) = (parameters.join(", "), self.symbol(entity));
        Ok(format!("fn `{name}`({parameters}) {}{attributes} @extern(\"{symbol}\");\n", signature.result))
    }

    fn variable(&mut self, name: &str, entity: Entity<'tu>) -> Spelling {
        let ty = entity.get_type().ok_or("it has no type")?;
        let canonical = ty.get_canonical_type();
        if entity.get_linkage() != Some(Linkage::External) {
            let constant = canonical.is_const_qualified().then(|| self.constant(name, entity, None)).flatten();
            return constant.ok_or("it is a `static` variable, so no library has it".into());
        }
        if canonical.get_kind() == TypeKind::Void {
            return Err("its type is `void`".into());
        }
        let modifiers = [
            (!canonical.is_const_qualified(), "mut "),
            (canonical.is_volatile_qualified(), "volatile "),
            (entity.get_tls_kind().is_some(), "lazyThread "),
        ];
        let modifiers: String = modifiers.into_iter().filter_map(|(applies, word)| applies.then_some(word)).collect();
        let (spelled, symbol) = (self.spell(ty, &format!("{name}_type"))?, self.symbol(entity));
        Ok(format!("static {modifiers}`{name}`: {spelled} @public @extern(\"{symbol}\");\n"))
    }

    /// The name that the linker sees, escaped for a string. `__asm__("other")` changes it.
    fn symbol(&self, entity: Entity<'tu>) -> String {
        let label = entity.get_children().into_iter().find(|child| child.get_kind() == EntityKind::AsmLabelAttr);
        let symbol = match label.and_then(|label| label.get_name()) {
            Some(label) => label.strip_prefix('_').filter(|_| self.has_symbol_prefix).unwrap_or(&label).to_owned(),
            None => entity.get_name().unwrap_or_default(),
        };
        symbol.replace('\\', "\\\\").replace('"', "\\\"")
    }

    /// Each member is a constant, as in C, and a member of an enum if that has a name.
    fn enumeration(&mut self, entity: Entity<'tu>) {
        let Ok(ty) = self.enum_type(entity) else { return };
        let mut members = String::new();
        for member in entity.get_children() {
            if let (Some(name), Some((signed, unsigned))) = (name_of(member), member.get_enum_constant_value()) {
                let value = if ty.starts_with('s') { i128::from(signed) } else { i128::from(unsigned) };
                let line = format!("`{name}`: {ty} = {};\n", crate::macros::integer(value, &ty));
                self.source += &format!("const {line}");
                members += &format!("    {line}");
            }
        }
        if name_of(entity).is_some() || self.tag_names.contains_key(&entity.get_canonical_entity()) {
            let name = self.tag_name(entity, "");
            self.source += &format!("enum `{name}` {{\n{members}}}\n");
        }
    }
}

/// The given names, with `{stem}1`, `{stem}2` and so on, by position, for those that are missing or repeated.
pub fn distinct_names(names: impl Iterator<Item = Option<String>>, stem: &str) -> impl Iterator<Item = String> {
    let mut used = FxHashSet::default();
    names.enumerate().map(move |(position, name)| {
        let mut name = name.unwrap_or_else(|| format!("{stem}{}", position + 1));
        while !used.insert(name.clone()) {
            name.push('_');
        }
        name
    })
}
