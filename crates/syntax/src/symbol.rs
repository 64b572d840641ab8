//! Words as small numbers.

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use crate::token::WORDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub(crate) u32);

impl Symbol {
    /// Symbols count up from 0, so they can index a table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Gives equal words equal symbols. The reserved words come first, so one lookup also finds a keyword.
pub struct Interner<'a> {
    arena: &'a Bump,
    symbols: FxHashMap<&'a str, Symbol>,
    words: Vec<&'a str>,
}

impl<'a> Interner<'a> {
    /// Words and syntax trees live in the arena.
    pub fn new(arena: &'a Bump) -> Interner<'a> {
        let words: Vec<&str> = WORDS.iter().map(|word| word.text).collect();
        Interner { arena, symbols: words.iter().copied().zip((0..).map(Symbol)).collect(), words }
    }

    pub fn arena(&self) -> &'a Bump {
        self.arena
    }

    pub fn intern(&mut self, word: &str) -> Symbol {
        if let Some(&symbol) = self.symbols.get(word) {
            return symbol;
        }
        let (word, symbol) = (&*self.arena.alloc_str(word), Symbol(self.words.len() as u32));
        self.words.push(word);
        self.symbols.insert(word, symbol);
        symbol
    }

    pub fn contains(&self, word: &str) -> bool {
        self.symbols.contains_key(word)
    }

    pub fn text(&self, symbol: Symbol) -> &'a str {
        self.words[symbol.index()]
    }
}
