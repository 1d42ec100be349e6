//! Markdown with optional frontmatter, as people really write it.
//!
//! Much frontmatter in the wild is not valid YAML: descriptions hold colons, and other tools' keys
//! hold anything. So it is split into keys by line, and only the values that Neo asks for are parsed.

use std::collections::HashMap;

use neo_core::text::one_line;
use serde::de::DeserializeOwned;

/// Frontmatter that cannot be understood.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {reason}")]
pub(crate) struct FrontmatterError {
    line: usize,
    reason: String,
}

pub(crate) struct Document<'a> {
    fields: Vec<Field>,
    pub(crate) body: &'a str,
}

struct Field {
    key: String,
    /// All that follows the colon, continuation lines included.
    value: String,
    line: usize,
}

impl<'a> Document<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, FrontmatterError> {
        let mut rest = text;
        let lines = text.split_inclusive('\n').inspect(|line| rest = &rest[line.len()..]);
        let mut lines = lines.zip(1..).skip_while(|(line, _)| line.trim().is_empty());
        let Some((_, opening)) = lines.next().filter(|(line, _)| line.trim() == "---") else {
            return Ok(Self { fields: Vec::new(), body: text.trim() });
        };
        let mut fields: Vec<Field> = Vec::new();
        let mut margin = None;
        for (line, number) in lines {
            if matches!(line.trim_end(), "---" | "...") {
                return Ok(Self { fields, body: rest.trim() });
            }
            let content = line.trim_start();
            let indent = line.len() - content.len();
            let is_nested = margin.is_some_and(|margin| indent > margin);
            if content.starts_with('#') && !is_nested {
                continue;
            }
            let continues = is_nested || content.is_empty() || content.starts_with(['-', ']', '}']);
            match (fields.last_mut(), content.split_once(':')) {
                (Some(field), _) if continues => field.value.push_str(line),
                (None, _) if content.is_empty() => {}
                (_, Some((key, value))) => {
                    margin = Some(indent);
                    let key = key.trim().trim_matches(['"', '\'']).to_lowercase();
                    fields.push(Field { key, value: value.into(), line: number });
                }
                (_, None) => {
                    let reason = "expected `key: value`, or `---` to end the frontmatter".into();
                    return Err(FrontmatterError { line: number, reason });
                }
            }
        }
        let reason = "the frontmatter that starts here has no closing `---`".into();
        Err(FrontmatterError { line: opening, reason })
    }

    /// Free text on one line. Unless it is quoted or a block, it is taken as written.
    pub(crate) fn prose(&self, key: &str) -> Result<Option<String>, FrontmatterError> {
        let Some(field) = self.field(key)? else { return Ok(None) };
        let written = field.value.trim();
        let is_quoted =
            ['"', '\''].iter().any(|&quote| written.starts_with(quote) && written.ends_with(quote));
        let text = if written.starts_with(['|', '>']) {
            field.parse()?
        } else {
            // Prose can begin and end with a quotation without being one.
            is_quoted.then(|| field.parse().ok()).flatten().unwrap_or_else(|| written.to_owned())
        };
        Ok(Some(one_line(&text, usize::MAX)))
    }

    /// A YAML string.
    pub(crate) fn word(&self, key: &str) -> Result<Option<String>, FrontmatterError> {
        let Some(field) = self.field(key)? else { return Ok(None) };
        // Nearly all are bare words, for which starting the parser is wasted time.
        let written = field.value.trim();
        let is_bare = written.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
        if is_bare { Ok(Some(written.into())) } else { field.parse().map(Some) }
    }

    /// Whether `key` is set to true.
    pub(crate) fn is_set(&self, key: &str) -> Result<bool, FrontmatterError> {
        let word = self.word(key)?.unwrap_or_default().to_lowercase();
        Ok(matches!(word.as_str(), "true" | "yes" | "on"))
    }

    /// A YAML list, or words between commas or spaces.
    pub(crate) fn words(&self, key: &str) -> Result<Option<Vec<String>>, FrontmatterError> {
        let Some(field) = self.field(key)? else { return Ok(None) };
        // To YAML a bare star would be a reference.
        if field.value.trim() == "*" {
            return Ok(Some(vec!["*".into()]));
        }
        let text: String = match field.parse() {
            Ok(list) => return Ok(Some(list)),
            Err(_) => field.parse()?,
        };
        let words = text.split([',', ';', ' ', '\t', '\n']).filter(|word| !word.is_empty());
        Ok(Some(words.map(str::to_owned).collect()))
    }

    /// An error about the value of `key`.
    pub(crate) fn invalid(&self, key: &str, reason: &str) -> FrontmatterError {
        let line = self.fields.iter().find(|field| field.key == key).map_or(1, |field| field.line);
        FrontmatterError { line, reason: format!("`{key}` {reason}") }
    }

    fn field(&self, key: &str) -> Result<Option<&Field>, FrontmatterError> {
        let mut matches = self.fields.iter().filter(|field| field.key == key);
        match (matches.next(), matches.next()) {
            (_, Some(second)) => Err(FrontmatterError {
                line: second.line,
                reason: format!("`{key}` is given twice"),
            }),
            (first, None) => Ok(first.filter(|field| !field.value.trim().is_empty())),
        }
    }
}

impl Field {
    fn parse<T: DeserializeOwned>(&self) -> Result<T, FrontmatterError> {
        let entry = format!("{}: {}", self.key, self.value);
        let parsed: Result<HashMap<String, T>, _> = neo_workspace::parse_yaml(&entry);
        parsed.ok().and_then(|entries| entries.into_values().next()).ok_or_else(|| {
            FrontmatterError {
                line: self.line,
                reason: format!(
                    "the value of `{}` is not valid; check its quotes and brackets",
                    self.key
                ),
            }
        })
    }
}
