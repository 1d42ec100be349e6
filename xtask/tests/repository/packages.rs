//! What `cargo package` needs of each crate.

use std::fs;

use crate::ours;

#[test]
fn every_crate_carries_the_licence() {
    let licence = fs::read(ours("LICENSE")).ok();
    let crates = ours("crates").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let lacking: Vec<_> =
        crates.filter(|path| fs::read(path.join("LICENSE")).ok() != licence).collect();
    assert!(lacking.is_empty(), "run `ln -s ../../LICENSE` in {lacking:?}");
}
