//! What the model may have meant, when a path or a passage is not there.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use neo_workspace::excerpt::around;
use strsim::normalized_damerau_levenshtein;

const MAX_SIBLINGS: usize = 10_000;
const MAX_SHOWN_LINES: usize = 40;
const MAX_LINE_BYTES: usize = 400;
const MIN_NAME_LIKENESS: f64 = 0.75;
const MIN_LIKENESS: f64 = 0.4;

/// The entry beside the missing `path` whose name is most like its own.
pub(super) fn sibling(path: &Path) -> Option<PathBuf> {
    let wanted = path.file_name()?.to_str()?.to_lowercase();
    let entries = path.parent()?.read_dir().ok()?.flatten().take(MAX_SIBLINGS);
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let rated =
        names.map(|name| (normalized_damerau_levenshtein(&wanted, &name.to_lowercase()), name));
    let close = rated.filter(|(likeness, _)| *likeness >= MIN_NAME_LIKENESS);
    let (_, best) = close.max_by(|one, other| one.0.total_cmp(&other.0))?;
    Some(path.with_file_name(best))
}

/// The number of the first line of the passage of `text` most like `wanted`, and that passage.
pub(super) fn passage(text: &[u8], wanted: &str) -> Option<(usize, String)> {
    let mut known = vec![false; 1 << u16::BITS];
    let mut wanted_total = 0;
    for trigram in wanted.lines().flat_map(|line| trigrams(line.as_bytes())) {
        known[trigram] = true;
        wanted_total += 1;
    }
    let height = wanted.lines().count();
    let lines = || text.split(|byte| *byte == b'\n');
    let mut window = VecDeque::new();
    let (mut shared, mut total) = (0, 0);
    let (mut best, mut best_likeness) = (None, MIN_LIKENESS);
    for (index, line) in lines().enumerate() {
        let score =
            (trigrams(line).filter(|trigram| known[*trigram]).count(), trigrams(line).len());
        window.push_back(score);
        let gone = if window.len() > height { window.pop_front() } else { None };
        let gone = gone.unwrap_or_default();
        (shared, total) = (shared + score.0 - gone.0, total + score.1 - gone.1);
        let likeness = 2.0 * shared.min(wanted_total) as f64 / (total + wanted_total) as f64;
        if likeness > best_likeness {
            (best, best_likeness) = (Some(index + 1 - window.len()), likeness);
        }
    }
    let first = best?.saturating_sub(1);
    let shown = lines().skip(first).take((height + 2).min(MAX_SHOWN_LINES));
    let shown: Vec<_> = shown.map(|line| around(line, 0, MAX_LINE_BYTES)).collect();
    Some((first + 1, shown.join("\n")))
}

/// A 16-bit hash of each run of three bytes.
fn trigrams(line: &[u8]) -> impl ExactSizeIterator<Item = usize> {
    line.trim_ascii().windows(3).map(|run| {
        let packed = u32::from_le_bytes([run[0], run[1], run[2], 0]);
        (packed.wrapping_mul(0x9e37_79b1) >> u16::BITS) as usize
    })
}
