//! What searches, rules and the sandbox agree on about globs.

/// Splits a glob after the leading folders that it spells out: `a/b/*.rs` into `a/b/` and `*.rs`.
/// One without wildcards is all first part.
pub fn split_glob(glob: &str) -> (&str, &str) {
    match glob.find(['*', '?', '[', '{', '\\']) {
        Some(wild) => glob.split_at(glob[..wild].rfind('/').map_or(0, |slash| slash + 1)),
        None => (glob, ""),
    }
}
