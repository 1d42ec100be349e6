//! `include_dir!` does not notice files that are added to its folder.

fn main() {
    println!("cargo::rerun-if-changed=defaults");
}
