//! The random numbers and the clock that the workloads share. timing.thrust is its twin.

use std::time::Instant;

pub struct Random(pub u64);

impl Random {
    /// `limit` is at most 2^32.
    #[inline]
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((self.0 >> 32) * limit) >> 32
    }

    pub fn word(&mut self) -> String {
        let mut word = String::new();
        for _ in 0..3 + self.below(10) {
            word.push(char::from(b'a' + self.below(26) as u8));
        }
        word
    }
}

/// Runs the work if the program's argument names it.
pub fn measure(name: &str, work: fn() -> u64) {
    if std::env::args().nth(1).as_deref() != Some(name) {
        return;
    }
    let start = Instant::now();
    let checksum = work();
    println!("{checksum} {:.6}", start.elapsed().as_secs_f64());
}
