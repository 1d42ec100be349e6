//! Signs that a self-hosted server is set up badly, which it does not report as errors.

use neo_core::{Part, Request, StreamEvent};

use crate::Vendor;
use crate::failure::raise_window;
use crate::history::{Input, Output, Turn};

const BYTES_PER_TOKEN: u64 = 4;
/// No server's window is smaller.
const SMALLEST_WINDOW: u64 = 2048;
/// How chat templates mark a call, for the server to parse and remove.
const CALL_MARKUP: [&str; 4] = ["<tool_call>", "[TOOL_CALLS]", "<function=", "<|python_tag|>"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Symptom {
    TruncatedPrompt,
    PrintedCall,
}

/// Compares one attempt's reply with its request.
#[derive(Clone)]
pub(crate) struct Watch {
    tool_names: Vec<String>,
    sent_tokens: u64,
    read_tokens: u64,
    printed_a_call: bool,
    made_a_call: bool,
}

impl Watch {
    pub(crate) fn new(request: &Request<'_>, turns: &[Turn<'_>]) -> Self {
        // Only what every template is sure to include, so that the estimate errs low.
        let turn_bytes = |turn: &Turn<'_>| -> usize {
            match turn {
                Turn::User(inputs) => inputs.iter().map(input_bytes).sum(),
                Turn::Model(outputs) => outputs.iter().map(output_bytes).sum(),
            }
        };
        let bytes = request.system.iter().map(String::len).chain(turns.iter().map(turn_bytes));
        Self {
            tool_names: request.tools.iter().map(|tool| tool.name.clone()).collect(),
            sent_tokens: bytes.sum::<usize>() as u64 / BYTES_PER_TOKEN,
            read_tokens: 0,
            printed_a_call: false,
            made_a_call: false,
        }
    }

    pub(crate) fn see(&mut self, event: &StreamEvent) {
        match event {
            StreamEvent::Usage { usage, .. } => self.read_tokens = usage.prompt_tokens(),
            StreamEvent::Part(Part::Tool(_)) => self.made_a_call = true,
            StreamEvent::Part(Part::Text { text, .. }) => self.printed_a_call |= self.is_call(text),
            _ => {}
        }
    }

    /// What the finished reply shows, each with its warning.
    pub(crate) fn findings(&self, vendor: &Vendor) -> Vec<(Symptom, String)> {
        let Self { sent_tokens: sent, read_tokens: read, .. } = *self;
        let title = &vendor.title;
        let mut findings = Vec::new();
        let fills_a_window = read >= SMALLEST_WINDOW && read.is_power_of_two() && read < sent;
        if fills_a_window || (sent > SMALLEST_WINDOW && (1..sent / 2).contains(&read)) {
            let advice = raise_window(vendor);
            let warning = format!(
                "{title} read only {read} of about {sent} prompt tokens, so it seems to be \
                 truncating the conversation. {advice}."
            );
            findings.push((Symptom::TruncatedPrompt, warning));
        }
        if self.printed_a_call && !self.made_a_call {
            let warning = format!(
                "The model wrote a tool call as plain text, so it was not run. Tool calling looks \
                 misconfigured on {title}: use a model that supports tools, with its own chat \
                 template."
            );
            findings.push((Symptom::PrintedCall, warning));
        }
        findings
    }

    fn is_call(&self, text: &str) -> bool {
        let bare = text.trim().trim_start_matches("```json").trim_start_matches('`').trim_start();
        let is_json = bare.starts_with(['{', '[']) && bare.contains("\"name\"");
        (is_json || CALL_MARKUP.iter().any(|markup| text.contains(markup)))
            && self.tool_names.iter().any(|name| text.contains(name))
    }
}

fn input_bytes(input: &Input<'_>) -> usize {
    match input {
        Input::Text(text) => text.len(),
        Input::Image(_) => 0,
    }
}

fn output_bytes(output: &Output<'_>) -> usize {
    match output {
        Output::Text { text, .. } => text.len(),
        Output::Call(call) => call.result.len(),
        Output::Thinking { .. } => 0,
    }
}
