//! The work of hashmap.thrust, on Rust's `HashMap` with the same hash: two seeded, folded multiplications.

mod timing;

use std::collections::HashMap;
use std::hash::{BuildHasher, Hasher, RandomState};

use timing::{Random, measure};

const GOLDEN_STEP: u64 = 0x9E37_79B9_7F4A_7C15;

fn fold(left: u64, right: u64) -> u64 {
    let product = u128::from(left) * u128::from(right);
    product as u64 ^ (product >> 64) as u64
}

#[derive(Clone, Copy)]
struct Folded {
    seeds: [u64; 2],
    digest: u64,
}

impl Default for Folded {
    fn default() -> Self {
        Folded { seeds: [0, 1].map(|n| RandomState::new().hash_one(n)), digest: 0 }
    }
}

impl BuildHasher for Folded {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        *self
    }
}

impl Hasher for Folded {
    fn write_u64(&mut self, key: u64) {
        self.digest = key;
    }

    /// `str` ends its bytes with a marker, which a key of one string does not need.
    fn write_u8(&mut self, _: u8) {}

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let long = |at: usize| u64::from_ne_bytes(bytes[at..at + 8].try_into().unwrap());
        let short = |at: usize| u64::from(u32::from_ne_bytes(bytes[at..at + 4].try_into().unwrap()));
        let size = bytes.len();
        let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
        self.digest = match size {
            8.. => {
                let mut state = self.seeds[0].wrapping_add((size as u64).wrapping_mul(GOLDEN_STEP));
                for at in (0..size.saturating_sub(16)).step_by(16) {
                    state = fold(long(at) ^ state, long(at + 8) ^ self.seeds[1]);
                }
                fold(long(size.saturating_sub(16)) ^ state, long(size - 8) ^ self.seeds[1])
            }
            4.. => short(0) | short(size - 4) << (8 * (size - 4)),
            1.. => byte(0) | byte(size / 2) | byte(size - 1),
            0 => 0,
        };
    }

    fn finish(&self) -> u64 {
        fold(fold(self.digest ^ self.seeds[0], GOLDEN_STEP), self.seeds[1] | 1)
    }
}

fn churn(keys: u64, rounds: u32) -> u64 {
    let mut random = Random(1);
    let mut checksum = 0;
    for _ in 0..rounds {
        let mut map = HashMap::<u64, u64, Folded>::default();
        for i in 0..keys {
            map.insert(random.below(2 * keys), i);
        }
        for _ in 0..4 * keys {
            if let Some(value) = map.get(&random.below(2 * keys)) {
                checksum += value;
            }
        }
        for _ in 0..keys {
            checksum += u64::from(map.remove(&random.below(2 * keys)).is_some());
        }
        checksum += map.len() as u64;
    }
    checksum
}

fn word_count() -> u64 {
    let mut random = Random(2);
    let words: Vec<String> = (0..50_000).map(|_| random.word()).collect();
    let mut counts = HashMap::<String, u64, Folded>::default();
    let mut checksum = 0;
    for _ in 0..8_000_000 {
        let limit = 1 + random.below(words.len() as u64);
        let word = &words[random.below(limit) as usize];
        if let Some(count) = counts.get_mut(word) {
            checksum += *count;
            *count += 1;
        } else {
            counts.insert(word.clone(), 1);
        }
    }
    checksum + counts.len() as u64
}

fn main() {
    measure("5,000 integer keys", || churn(5_000, 800));
    measure("1,000,000 integer keys", || churn(1_000_000, 2));
    measure("word count", word_count);
}
