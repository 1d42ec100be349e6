//! The few lines of a call's output that its receipt shows.

use crate::rows::{self, Line};
use crate::theme::{PLAIN, QUIET, span};

const MAX_OUTPUT_ROWS: usize = 12;
const MAX_ERROR_ROWS: usize = 6;

/// The start of an output.
pub fn opening(text: &str, width: usize) -> Vec<Line> {
    let lines: Vec<&str> = text.lines().collect();
    whole(&lines, width).unwrap_or_else(|| {
        let shown = &lines[..lines.len().min(MAX_OUTPUT_ROWS - 1)];
        let hidden = (lines.len() > shown.len()).then(|| rows::fold(lines.len() - shown.len()));
        shown.iter().map(|text| rows::clip(output(text), width)).chain(hidden).collect()
    })
}

/// The first lines of an output that look like errors, and then its last lines.
pub fn evidence(text: &str, width: usize) -> Vec<Line> {
    let lines: Vec<&str> =
        text.lines().filter(|text| text.contains(char::is_alphanumeric)).collect();
    whole(&lines, width).unwrap_or_else(|| {
        let room = MAX_OUTPUT_ROWS - 1;
        let early = &lines[..lines.len().saturating_sub(room - MAX_ERROR_ROWS)];
        // The line after an error tends to say where it is, or what was expected.
        let mut picked: Vec<usize> = (0..early.len())
            .filter(|index| {
                early[index.saturating_sub(1)..=*index].iter().any(|text| is_error(text))
            })
            .filter(|index| !is_pass(early[*index]))
            .take(MAX_ERROR_ROWS)
            .collect();
        let tail_rows = if picked.is_empty() { room } else { room - MAX_ERROR_ROWS };
        let tail = if lines.len() <= room { 0 } else { lines.len() - tail_rows };
        picked.retain(|index| *index < tail);
        let hidden = (tail > picked.len()).then(|| rows::fold(tail - picked.len()));
        let show = |index: usize| rows::clip(output(lines[index]), width);
        picked.into_iter().map(show).chain(hidden).chain((tail..lines.len()).map(show)).collect()
    })
}

/// All of `lines`, if they fit.
fn whole(lines: &[&str], width: usize) -> Option<Vec<Line>> {
    let is_small = lines.len() <= MAX_OUTPUT_ROWS && lines.iter().all(|text| text.len() < 4000);
    let wrapped = || lines.iter().flat_map(|text| rows::wrap(output(text), width)).collect();
    is_small.then(wrapped).filter(|rows: &Vec<Line>| rows.len() <= MAX_OUTPUT_ROWS)
}

/// Output is dim, but for the lines that look like errors.
fn output(text: &str) -> Line {
    span(text, if is_error(text) { PLAIN } else { QUIET }).into()
}

fn is_pass(text: &str) -> bool {
    text.trim_end().ends_with(" ok") || text.contains(" 0 failed")
}

fn is_error(text: &str) -> bool {
    const SIGNS: [&str; 10] = [
        "error",
        "errors",
        "fail",
        "failed",
        "failure",
        "fatal",
        "panic",
        "panicked",
        "traceback",
        "exception",
    ];
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && !"_-/".contains(letter));
    !is_pass(text)
        && words.any(|word| {
            word.ends_with("Error")
                || word.ends_with("Exception")
                || SIGNS.iter().any(|sign| word.eq_ignore_ascii_case(sign))
        })
}
