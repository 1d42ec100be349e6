//! Finding links that lead nowhere.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// A line for each relative link in the manual whose file or heading does not exist.
pub(crate) fn broken(root: &Path) -> anyhow::Result<Vec<String>> {
    let mut faults = Vec::new();
    for folder in ["", "docs", "docs/developer"].map(|folder| root.join(folder)) {
        for page in markdown_files(&folder)? {
            let name = page.strip_prefix(root)?.display();
            for link in relative_links(&fs::read_to_string(&page)?) {
                let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
                let target = if file.is_empty() { page.clone() } else { folder.join(file) };
                let lacks_heading = || {
                    let text = fs::read_to_string(&target).unwrap_or_default();
                    !anchors(&text).iter().any(|found| found == anchor)
                };
                if !target.exists()
                    || (!anchor.is_empty() && is_markdown(&target) && lacks_heading())
                {
                    faults.push(format!("{name} links to the missing {link}"));
                }
            }
        }
    }
    Ok(faults)
}

fn relative_links(text: &str) -> impl Iterator<Item = String> {
    Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            (!dest_url.contains("://")).then(|| dest_url.into_string())
        }
        _ => None,
    })
}

/// The anchor that GitHub gives each heading.
fn anchors(text: &str) -> Vec<String> {
    let (mut anchors, mut words) = (Vec::new(), String::new());
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => {
                let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
                anchors
                    .push(words.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect());
            }
            _ => {}
        }
    }
    anchors
}

fn is_markdown(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "md")
}

fn markdown_files(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut files =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    files.retain(|file| is_markdown(file));
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use neo_testkit::Project;

    #[test]
    fn missing_files_and_headings_are_named() {
        let project = Project::plain();
        let links = "[a](docs/a.md#with-neo-run-now) [b](docs/a.md#gone) [c](#top) [d](#bottom) \
                     ![e](docs/e.svg) [f](https://example.com/f#g) [g](docs/developer)";
        project.write("README.md", format!("# Top\n\n{links}"));
        project.write("docs/a.md", "## With `neo run`, now").write("docs/developer/b.md", "");
        let missing = ["docs/a.md#gone", "#bottom", "docs/e.svg"];
        let expected = missing.map(|link| format!("README.md links to the missing {link}"));
        assert_eq!(super::broken(&project.root).unwrap(), expected);
    }
}
