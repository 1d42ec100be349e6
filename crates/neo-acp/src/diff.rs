//! Unified-diff hunks as the pairs of old and new text that editors compare for themselves.

use std::path::Path;

use agent_client_protocol::v1::schema::{Diff, ToolCallContent};

/// One pair for each hunk.
pub(crate) fn contents(path: &Path, hunks: &str) -> Vec<ToolCallContent> {
    let mut contents = Vec::new();
    for line in hunks.split_inclusive('\n') {
        match (line.split_at_checked(1), contents.last_mut()) {
            (Some(("@", _)), _) => {
                let old_text = (!line.starts_with("@@ -0,0 ")).then(String::new);
                contents.push(Diff::new(path, "").old_text(old_text).into());
            }
            (Some(("\\", remark)), _) => contents.push(remark.trim().into()),
            (Some((mark, text)), Some(ToolCallContent::Diff(pair))) => {
                if mark != "+" {
                    pair.old_text.get_or_insert_default().push_str(text);
                }
                if mark != "-" {
                    pair.new_text.push_str(text);
                }
            }
            _ => {}
        }
    }
    contents
}

/// Counted from 1, in the new text.
pub(crate) fn first_changed_line(hunks: &str) -> Option<u32> {
    let mut lines = hunks.lines();
    let (_, new_range) = lines.next()?.split_once('+')?;
    let start: u32 = new_range.split([',', ' ']).next()?.parse().ok()?;
    let context = lines.take_while(|line| line.starts_with(' ')).count();
    Some(start.checked_add(context.try_into().ok()?)?.max(1))
}
