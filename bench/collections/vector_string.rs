//! The work of vector_string.thrust, on Rust's `Vec` and `String`.

mod timing;

use timing::{Random, measure};

fn numbers() -> u64 {
    let mut random = Random(3);
    let mut checksum: u64 = 0;
    for _ in 0..2000 {
        let mut drawn = Vec::new();
        for _ in 0..20_000 {
            drawn.push(random.below(1000) as u32);
        }
        let wide: Vec<u64> = drawn.iter().map(|&n| u64::from(n) * 3 + 1).collect();
        let mut kept = Vec::with_capacity(wide.len());
        kept.extend(wide.iter().copied().filter(|n| n % 8 != 0));
        while let Some(n) = kept.pop() {
            checksum = checksum.wrapping_mul(31).wrapping_add(n);
        }
    }
    checksum
}

fn prose(random: &mut Random, length: u32) -> String {
    let words: Vec<String> = (0..1000).map(|_| random.word()).collect();
    let mut text = String::new();
    for _ in 0..length {
        text.push_str(&words[random.below(1000) as usize]);
        text.push(' ');
    }
    text
}

fn building() -> u64 {
    let mut random = Random(4);
    let mut checksum = 0;
    for _ in 0..200 {
        let text = prose(&mut random, 100_000);
        checksum += text.len() as u64 + u64::from(text.as_bytes()[1000]);
    }
    checksum
}

fn editing() -> u64 {
    let text = prose(&mut Random(5), 20_000);
    let mut checksum = 0;
    for _ in 0..200 {
        let words: Vec<String> = text.split_ascii_whitespace().map(String::from).collect();
        let list = words.join(", ");
        let upper = list.to_ascii_uppercase();
        let edited = upper.replace("E, ", "; ");
        checksum += words.len() + edited.len() + edited.matches("TH").count();
    }
    checksum as u64
}

fn main() {
    measure("push, map, filter, pop", numbers);
    measure("append", building);
    measure("split, join, replace", editing);
}
