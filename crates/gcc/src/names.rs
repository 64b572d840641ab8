//! C identifiers and assembler symbols.

use rustc_hash::FxHashSet;

/// C's keywords and the prelude's names.
const RESERVED: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double else \
    enum extern false float for goto if inline int long nullptr register restrict return short signed sizeof static \
    static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while \
    u8 u16 u32 u64 u128 s8 s16 s32 s64 s128 usize ssize f32 f64 nothing HELPER THRUST_HAS_FLAGS";

/// The identifiers of one scope. Those that start with `_` are left to the translation itself.
#[derive(Default)]
pub struct Names {
    taken: FxHashSet<String>,
}

impl Names {
    /// A new identifier that resembles `wanted`.
    pub fn fresh(&mut self, wanted: &str) -> String {
        self.fresh_within(wanted, &Names::default())
    }

    /// The same, hiding no name of an outer scope.
    pub fn fresh_within(&mut self, wanted: &str, outer: &Names) -> String {
        let mut name = wanted.trim_end_matches(']').replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name.insert(0, 'x');
        }
        if RESERVED.split(' ').any(|word| word == name) {
            name.push('_');
        }
        while self.taken.contains(&name) || outer.taken.contains(&name) {
            name = format!("{name}_{}", self.taken.len());
        }
        self.taken.insert(name.clone());
        name
    }
}

/// Whether every assembler takes the symbol without quotes. GCC appends to symbols, so it cannot use quoted ones.
pub fn is_plain_symbol(symbol: &str) -> bool {
    symbol.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
}

/// A plain symbol that no other symbol leads to.
pub fn stand_in(symbol: &str) -> String {
    let escape = |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("_{byte:02x}") };
    format!("_T.{}", symbol.bytes().map(escape).collect::<String>())
}
