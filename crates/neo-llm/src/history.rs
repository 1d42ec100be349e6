//! A conversation as one model may be sent it. Nothing else adapts history.
//!
//! What another model wrote loses its reasoning and signatures, ids and names become ones that
//! every vendor accepts, and nothing blank is left. Each message's form depends only on what came
//! before it, so one request stays a prefix of the next.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use neo_core::{Image, Message, Origin, Part, Step, ToolUse};
use serde_json::{Map, Value};

const MAX_ID_BYTES: usize = 40;
const MAX_NAME_CHARS: usize = 64;
const UNSEEN_IMAGE: &str = "[An image was here, but this model cannot read images.]";

static NO_ARGUMENTS: LazyLock<Value> = LazyLock::new(|| Value::Object(Map::new()));

/// One side's part of the exchange. None is empty.
pub(crate) enum Turn<'a> {
    /// Prompts and notes that follow one another.
    User(Vec<Input<'a>>),
    /// Replies with nothing between them. The results of the [`calls`] must be sent straight after.
    Model(Vec<Output<'a>>),
}

pub(crate) enum Input<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

pub(crate) enum Output<'a> {
    /// `text` is blank only if there is something to replay.
    Text {
        text: &'a str,
        replay: Option<&'a Value>,
    },
    Thinking {
        text: &'a str,
        replay: &'a Value,
    },
    Call(Call<'a>),
}

/// A tool call with its result.
pub(crate) struct Call<'a> {
    pub(crate) id: Cow<'a, str>,
    pub(crate) name: Cow<'a, str>,
    /// Always an object.
    pub(crate) input: &'a Value,
    pub(crate) replay: Option<&'a Value>,
    /// Never blank.
    pub(crate) result: Cow<'a, str>,
    pub(crate) images: &'a [Image],
    pub(crate) failed: bool,
}

impl Call<'_> {
    /// The result, for formats that have no flag for failure.
    pub(crate) fn flagged_result(&self) -> Cow<'_, str> {
        if self.failed { format!("Error: {}", self.result).into() } else { (*self.result).into() }
    }
}

pub(crate) fn calls<'a>(outputs: &'a [Output<'a>]) -> impl Iterator<Item = &'a Call<'a>> {
    outputs.iter().filter_map(|output| match output {
        Output::Call(call) => Some(call),
        _ => None,
    })
}

/// The turns of `messages`, as `reader` may be sent them.
pub(crate) fn adapt<'a>(
    messages: &'a [Message],
    reader: &Origin,
    reads_images: bool,
) -> Vec<Turn<'a>> {
    let mut history = History { turns: Vec::new(), ids: HashSet::new(), calls: 0, reads_images };
    for message in messages {
        match message {
            Message::User(prompt) => {
                for image in &prompt.images {
                    let unseen = || Input::Text(UNSEEN_IMAGE.into());
                    history.add_input(if reads_images { Input::Image(image) } else { unseen() });
                }
                if !prompt.text.trim().is_empty() {
                    history.add_input(Input::Text(prompt.text.as_str().into()));
                }
            }
            Message::Note(note) => history.add_input(Input::Text(note.fenced().into())),
            Message::Step(step) => history.add_step(step, step.origin == *reader),
        }
    }
    history.turns
}

struct History<'a> {
    turns: Vec<Turn<'a>>,
    ids: HashSet<&'a str>,
    calls: usize,
    reads_images: bool,
}

impl<'a> History<'a> {
    fn add_input(&mut self, input: Input<'a>) {
        match self.turns.last_mut() {
            Some(Turn::User(inputs)) => inputs.push(input),
            _ => self.turns.push(Turn::User(vec![input])),
        }
    }

    fn add_step(&mut self, step: &'a Step, is_own: bool) {
        let own = |replay: &'a Option<Value>| replay.as_ref().filter(|_| is_own);
        let outputs = step.parts.iter().filter_map(|part| match part {
            Part::Text { text, replay } => (own(replay).is_some() || !text.trim().is_empty())
                .then(|| Output::Text { text, replay: own(replay) }),
            Part::Thinking { text, replay } => {
                Some(Output::Thinking { text, replay: own(replay)? })
            }
            Part::Tool(used) => Some(Output::Call(self.call(used, is_own))),
        });
        let outputs: Vec<_> = outputs.collect();
        match self.turns.last_mut() {
            Some(Turn::Model(before)) if calls(before).next().is_none() => before.extend(outputs),
            _ if outputs.is_empty() => {}
            _ => self.turns.push(Turn::Model(outputs)),
        }
    }

    fn call(&mut self, ToolUse { call, result, .. }: &'a ToolUse, is_own: bool) -> Call<'a> {
        self.calls += 1;
        let is_portable = call.id.len() <= MAX_ID_BYTES && call.id.chars().all(is_plain);
        let keeps_id = (is_own || is_portable) && !call.id.is_empty() && self.ids.insert(&call.id);
        let text = result.text_or_placeholder();
        let (text, images) = match self.reads_images || result.images.is_empty() {
            true => (text.into(), &result.images[..]),
            false => (format!("{text}\n{UNSEEN_IMAGE}").into(), &[][..]),
        };
        Call {
            id: if keeps_id { (&call.id).into() } else { format!("neo_{}", self.calls).into() },
            name: portable_name(&call.name),
            input: if call.input.is_object() { &call.input } else { &NO_ARGUMENTS },
            replay: call.replay.as_ref().filter(|_| is_own),
            result: text,
            images,
            failed: result.is_error(),
        }
    }
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// A model can make up a name that its own vendor then refuses to be sent.
fn portable_name(name: &str) -> Cow<'_, str> {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if starts_well && name.len() <= MAX_NAME_CHARS && name.chars().all(is_plain) {
        return name.into();
    }
    let plain = name.chars().map(|character| if is_plain(character) { character } else { '_' });
    (!starts_well).then_some('_').into_iter().chain(plain).take(MAX_NAME_CHARS).collect()
}
