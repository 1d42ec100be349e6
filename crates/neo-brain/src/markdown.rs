//! Reading the brain's Markdown as people write it.

use jiff::civil::Date;

/// Each line that is not blank, and whether it is prose: outside comments and code fences.
fn classified(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let (mut in_comment, mut in_fence) = (false, false);
    text.lines().filter(|line| !line.trim().is_empty()).map(move |line| {
        let start = line.trim_start();
        if in_comment || !in_fence && start.starts_with("<!--") {
            in_comment = !line.contains("-->");
            return (line, false);
        }
        let is_fence = start.starts_with("```");
        in_fence ^= is_fence;
        (line, !in_fence && !is_fence)
    })
}

/// Whether a line only holds the place of a first entry, as `_No entries yet._` does.
pub(crate) fn is_placeholder(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("_No") && line.ends_with('_') && line.contains(" yet")
}

/// The text of a list item that is not nested.
pub(crate) fn bullet(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(['-', '*', '+'])?;
    rest.starts_with(char::is_whitespace).then(|| rest.trim()).filter(|text| !text.is_empty())
}

pub(crate) fn bullets(text: &str) -> impl Iterator<Item = &str> {
    classified(text).filter_map(|(line, is_prose)| bullet(line).filter(|_| is_prose))
}

/// A heading and the lines up to the next one, subheadings aside.
#[derive(Default)]
pub(crate) struct Section<'a> {
    pub(crate) title: &'a str,
    /// Its prose.
    pub(crate) lines: Vec<&'a str>,
    /// That, with its comments and code.
    pub(crate) all_lines: Vec<&'a str>,
}

impl Section<'_> {
    /// Whether its title is `name`, perhaps decorated or with a remark after it.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        let title = self.title.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let title = title.strip_prefix("current ").unwrap_or(&title);
        title
            .strip_prefix(&name.to_lowercase())
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    }

    /// The value of a line such as `- status: proposed` or `- **Status**: proposed`.
    pub(crate) fn field(&self, name: &str) -> Option<&str> {
        let is_markup = |c: char| c.is_whitespace() || "-*+_`".contains(c);
        self.lines.iter().find_map(|line| {
            let (key, value) = line.split_once(':')?;
            key.trim_matches(is_markup)
                .eq_ignore_ascii_case(name)
                .then(|| value.trim_matches(is_markup))
        })
    }
}

/// What opens a file, which is its title and the text under that, and the sections that follow.
pub(crate) fn outline(text: &str) -> (Section<'_>, Vec<Section<'_>>) {
    let (mut opening, mut sections) = (Section::default(), Vec::new());
    for (line, is_prose) in classified(text) {
        let text = line.trim().trim_start_matches('#');
        let level = if is_prose { line.trim().len() - text.len() } else { 0 };
        let is_top = level == 1 && text.starts_with(char::is_whitespace);
        if is_top && sections.is_empty() && opening.title.is_empty() {
            opening.title = text.trim();
        } else if is_top || level == 2 {
            sections.push(Section { title: text.trim(), ..Section::default() });
        } else {
            let section = sections.last_mut().unwrap_or(&mut opening);
            section.lines.extend(is_prose.then_some(line));
            section.all_lines.push(line);
        }
    }
    (opening, sections)
}

pub(crate) fn sections(text: &str) -> Vec<Section<'_>> {
    outline(text).1
}

/// A date in any spelling that can mean only one day.
pub(crate) fn date(text: &str) -> Option<Date> {
    const FORMATS: [&str; 7] =
        ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];
    let parts = text.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty());
    let spaced = parts.take(3).collect::<Vec<_>>().join(" ");
    let readings = FORMATS.iter().filter_map(|format| Date::strptime(format, &spaced).ok());
    let mut readings = readings.filter(|date| date.year() >= 1970);
    let first = readings.next()?;
    readings.all(|other| other == first).then_some(first)
}

pub(crate) fn first_lines(text: &str, number: usize) -> String {
    text.lines().take(number).collect::<Vec<_>>().join("\n")
}

pub(crate) fn last_lines(text: &str, number: usize) -> &str {
    let text = text.trim_end();
    text.rmatch_indices('\n').nth(number - 1).map_or(text, |(at, _)| &text[at + 1..])
}
