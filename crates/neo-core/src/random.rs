//! Names that nothing else has, and that nobody can foresee.

use std::hash::{BuildHasher, RandomState};

/// This many random hexadecimal digits.
pub fn random_hex(digits: usize) -> String {
    // The standard library draws these keys from the operating system.
    let keys = RandomState::new();
    let blocks = (0..digits.div_ceil(16)).map(|block| format!("{:016x}", keys.hash_one(block)));
    let mut hex: String = blocks.collect();
    hex.truncate(digits);
    hex
}
