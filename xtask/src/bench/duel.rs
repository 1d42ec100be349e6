//! The scenes that every agent plays.

use std::process::Command;
use std::time::Duration;

use neo_testkit::{Action, say};

use super::chat::Chat;
use super::process;
use super::stage::{FINISHED, Stage, median, median_of, model, reply, time};
use super::table::Column;

pub(super) type Scene = fn(&Stage, &mut Column) -> anyhow::Result<()>;

pub(super) const SCENES: [(&str, Scene); 6] = [
    ("start", start),
    ("steps", steps),
    ("long", long),
    ("overlap", overlap),
    ("noisy", noisy),
    ("chat", chat),
];

fn start(stage: &Stage, column: &mut Column) -> anyhow::Result<()> {
    column.time("One-shot run", median_of(9, || Ok(stage.run(&[], Vec::new())?.total()))?);
    let (run, peak) = stage.weigh(Vec::new())?;
    column.number("Its peak memory, MB", peak);
    column.count("First request, bytes", run.requests[0].http.body.len());
    Ok(())
}

fn steps(stage: &Stage, column: &mut Column) -> anyhow::Result<()> {
    let line = |number| format!("expr 5000 + {number}");
    let run = stage.run(&[], (0..40).map(|n| reply([stage.agent.shell(&line(n))])).collect())?;
    run.require("5039")?;
    column.time("One shell step", median(run.steps()));
    let bare = || time(Command::new("bash").env_clear().args(["-c", &line(1)]), "5001");
    column.time("The same command run by `bash -c` alone", median_of(40, bare)?);
    Ok(())
}

/// Each step adds 1 kB to the history.
fn long(stage: &Stage, column: &mut Column) -> anyhow::Result<()> {
    let count =
        |thousands| reply([stage.agent.shell(&format!("seq {thousands}000 {thousands}150"))]);
    let (run, peak) = stage.weigh((500..700).map(count).collect())?;
    run.require("699075")?;
    column.time("Steps 180 to 200", median(run.steps().split_off(180)));
    column.number("Peak memory by then, MB", peak);
    Ok(())
}

/// Four commands of 400 ms stream in, 400 ms apart.
fn overlap(stage: &Stage, column: &mut Column) -> anyhow::Result<()> {
    let calls = (1..=4).flat_map(|number| {
        let line = format!("sleep 0.4; expr 6000 + {number}");
        [Action::Pause(Duration::from_millis(400)), stage.agent.shell(&line)]
    });
    let run = stage.run(&[], vec![reply(calls)])?;
    (6001..=6004).try_for_each(|sum| run.require(&sum.to_string()))?;
    column.time("Wait after a reply of four calls", median(run.steps()));
    Ok(())
}

fn noisy(stage: &Stage, column: &mut Column) -> anyhow::Result<()> {
    let line = |number| match number {
        11_000 => "error[E0599]: no method named `total` found for struct `Cart`\n".into(),
        _ => format!("\x1b[1;32m   Compiling\x1b[0m part-{number} v1.{}.0\n", number % 10),
    };
    stage.project.write("build.log", (0..20_000).map(line).collect::<String>());
    let run = stage.run(&[], vec![reply([stage.agent.shell("cat build.log; exit 1")])])?;
    let sent = run.requests[1].http.body.len() - run.requests[0].http.body.len();
    column.count("Sent of a 20,000-line log, bytes", sent);
    column.flag("Its one error reached the model", run.require("E0599").is_ok());
    Ok(())
}

fn chat(stage: &Stage, column: &mut Column) -> anyhow::Result<()> {
    let server = model(|_| reply([say(long_answer())]).paced(20, Duration::from_millis(2)));
    let open = || Chat::open(stage, &server, &stage.agent.chat);
    column.time("Chat ready for input", median_of(5, || Ok(open()?.ready))?);

    let mut chat = open()?;
    let pid = chat.terminal.id();
    chat.rest(Duration::from_secs(4));
    let settled = process::cpu_time(pid);
    chat.rest(Duration::from_secs(3));
    let idle = process::cpu_time(pid);
    column.number("Idle chat's memory, MB", process::present_megabytes(pid));
    column.time("Its CPU time each second", idle.saturating_sub(settled) / 3);
    chat.time("\r", FINISHED)?;
    column
        .time("CPU time to stream 60 kB of Markdown", process::cpu_time(pid).saturating_sub(idle));
    Ok(())
}

fn long_answer() -> String {
    let prose =
        "The **cart** adds up its `items`, and then the tax goes on top of that. ".repeat(4);
    let code = "```rust\nfn total(items: &[Item]) -> Cents {\n    subtotal(items) + 1\n}\n```";
    let part = |number| format!("### Step {number}\n\n{prose}\n\n1. Read\n2. Edit\n\n{code}\n\n");
    (0..150).map(part).chain([FINISHED.into()]).collect()
}
