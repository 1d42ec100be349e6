//! Messages for testing what listens to every prompt.

/// Everyday requests, which call for neither a bundle nor a team. Many are near misses. A model
/// wrote and labelled them.
pub fn ordinary_prompts() -> impl Iterator<Item = &'static str> {
    include_str!("prompts.txt").lines()
}
