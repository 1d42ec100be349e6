//! Writing an edit's new text in the style of the text that it replaces.

use std::collections::BTreeMap;
use std::ops::Range;

use neo_workspace::diff::{Run, align};
use neo_workspace::excerpt::line_start;

use super::matching::BLANKS;

const TAB_WIDTH: usize = 4;
/// How many times wider than the model's a file's indentation can be.
const MAX_STRETCH: usize = 16;

/// Tells which line end is in use at each of a rising series of offsets.
pub(super) struct LineEnds<'a> {
    text: &'a [u8],
    /// The line feed that was found last, and the offset up to which it is the answer.
    found: Option<(Option<usize>, usize)>,
}

impl<'a> LineEnds<'a> {
    pub(super) fn of(text: &'a [u8]) -> Self {
        Self { text, found: None }
    }

    pub(super) fn at(&mut self, offset: usize) -> &'static str {
        let known = self.found.filter(|(_, until)| offset <= *until);
        let (feed, _) = *self.found.insert(known.unwrap_or_else(|| {
            match memchr::memchr(b'\n', &self.text[offset..]) {
                Some(ahead) => (Some(offset + ahead), offset + ahead),
                None => (memchr::memrchr(b'\n', self.text), usize::MAX),
            }
        }));
        if feed.is_some_and(|feed| self.text[..feed].ends_with(b"\r")) { "\r\n" } else { "\n" }
    }
}

/// `new` with the file's line ends, unless the edit spells out carriage returns of its own.
pub(super) fn exact(_found: &str, old: &str, new: &str, line_end: &str) -> String {
    if old.contains('\r') || new.contains('\r') { new.into() } else { new.replace('\n', line_end) }
}

/// `new` with tabs for its indentation, if it would put the first lines indented with spaces
/// among the tabs at `span`. An edit that has a tab in it shows that it means its spaces.
pub(super) fn retabbed(text: &[u8], span: &Range<usize>, old: &str, new: &str) -> Option<String> {
    if old.contains('\t') || new.contains('\t') || !new.contains("  ") {
        return None;
    }
    let (start, is_feed) = (line_start(text, span.start), |byte: &u8| *byte == b'\n');
    let is_tabbed = text[start..].split(is_feed).take(2).any(|line| line.starts_with(b"\t"));
    let is_spaced = |line: &[u8]| line.starts_with(b"  ") && !line.trim_ascii().is_empty();
    if !is_tabbed || text.split(is_feed).any(is_spaced) {
        return None;
    }
    let starts_in_margin = text[start..span.start].iter().all(|byte| *byte == b'\t');
    let first = usize::from(!starts_in_margin || old.starts_with(BLANKS));
    let lines: Vec<_> = new.split_inclusive('\n').map(split_indent).collect();
    // An odd space aligns something, such as the stars of a comment.
    let has_full_steps = lines.iter().skip(first).all(|(indent, _)| indent.len() % TAB_WIDTH < 2);
    let step = if has_full_steps { TAB_WIDTH } else { 2 };
    let retab = |(index, (indent, content)): (usize, &(&str, &str))| {
        let tabs = if index < first { 0 } else { indent.len() / step };
        "\t".repeat(tabs) + &indent[tabs * step..] + content
    };
    Some(lines.iter().enumerate().map(retab).collect()).filter(|tabbed| tabbed != new)
}

/// Makes to `found` the change that turns `old` into `new`. Whatever the two have in common keeps
/// the file's bytes, and the rest takes the file's indentation and line ends.
pub(super) fn loose(found: &str, old: &str, new: &str, line_end: &str) -> String {
    let (found_lines, mut old_lines, mut new_lines) = (lines(found), lines(old), lines(new));
    if found_lines.len() < old_lines.len() {
        // The file has no last line feed, and gains none.
        old_lines.truncate(found_lines.len());
        new_lines.pop_if(|last| last.trim().is_empty());
    }
    let ends: Vec<_> = found.split_inclusive('\n').map(|line| &line[body(line).len()..]).collect();
    // A first line that is not indented may have been quoted from its first word, so it says
    // nothing of how the model indents.
    let first_whole = usize::from(!old.starts_with(BLANKS));
    let pairs = || old_lines.iter().copied().zip(found_lines.iter().copied());
    let mut indents = Indents::new(pairs().skip(first_whole), &new_lines);

    let mut written: Vec<(String, &str)> = Vec::new();
    for Run { old: mut replaced, new: inserted, is_same } in align(&old_lines, &new_lines) {
        for index in inserted {
            let (line, twin) = (new_lines[index], replaced.next());
            let end = twin.and_then(|twin| ends.get(twin)).filter(|end| !end.is_empty());
            let pair = twin.map(|twin| (old_lines[twin], found_lines[twin]));
            if let Some((old, found)) = pair.filter(|_| twin >= Some(first_whole)) {
                indents.learn(old, found);
            }
            let (indent, content) = split_indent(line);
            let content = pair.map_or(content.into(), |pair| with_own_quotes(content, pair));
            let is_unchanged = is_same && (index < first_whole) == (twin < Some(first_whole));
            let text = match pair {
                Some((_, found)) if is_unchanged => found.to_owned(),
                _ if index < first_whole => {
                    let is_removed = line.is_empty() && old.ends_with('\n');
                    let own = if is_removed { "" } else { split_indent(found).0 };
                    deepen(own, indent) + &content
                }
                _ if content.is_empty() && (line.is_empty() || index + 1 < new_lines.len()) => {
                    String::new()
                }
                _ => indents.translate(indent) + &content,
            };
            written.push((text, end.copied().unwrap_or(line_end)));
        }
    }
    if let Some((_, end)) = written.last_mut() {
        *end = "";
    }
    written.iter().flat_map(|(text, end)| [text.as_str(), end]).collect()
}

fn lines(text: &str) -> Vec<&str> {
    text.split('\n').map(body).collect()
}

fn body(line: &str) -> &str {
    let line = line.strip_suffix('\n').unwrap_or(line);
    line.strip_suffix('\r').unwrap_or(line)
}

fn split_indent(line: &str) -> (&str, &str) {
    line.split_at(line.len() - line.trim_start_matches(BLANKS).len())
}

/// `new`, with the start and end that it shares with `old` taken from `found`.
fn with_own_quotes(new: &str, (old, found): (&str, &str)) -> String {
    let chars = |line: &str| line.trim_matches([' ', '\t', '\r']).chars().collect::<Vec<_>>();
    let (mut new, old, found) = (new.chars().collect::<Vec<_>>(), chars(old), chars(found));
    let pairs = || old.iter().zip(&found);
    let start = pairs().zip(&new).take_while(|((old, _), new)| old == new).count();
    let (head, tail) = new.split_at_mut(start);
    head.copy_from_slice(&found[..start]);
    for ((old, found), new) in pairs().skip(start).rev().zip(tail.iter_mut().rev()) {
        if old != new {
            break;
        }
        *new = *found;
    }
    new.into_iter().collect()
}

/// How the model's indentation maps to the file's.
struct Indents<'a> {
    /// The file's indentation for each width that the model used.
    known: BTreeMap<usize, &'a str>,
    uses_tabs: bool,
    /// One level's width in the model's text and in the file.
    steps: (usize, usize),
    differs: bool,
}

impl<'a> Indents<'a> {
    fn new(pairs: impl DoubleEndedIterator<Item = (&'a str, &'a str)>, new: &[&str]) -> Self {
        let mut indents =
            Self { known: BTreeMap::new(), uses_tabs: false, steps: (1, 1), differs: false };
        pairs.rev().for_each(|(old, found)| indents.learn(old, found));
        let levels: Vec<_> = indents.known.iter().map(|(old, file)| (*old, width(file))).collect();
        let rising = levels.windows(2).find(|pair| pair[1].1 > pair[0].1 + 1);
        if let Some([low, high]) = rising {
            indents.steps = (high.0 - low.0, (high.1 - low.1).min(MAX_STRETCH * (high.0 - low.0)));
        } else if indents.uses_tabs {
            let mut widths: Vec<_> = new.iter().map(|line| width(split_indent(line).0)).collect();
            widths.extend(indents.known.keys());
            widths.sort_unstable();
            let gaps = widths.windows(2).map(|pair| pair[1] - pair[0]);
            indents.steps = (gaps.filter(|gap| *gap > 1).min().unwrap_or(TAB_WIDTH), TAB_WIDTH);
        }
        indents
    }

    /// Notes that the model wrote the file's line `found` as `old`. The latest lesson wins.
    fn learn(&mut self, old: &str, found: &'a str) {
        let ((old, content), (file, _)) = (split_indent(old), split_indent(found));
        if !content.is_empty() {
            self.known.insert(width(old), file);
            self.uses_tabs |= file.starts_with('\t');
            self.differs |= old != file;
        }
    }

    fn translate(&self, indent: &str) -> String {
        let wanted = width(indent);
        let nearest = self.known.range(..=wanted).next_back().or(self.known.first_key_value());
        let Some((&from, &file)) = nearest.filter(|_| self.differs) else { return indent.into() };
        if from == wanted {
            return file.into();
        }
        let (distance, (model_step, file_step)) = (wanted.abs_diff(from), self.steps);
        let shift = distance / model_step * file_step + distance % model_step;
        let columns =
            if wanted > from { width(file) + shift } else { width(file).saturating_sub(shift) };
        let tabs = if self.uses_tabs { columns / TAB_WIDTH } else { 0 };
        "\t".repeat(tabs) + &" ".repeat(columns - tabs * TAB_WIDTH)
    }
}

/// The file's indentation `own`, and as much again as the model added.
fn deepen(own: &str, added: &str) -> String {
    let tabs = "\t".repeat(width(added).div_ceil(TAB_WIDTH));
    [own, if own.starts_with('\t') { &tabs } else { added }].concat()
}

fn width(indent: &str) -> usize {
    indent.bytes().map(|byte| if byte == b'\t' { TAB_WIDTH } else { 1 }).sum()
}
