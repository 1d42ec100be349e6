//! `${VAR}` in a server's settings.

use std::collections::BTreeMap;

/// Fills variables in, and remembers what it filled in.
pub(crate) struct Variables<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
    pub(crate) used: BTreeMap<String, String>,
}

impl<'a> Variables<'a> {
    pub(crate) fn new(lookup: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { lookup, used: BTreeMap::new() }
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
        self.used.insert(name.into(), value.clone());
        Ok(value)
    }
}
