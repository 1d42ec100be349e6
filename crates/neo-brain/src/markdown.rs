//! Reading the brain's Markdown as people write it.

use jiff::civil::Date;

/// The lines that say something, which are those outside comments and code fences.
pub(crate) fn prose(text: &str) -> impl Iterator<Item = &str> {
    let (mut in_comment, mut in_fence) = (false, false);
    text.lines().filter(move |line| {
        let start = line.trim_start();
        if in_comment || !in_fence && start.starts_with("<!--") {
            in_comment = !line.contains("-->");
            return false;
        }
        let is_fence = start.starts_with("```");
        in_fence ^= is_fence;
        !in_fence && !is_fence && !start.is_empty()
    })
}

/// The text of a list item that is not nested.
pub(crate) fn bullet(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(['-', '*', '+'])?;
    rest.starts_with(char::is_whitespace).then(|| rest.trim()).filter(|text| !text.is_empty())
}

pub(crate) fn bullets(text: &str) -> impl Iterator<Item = &str> {
    prose(text).filter_map(bullet)
}

/// A second-level heading and the lines up to the next one.
pub(crate) struct Section<'a> {
    pub(crate) title: &'a str,
    pub(crate) lines: Vec<&'a str>,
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

pub(crate) fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    for line in prose(text) {
        match (line.trim_start().strip_prefix("##"), sections.last_mut()) {
            (Some(title), _) if !title.starts_with('#') => {
                sections.push(Section { title: title.trim(), lines: Vec::new() });
            }
            (_, Some(section)) => section.lines.push(line),
            (_, None) => {}
        }
    }
    sections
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
