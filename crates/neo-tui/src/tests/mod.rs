//! The chat on an emulated screen, with a clock that moves only when told to.

mod approvals;
mod composer;
mod markdown;
mod pager;
mod pickers;
mod quitting;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use insta::assert_snapshot;
use neo_core::{
    Call, Client, Command, Diff, Effect as Touch, Effort, Event, Image, ImageFormat, Label, Origin,
    Outcome, Plan, Preview, Question, Response, SlashSpec, Spend, Status, ToolCall, ToolResult,
    ToolUse, TurnEnd,
};
use neo_testkit::Project;
use neo_testkit::terminal::Emulator;
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

use crate::app::{App, Effect};
use crate::key::{Input, Key, Named};
use crate::terminal::{Screen, Size};
use crate::{Look, Options};

const ENTER: Key = Key::Bare(Named::Enter);
const ESC: Key = Key::Bare(Named::Esc);
const TAB: Key = Key::Bare(Named::Tab);
const UP: Key = Key::Bare(Named::Up);
const DOWN: Key = Key::Bare(Named::Down);
const SECRET: &str = "sk-0123456789";
const LOOK: Look = Look { colour: true, utf8: true, links: false, rewraps: false };

thread_local! {
    /// Entered for the rest of the test, so that the chat reads its paused clock.
    static RUNTIME: &'static Runtime = {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let runtime: &Runtime = Box::leak(Box::new(runtime.unwrap()));
        std::mem::forget(runtime.enter());
        runtime
    };
}

/// The pictures that a scene takes, at 80 and at 40 columns.
fn pictures(scene: impl Fn(&mut Chat)) -> String {
    let at_width = |width| {
        let mut chat = Chat::sized(width, 40);
        scene(&mut chat);
        chat.pictures
    };
    [80, 40].map(at_width).concat().join("\n")
}

struct Chat {
    runtime: &'static Runtime,
    app: App,
    screen: Screen,
    size: Size,
    emulator: Emulator,
    commands: mpsc::UnboundedReceiver<Command>,
    project: Arc<Project>,
    pictures: Vec<String>,
}

impl Chat {
    fn new() -> Self {
        Self::sized(80, 24)
    }

    fn sized(width: u16, height: u16) -> Self {
        Self::with(Arc::new(Project::plain()), width, height, |_| {})
    }

    fn with(project: Arc<Project>, width: u16, height: u16, change: impl Fn(&mut Options)) -> Self {
        project.write(".git/HEAD", "ref: refs/heads/main\n");
        let mut options = Options {
            version: "1.0.0".into(),
            cwd: project.root.clone(),
            home: project.root.parent().map(Into::into),
            loaded: vec!["AGENTS.md".into(), "3 skills".into()],
            warnings: Vec::new(),
            verbose: false,
            look: LOOK,
            editor: None,
            environment: project
                .environment()
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            history_file: Some(project.home.join("history/shop")),
            first_message: None,
            load_image: Arc::new(|path| match std::fs::read_to_string(path)? {
                base64 if base64.is_empty() => Err("it is empty".into()),
                base64 => Ok(Image { format: ImageFormat::Png, base64 }),
            }),
            redact: Arc::new(|text| text.replace(SECRET, "[REDACTED]").into()),
        };
        change(&mut options);
        let (sender, commands) = mpsc::unbounded_channel();
        let client = Client::new(sender, mpsc::unbounded_channel().1);
        let size = Size { width: width.into(), height: height.into() };
        let mut chat = Self {
            runtime: RUNTIME.with(|runtime| *runtime),
            screen: Screen::new(options.look, options.cwd.clone()),
            app: App::new(options, client.commands(), size),
            size,
            emulator: Emulator::new(width, height),
            commands,
            project,
            pictures: Vec::new(),
        };
        let spec = |(name, args, description): (&str, &str, &str)| SlashSpec {
            name: name.into(),
            args: args.into(),
            description: description.into(),
        };
        let commands = [
            ("model", "[id]", "Choose the model"),
            ("rewind", "", "Go back to before an earlier message"),
            ("review", "[focus]", "Take a fresh look at the change · phase"),
            ("until", "<command>", "Keep going until a command passes"),
        ];
        chat.hear(Event::Status(status())).indicate("mode", "ask");
        chat.hear(Event::Commands { commands: commands.map(spec).into() });
        chat
    }

    fn draw(&mut self) -> &mut Self {
        self.screen.draw(self.app.frame(), self.size);
        self.emulator.feed(self.screen.take_output().as_bytes());
        self
    }

    fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.size = Size { width: width.into(), height: height.into() };
        self.emulator.resize(width, height);
        self.app.resize(self.size);
        self.draw()
    }

    fn hear(&mut self, event: Event) -> &mut Self {
        self.app.on_event(event);
        self.draw()
    }

    fn indicate(&mut self, name: &str, value: &str) -> &mut Self {
        self.hear(Event::Indicator { name: name.into(), value: Some(value.into()) })
    }

    fn respond(&mut self, response: Response) -> &mut Self {
        self.hear(Event::Response { response })
    }

    fn begin(&mut self, prompt: &str) -> &mut Self {
        self.hear(Event::TurnStarted)
            .hear(Event::Prompt { text: prompt.into() })
            .hear(Event::Request)
    }

    fn say(&mut self, text: &str) -> &mut Self {
        self.hear(Event::Text { text: text.into() })
    }

    fn start(&mut self, call: &Call) -> &mut Self {
        self.hear(Event::CallStarted(call.clone()))
    }

    fn output(&mut self, call: &Call, text: &str) -> &mut Self {
        self.hear(Event::CallOutput { id: call.id.clone(), text: text.into() })
    }

    fn finish(&mut self, call: &Call, result: ToolResult) -> &mut Self {
        self.hear(Event::CallFinished(Box::new(used(call, result))))
    }

    fn run(&mut self, call: &Call, result: ToolResult) -> &mut Self {
        self.start(call).finish(call, result)
    }

    fn end(&mut self, outcome: Outcome) -> &mut Self {
        let spend = Spend { cost_usd: Some(0.21), ..Spend::default() };
        self.hear(Event::TurnEnded(TurnEnd { outcome, answer: String::new(), spend }))
    }

    fn input(&mut self, input: Input) -> &mut Self {
        self.runtime.block_on(self.app.on_input(input));
        self.draw()
    }

    fn press(&mut self, keys: impl IntoIterator<Item = Key>) -> &mut Self {
        for key in keys {
            self.input(Input::Key(key));
        }
        self
    }

    /// Types `text`, with `\r` for enter.
    fn write(&mut self, text: &str) -> &mut Self {
        self.press(
            text.chars().map(|letter| if letter == '\r' { ENTER } else { Key::Char(letter) }),
        )
    }

    fn paste(&mut self, text: &str) -> &mut Self {
        self.input(Input::Paste(text.into()))
    }

    fn wait(&mut self, milliseconds: u64) -> &mut Self {
        self.runtime.block_on(tokio::time::advance(Duration::from_millis(milliseconds)));
        self.app.on_time();
        self.draw()
    }

    /// The commands since the last look, less the warming up.
    fn sent(&mut self) -> Vec<Command> {
        let all = std::iter::from_fn(|| self.commands.try_recv().ok());
        all.filter(|command| *command != Command::WarmUp).collect()
    }

    fn effects(&mut self) -> Vec<Effect> {
        self.app.effects.drain(..).filter(|effect| !matches!(effect, Effect::Title(_))).collect()
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        assert!(
            self.emulator.screen().contains(text),
            "no {text:?} in:\n{}",
            self.emulator.screen()
        );
        self
    }

    #[track_caller]
    fn lacks(&mut self, text: &str) -> &mut Self {
        assert!(!self.emulator.text().contains(text), "{text:?} in:\n{}", self.emulator.text());
        self
    }

    /// Keeps the screen from the last row that holds `from` on, for a snapshot.
    fn picture(&mut self, from: &str) -> &mut Self {
        let screen = self.emulator.screen();
        let start = screen.rfind(from).unwrap_or_else(|| panic!("no {from:?} in:\n{screen}"));
        let start = screen[..start].rfind('\n').map_or(0, |end| end + 1);
        self.pictures.push(format!("{}\n{}", "=".repeat(self.size.width), &screen[start..]));
        self
    }
}

fn status() -> Status {
    Status {
        origin: Origin { provider: "anthropic".into(), model: "claude-opus-5".into() },
        effort: Some(Effort::High),
        context_tokens: 62_000,
        context_window: Some(200_000),
        compact_at: Some(140_000),
        spend: Spend { cost_usd: Some(0.42), ..Spend::default() },
        session_id: Some("sess_0a1b2c3d4e5f6071".into()),
    }
}

fn call(verb: &str, subject: &str) -> Call {
    let effect = match verb {
        "run" => Touch::Run { command: subject.into(), cwd: "/".into(), unsandboxed: false },
        "edit" => Touch::Write { path: subject.into() },
        _ => Touch::Read { path: subject.into() },
    };
    let plan = Plan { label: Label::new(verb, subject), effects: vec![effect] };
    Call { id: format!("{verb} {subject}"), name: verb.into(), input: json!({}), plan }
}

fn used(call: &Call, result: ToolResult) -> ToolUse {
    ToolUse {
        call: ToolCall::new(&call.id, &call.name, json!({})),
        label: call.plan.label.clone(),
        result,
    }
}

fn test_log() -> String {
    let passes = |range: std::ops::Range<usize>| {
        range.map(|n| format!("test cart::case_{n} ... ok\n")).collect::<String>()
    };
    let failure = "test cart::adds_tax ... FAILED\nassertion failed: left 1000, right 1079\n";
    format!(
        "{}{failure}{}test result: FAILED. 120 passed; 1 failed\n",
        passes(0..60),
        passes(60..120)
    )
}

fn cart_diff() -> Diff {
    let hunks = "@@ -40,3 +40,3 @@\n pub fn total(items: &[Item], tax: f64) -> Cents {\n\
        -    subtotal(items) as Cents\n+    (subtotal(items) * (1.0 + tax)).round() as Cents\n }\n";
    Diff { path: "src/cart.rs".into(), hunks: hunks.into(), added: 1, removed: 1 }
}

fn edited(diff: Diff) -> ToolResult {
    ToolResult { diff: Some(diff), ..ToolResult::ok("Edited.") }
}

fn may_run(id: u64, command: &str) -> Question {
    Question {
        id,
        title: "Run this command?".into(),
        grant: Some("cargo test".into()),
        call: Some(call("run", command)),
        preview: Some(Preview::Command(command.into())),
        ..Question::default()
    }
}

fn prompt(text: &str) -> Command {
    Command::Prompt(text.into())
}

fn slash(name: &str, args: &str) -> Command {
    Command::Slash { name: name.into(), args: args.into() }
}
