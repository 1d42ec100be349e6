//! Copying the examples into the guide that explains them.

use std::fs;
use std::path::Path;

use anyhow::Context;

/// Names, by its path from the root, the file that the next code block shows.
const MARKER: &str = "<!-- `cargo xtask docs` copies this from ";

/// `page` with each marked code block as its example now stands.
pub(crate) fn refresh(root: &Path, page: &str) -> anyhow::Result<String> {
    let text =
        fs::read_to_string(root.join(page)).with_context(|| format!("cannot read {page}"))?;
    let mut sections = text.split(MARKER);
    let mut fresh = sections.next().unwrap_or_default().to_owned();
    for section in sections {
        let malformed = || format!("{page} has a marker with no Rust code block under it");
        let (path, rest) = section.split_once(" -->\n```rust\n").with_context(malformed)?;
        let (_, prose) = rest.split_once("```").with_context(malformed)?;
        let source = fs::read_to_string(root.join(path))
            .with_context(|| format!("cannot read {path}, which {page} shows"))?;
        fresh += &format!("{MARKER}{path} -->\n```rust\n{}\n```{prose}", program(&source));
    }
    Ok(fresh)
}

/// An example without its header and its test.
fn program(source: &str) -> &str {
    let code = &source[source.find("\nuse ").unwrap_or_default()..];
    code.split("\n#[test]").next().unwrap_or(code).trim()
}
