//! Macros that stand for constants. Clang evaluates them, as the initialisers of variables that follow the header.

use clang::diagnostic::Severity;
use clang::{Entity, EntityKind, EvaluationResult, TranslationUnit, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::declarations::{Translator, name_of};
use crate::parse::{FIRST_PROBE_LINE, OURS, file_of};

/// A macro that names more tokens than this, through all the macros that it uses, is not tried.
const MAX_EXPANSION: usize = 10_000;
/// Nor is one whose macros nest deeper.
const MAX_DEPTH: usize = 200;

pub struct Macro<'tu> {
    name: String,
    definition: Entity<'tu>,
    /// After its name.
    tokens: Vec<String>,
    is_worth_trying: bool,
}

/// The last definition of each macro of a file, in order.
pub fn candidates<'tu>(unit: &'tu TranslationUnit<'tu>) -> Vec<Macro<'tu>> {
    let mut seen = FxHashSet::default();
    let definitions = unit.get_entity().get_children().into_iter().rev();
    let mut macros: Vec<Macro<'tu>> = definitions
        .filter(|entity| entity.get_kind() == EntityKind::MacroDefinition && file_of(*entity).is_some())
        .filter_map(|definition| {
            let name = name_of(definition).filter(|name| seen.insert(name.clone()))?;
            let tokens = definition.get_range()?.tokenize().into_iter().skip(1);
            let tokens = tokens.filter(|token| token.get_kind() != clang::token::TokenKind::Comment);
            let tokens = tokens.map(|token| token.get_spelling()).collect();
            Some(Macro { name, definition, tokens, is_worth_trying: false })
        })
        .collect();
    macros.reverse();
    let bodies = macros.iter().map(|each| (each.name.as_str(), each.tokens.as_slice())).collect();
    let mut expander = Expander { bodies, sizes: FxHashMap::default() };
    let verdicts: Vec<bool> = macros.iter().map(|each| expander.size(&each.name, 0).is_some()).collect();
    for (each, is_tame) in macros.iter_mut().zip(verdicts) {
        each.is_worth_trying = is_tame && !each.tokens.is_empty() && !each.definition.is_function_like_macro();
    }
    macros
}

struct Expander<'m> {
    bodies: FxHashMap<&'m str, &'m [String]>,
    sizes: FxHashMap<&'m str, Option<usize>>,
}

impl<'m> Expander<'m> {
    /// `None` if the expansion is huge, or is no single expression and so could spoil the probes after its own.
    fn size(&mut self, word: &'m str, depth: usize) -> Option<usize> {
        let Some(&tokens) = self.bodies.get(word) else { return Some(1) };
        if let Some(&known) = self.sizes.get(word) {
            return known;
        }
        // A macro is not expanded inside itself.
        self.sizes.insert(word, Some(1));
        let size = (depth < MAX_DEPTH && is_one_expression(tokens))
            .then_some(0)
            .and_then(|start| tokens.iter().try_fold(start, |sum, token| Some(sum + self.size(token, depth + 1)?)));
        let size = size.filter(|&size| size <= MAX_EXPANSION);
        self.sizes.insert(word, size);
        size
    }
}

fn is_one_expression(tokens: &[String]) -> bool {
    let open = tokens.iter().try_fold(0usize, |open, token| match token.as_str() {
        "(" | "[" => Some(open + 1),
        ")" | "]" => open.checked_sub(1),
        "," if open == 0 => None,
        "{" | "}" | ";" | "_Pragma" | "__DATE__" | "__TIME__" | "__TIMESTAMP__" | "__COUNTER__" => None,
        _ => Some(open),
    });
    open == Some(0)
}

/// Two lines for each macro worth trying: its value, and that as an integer, which is how a pointer's is read.
pub fn probes(macros: &[Macro<'_>]) -> String {
    let probe = |Macro { name, .. }: &Macro<'_>| {
        format!(
            "static __auto_type const {OURS}value_{name} = ({name});\n\
             static __UINTPTR_TYPE__ const {OURS}address_{name} = (__UINTPTR_TYPE__)({name});\n"
        )
    };
    macros.iter().filter(|each| each.is_worth_trying).map(probe).collect()
}

/// The probes without an error, by name.
fn sound_probes<'tu>(unit: &'tu TranslationUnit<'tu>) -> FxHashMap<String, Entity<'tu>> {
    let errors = unit.get_diagnostics().into_iter().filter(|found| found.get_severity() >= Severity::Error);
    let failed: FxHashSet<u32> = errors.map(|error| error.get_location().get_expansion_location().line).collect();
    let probes = unit.get_entity().get_children().into_iter().filter_map(|entity| {
        let name = entity.get_name()?.strip_prefix(OURS)?.to_owned();
        let line = entity.get_location()?.get_expansion_location().line;
        (line >= FIRST_PROBE_LINE && !failed.contains(&line)).then_some((name, entity))
    });
    probes.collect()
}

impl<'tu> Translator<'tu> {
    pub fn macros(&mut self, probed: &'tu TranslationUnit<'tu>, macros: &[Macro<'_>]) {
        let probes = sound_probes(probed);
        for Macro { name, definition, tokens, .. } in macros {
            if self.taken.contains(name) || !self.is_offered(*definition) {
                continue;
            }
            let probe = |kind: &str| probes.get(&format!("{kind}_{name}")).copied();
            let renamed = tokens.first().filter(|_| tokens.len() == 1).and_then(|other| self.ordinary.get(other));
            let outcome = match renamed.copied() {
                _ if definition.is_function_like_macro() => Err("it is a macro with parameters".into()),
                Some(declaration) => self.declare(name, declaration),
                None => probe("value")
                    .and_then(|value| self.constant(name, value, probe("address")))
                    .map(|text| self.source += &text)
                    .ok_or("it is a macro, but no constant that Thrust can hold".into()),
            };
            self.skipped.extend(outcome.err().map(|reason| (name.clone(), reason)));
            self.taken.insert(name.clone());
            self.write_pending_records();
        }
    }

    /// The declaration of a constant with a variable's initial value. `address` holds the same as an integer.
    pub fn constant(&mut self, name: &str, variable: Entity<'tu>, address: Option<Entity<'tu>>) -> Option<String> {
        if let Some(text) = string_literal(variable) {
            return Some(format!("const `{name}`: const array[char] = {text};\n"));
        }
        let ty = variable.get_type()?;
        let (kind, size) = (ty.get_canonical_type().get_kind(), ty.get_sizeof().ok()?);
        let evaluated = if kind == TypeKind::Pointer { address?.evaluate() } else { variable.evaluate() };
        // libclang hands over no more than 64 bits of a value.
        let evaluated = evaluated.filter(|_| size <= 8)?;
        let ty = self.spell(ty, &format!("{name}_target")).ok()?;
        let value = match evaluated {
            EvaluationResult::UnsignedInteger(address) if kind == TypeKind::Pointer => {
                format!("{address} as usize as ptr as {ty}")
            }
            EvaluationResult::UnsignedInteger(value) => integer(value.into(), &ty),
            EvaluationResult::SignedInteger(value) => integer(value.into(), &ty),
            EvaluationResult::Float(value) if value.is_nan() => "0.0 / 0.0".into(),
            EvaluationResult::Float(value) if value.is_infinite() => format!("{:?} / 0.0", value.signum()),
            EvaluationResult::Float(value) => format!("{value:?}"),
            _ => return None,
        };
        Some(format!("const `{name}`: {ty} = {value};\n"))
    }
}

pub fn integer(value: i128, ty: &str) -> String {
    match ty {
        "bool" => (value != 0).to_string(),
        "char" => format!("{} as char", value as u8),
        _ => value.to_string(),
    }
}

/// A variable's initialiser if that is a string of bytes. Clang spells it with escapes that Thrust shares.
fn string_literal(variable: Entity<'_>) -> Option<String> {
    let mut expression = variable.get_children().pop()?;
    while matches!(expression.get_kind(), EntityKind::ParenExpr | EntityKind::UnexposedExpr) {
        [expression] = <[_; 1]>::try_from(expression.get_children()).ok()?;
    }
    let text = expression.get_name().filter(|_| expression.get_kind() == EntityKind::StringLiteral)?;
    Some(text.trim_start_matches("u8").to_owned()).filter(|text| text.starts_with('"'))
}
