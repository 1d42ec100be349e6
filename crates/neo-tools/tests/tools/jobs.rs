use std::fs;

use neo_core::{Agent, Command, Event, Message, Response};
use neo_testkit::{Project, ScriptedProvider, call, say};
use neo_tools::Toolkit;
use serde_json::json;

use crate::harness::{Bench, eventually, is_alive, log_in, toolkit};

const SERVER: &str = "sleep 300 & echo $! >child; echo $$ >job; printf 'listening'; wait";

async fn serve(bench: &mut Bench) -> (u32, u32) {
    let handle = bench.ok("bash", json!({"command": SERVER, "background": true})).await;
    eventually(|| fs::read_to_string(log_in(&handle)).unwrap() == "listening").await;
    let job = bench.pid_in("job").await;
    assert!(handle.contains(&format!("`kill {job}`")));
    (job, bench.pid_in("child").await)
}

async fn slash(bench: &mut Bench, command: &str) -> Response {
    let args = command.strip_prefix("/jobs").unwrap().trim().into();
    bench.client.send(Command::Slash { name: "jobs".into(), args });
    let response = bench.until(|event| match event {
        Event::Response { response } => Some(response.clone()),
        _ => None,
    });
    response.await
}

#[tokio::test]
async fn the_model_can_stop_its_job() {
    let mut bench = Bench::new();
    let (job, child) = serve(&mut bench).await;
    assert_eq!(bench.bash(&format!("kill -0 {job}")).await.text, "[exit 0, no output]");
    assert_eq!(bench.bash(&format!("kill {job}")).await.text, format!("Stopped job {job}."));
    eventually(|| !is_alive(child)).await;
    let indicators = bench.events.iter().filter_map(|event| match event {
        Event::Indicator { name, value } if name == "jobs" => Some(value.as_deref()),
        _ => None,
    });
    assert_eq!(indicators.collect::<Vec<_>>(), [Some("1 job"), None]);
}

#[tokio::test]
async fn the_user_can_show_and_stop_a_job() {
    let mut bench = Bench::new();
    assert_eq!(slash(&mut bench, "/jobs").await, Response::Text("No background jobs.".into()));
    let (_, child) = serve(&mut bench).await;
    let Response::Menu(menu) = slash(&mut bench, "/jobs").await else { panic!("no menu") };
    let shown = slash(&mut bench, &menu.choices[0].command).await;
    assert!(matches!(shown, Response::Text(text) if text.ends_with("\nlistening")));
    slash(&mut bench, &menu.choices[0].shortcuts[0].command).await;
    eventually(|| !is_alive(child)).await;
    assert!(matches!(slash(&mut bench, "/jobs stop 1").await, Response::Error(_)));
}

#[tokio::test]
async fn a_child_left_behind_does_not_hold_the_call_and_ends_with_the_agent() {
    for redirect in ["", ">/dev/null 2>&1"] {
        let mut bench = Bench::new();
        let result = bench.bash(&format!("sleep 300 {redirect} & echo $! >child; echo done")).await;
        assert!(result.text.starts_with("done\n[Still running as job "), "{}", result.text);
        let child = bench.pid_in("child").await;
        assert!(is_alive(child));
        bench.client.close().await;
        eventually(|| !is_alive(child)).await;
    }
}

#[tokio::test]
async fn the_model_is_told_how_its_jobs_stand() {
    let project = Project::plain();
    let Toolkit { tools, jobs, .. } = toolkit(&project, ".");
    let job =
        json!({"command": "until [ -e go ]; do sleep 0.01; done; exit 4", "background": true});
    let provider =
        ScriptedProvider::new([vec![call("bash", job)], vec![say("On.")], vec![say("Off.")]]);
    let mut client = Agent::new(provider.clone()).tools(tools).layer(jobs).start();
    let last_note = || {
        let notes = provider.requests().pop().unwrap().messages.into_iter();
        notes.rev().find_map(|message| match message {
            Message::Note(note) => Some(note.text),
            _ => None,
        })
    };
    client.run("start it").await;
    assert!(last_note().unwrap().contains(", running: `until"));
    project.write("go", "");
    while !matches!(client.next_event().await.unwrap(), Event::Indicator { value: None, .. }) {}
    client.run("and now?").await;
    assert!(last_note().unwrap().contains(", exit 4: `until"));
}

#[tokio::test]
async fn a_jobs_log_is_capped_and_so_is_the_number_of_jobs() {
    let mut bench = Bench::new();
    let job = |command| json!({"command": command, "background": true});
    let flood = "head -c 20000000 /dev/zero | tr '\\0' x; echo; echo last; sleep 300";
    let handle = bench.ok("bash", job(flood)).await;
    let log = || fs::read(log_in(&handle)).unwrap();
    eventually(|| log().ends_with(b"\nlast\n")).await;
    assert!(log().len() < 17 << 20);

    for _ in 1..32 {
        bench.ok("bash", job("sleep 300")).await;
    }
    assert!(bench.fails("bash", job("true")).await.starts_with("32 jobs are running"));
    bench.client.close().await;
}
