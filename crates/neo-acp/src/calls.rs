//! Tool calls, as the editor shows them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallLocation, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields as Fields, ToolKind,
};
use neo_core::text::{code_block, inert};
use neo_core::{Call, Checklist, Diff, Label, ToolResult, ToolStatus, ToolUse};
use tokio::time::{Instant, sleep_until};

use crate::editor::Editor;
use crate::{diff, prompt};

/// Each update replaces the one before, so a running tool's output is sent short and seldom.
const LIVE_OUTPUT_BYTES: usize = 8 * 1024;
const LIVE_OUTPUT_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Calls {
    editor: Editor,
    cwd: PathBuf,
    /// By the engine's id.
    open: HashMap<String, Open>,
    /// How often each id has been used. The engine's are free again after a rewind.
    uses: HashMap<String, usize>,
    output_due: Option<Instant>,
}

struct Open {
    id: ToolCallId,
    output: String,
    has_new_output: bool,
}

impl Calls {
    pub(crate) fn new(editor: Editor, cwd: PathBuf) -> Self {
        Self { editor, cwd, open: HashMap::new(), uses: HashMap::new(), output_due: None }
    }

    pub(crate) fn diff(&self, diff: &Diff) -> Vec<ToolCallContent> {
        diff::contents(&self.locate(diff).path, &diff.hunks)
    }

    fn locate(&self, diff: &Diff) -> ToolCallLocation {
        let path = neo_workspace::real_path(&self.cwd.join(&diff.path));
        ToolCallLocation::new(path).line(diff::first_changed_line(&diff.hunks))
    }

    /// Introduces the call `key` or brings it up to date, and returns what was said of it.
    pub(crate) fn announce(&mut self, key: &str, fields: Fields) -> ToolCallUpdate {
        if let Some(open) = self.open.get(key) {
            let update = ToolCallUpdate::new(open.id.clone(), fields);
            self.editor.update(SessionUpdate::ToolCallUpdate(update.clone()));
            return update;
        }
        let uses = self.uses.entry(key.into()).or_default();
        *uses += 1;
        let id = ToolCallId::new(if *uses == 1 { key.into() } else { format!("{key}#{uses}") });
        let mut call = ToolCall::new(id.clone(), "");
        call.update(fields.clone());
        self.editor.update(SessionUpdate::ToolCall(call));
        let open = Open { id: id.clone(), output: String::new(), has_new_output: false };
        self.open.insert(key.into(), open);
        ToolCallUpdate::new(id, fields)
    }

    pub(crate) fn start(&mut self, call: Call) {
        if call.plan.label.verb != Checklist::VERB {
            let key = call.id.clone();
            let fields = describe(call).status(ToolCallStatus::InProgress);
            self.announce(&key, fields.content(Vec::new()));
        }
    }

    pub(crate) fn add_output(&mut self, key: &str, text: &str) {
        let Some(Open { output, has_new_output, .. }) = self.open.get_mut(key) else { return };
        *output += text;
        if let Some(excess) = output.len().checked_sub(LIVE_OUTPUT_BYTES) {
            let cut = output.ceil_char_boundary(excess);
            output.drain(..output[cut..].find('\n').map_or(cut, |feed| cut + feed + 1));
        }
        *has_new_output = true;
        self.output_due.get_or_insert_with(|| Instant::now() + LIVE_OUTPUT_INTERVAL);
    }

    /// Waits for good if there is no new output. Cancel-safe.
    pub(crate) async fn show_output_when_due(&mut self) {
        match self.output_due {
            Some(due) => sleep_until(due).await,
            None => std::future::pending().await,
        }
        self.output_due = None;
        for open in self.open.values_mut().filter(|open| open.has_new_output) {
            open.has_new_output = false;
            let fields = Fields::new().content(vec![code_block("", &open.output).into()]);
            let update = ToolCallUpdate::new(open.id.clone(), fields);
            self.editor.update(SessionUpdate::ToolCallUpdate(update));
        }
    }

    pub(crate) fn finish(&mut self, ToolUse { call, label, result }: ToolUse) {
        if label.verb == Checklist::VERB && !result.is_error() && !self.open.contains_key(&call.id)
        {
            return;
        }
        let ToolResult { status, text, images, diff, .. } = result;
        let mut fields = if self.open.contains_key(&call.id) {
            Fields::new()
        } else {
            named(&label).raw_input(call.input)
        };
        let mut content = Vec::new();
        if let Some(diff) = &diff {
            content = self.diff(diff);
            fields = fields.locations(vec![self.locate(diff)]);
        }
        if (content.is_empty() || status != ToolStatus::Ok) && !text.trim().is_empty() {
            content.push(code_block("", &text).into());
        }
        content.extend(images.into_iter().map(|image| prompt::block(image).into()));
        let status = match status {
            ToolStatus::Ok => ToolCallStatus::Completed,
            _ => ToolCallStatus::Failed,
        };
        self.announce(&call.id, fields.status(status).content(content));
        self.open.remove(&call.id);
    }

    pub(crate) fn close(&mut self, key: &str, status: ToolCallStatus) {
        if let Some(open) = self.open.remove(key) {
            let update = ToolCallUpdate::new(open.id, Fields::new().status(status));
            self.editor.update(SessionUpdate::ToolCallUpdate(update));
        }
    }

    /// Leaves no call looking as if it still ran.
    pub(crate) fn abandon_all(&mut self) {
        let keys: Vec<String> = self.open.keys().cloned().collect();
        keys.iter().for_each(|key| self.close(key, ToolCallStatus::Failed));
    }
}

/// What is known of a call before it has run.
pub(crate) fn describe(Call { input, plan, .. }: Call) -> Fields {
    let fields = named(&plan.label).raw_input(input);
    // An editor that follows along opens a location as a file, which a search's folder is not.
    let file = plan.paths().next().filter(|_| fields.kind != Some(ToolKind::Search));
    fields.locations(file.map(|path| vec![ToolCallLocation::new(path)]))
}

/// A call's title and kind. They come from its label, which is all that history keeps of a plan.
pub(crate) fn named(Label { verb, subject }: &Label) -> Fields {
    let kind = match verb.as_str() {
        "read" => ToolKind::Read,
        "edit" | "write" => ToolKind::Edit,
        "grep" | "glob" => ToolKind::Search,
        "run" | "check" => ToolKind::Execute,
        "fetch" => ToolKind::Fetch,
        _ => ToolKind::Other,
    };
    // Editors show the title of a call that executes as its command line.
    let title =
        if kind == ToolKind::Execute { subject.clone() } else { format!("{verb} {subject}") };
    Fields::new().title(inert(title.trim_end()).into_owned()).kind(kind)
}
