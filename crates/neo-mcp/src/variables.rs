//! `${VAR}` in a server's settings.

use std::cmp::Reverse;

/// A shorter value is no secret, and would match ordinary text.
const MIN_SECRET_BYTES: usize = 8;

/// Fills variables in, and remembers what it filled in.
pub(crate) struct Variables<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
    pub(crate) used: Used,
}

/// The names and values of the variables that one server was given, the longest value first.
#[derive(Default)]
pub(crate) struct Used(Vec<(String, String)>);

impl<'a> Variables<'a> {
    pub(crate) fn new(lookup: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { lookup, used: Used::default() }
    }

    /// Replaces `${VAR}` and `${VAR:-default}`. `$${` stands for a plain `${`.
    pub(crate) fn expand(&mut self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${") {
            expanded += before;
            text = if before.ends_with('$') {
                expanded.push('{');
                rest
            } else {
                let (reference, rest) = rest.split_once('}').ok_or("a `${` has no closing `}`")?;
                expanded += &self.value(reference)?;
                rest
            };
        }
        Ok(expanded + text)
    }

    fn value(&mut self, reference: &str) -> Result<String, String> {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_name || reference.contains("${") {
            return Err(format!(
                "`${{{reference}}}` is neither ${{NAME}} nor ${{NAME:-default}}; $${{ gives a plain ${{"
            ));
        }
        let Some(value) = (self.lookup)(name) else {
            let unset = || format!("it needs the variable {name}; set that and start Neo again");
            return default.map(Into::into).ok_or_else(unset);
        };
        let Used(used) = &mut self.used;
        if value.len() >= MIN_SECRET_BYTES && !used.iter().any(|(known, _)| known == name) {
            used.push((name.into(), value.clone()));
            used.sort_by_key(|(_, value)| Reverse(value.len()));
        }
        Ok(value)
    }
}

impl Used {
    /// `text` with the variables' names in place of their values, which may be secret.
    pub(crate) fn conceal(&self, text: String) -> String {
        self.0.iter().fold(text, |text, (name, value)| text.replace(value, &format!("${{{name}}}")))
    }
}
