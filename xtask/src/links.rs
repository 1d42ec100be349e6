//! Finding links that lead nowhere.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag};

/// A line for each relative link in the manual whose file does not exist.
pub(crate) fn broken(root: &Path) -> anyhow::Result<Vec<String>> {
    let mut faults = Vec::new();
    for folder in ["", "docs", "docs/developer"].map(|folder| root.join(folder)) {
        for page in markdown_files(&folder)? {
            for event in Parser::new_ext(&fs::read_to_string(&page)?, Options::ENABLE_TABLES) {
                if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) =
                    event
                    && !dest_url.contains("://")
                    && !folder.join(dest_url.split('#').next().unwrap_or_default()).exists()
                {
                    faults.push(format!(
                        "{} links to the missing {dest_url}",
                        page.strip_prefix(root)?.display()
                    ));
                }
            }
        }
    }
    Ok(faults)
}

fn markdown_files(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut files =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "md"));
    files.sort();
    Ok(files)
}
