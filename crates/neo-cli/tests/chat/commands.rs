//! The slash commands that belong to no one library.

use super::*;

const RIGHT: &str = "\x1b[C";

#[test]
fn the_model_picker_sets_the_model_and_the_effort() {
    let (project, server) = (Project::plain(), MockServer::new([vec![say("Hi.")]]));
    let mut terminal = open(&project, &server, &[]);
    terminal.press("/model\r").wait_for("Anthropic model").wait_for("effort  [default]  low");
    terminal.press(RIGHT).wait_for("[low]").press("claude-sonnet-5-6\r").wait_for("Now using");
    terminal.wait_for("claude-sonnet-5-6 low").press("hello\r").wait_for("Hi.");
    let request = &server.requests()[0];
    assert_eq!(request.model(), "claude-sonnet-5-6");
    assert_eq!(request.body["output_config"]["effort"], "low");
}

#[test]
fn the_model_picker_explains_a_provider_with_no_key() {
    let (project, server) = (Project::plain(), silent());
    let mut terminal = open(&project, &server, &[]);
    terminal.press("/model\r").wait_for("esc close").press("gpt-6-luna");
    terminal.wait_for("› OpenAI…").wait_for("no key · neo login openai");
    terminal.press("\r").wait_for("Set OPENAI_API_KEY");
    terminal.press("/model gpt-6-luna\r").wait_for("instead: /model openai gpt-6-luna");
}

#[test]
fn effort_can_be_set_and_left_to_the_model_again() {
    let (project, server) = (Project::plain(), silent());
    let mut terminal = open(&project, &server, &["--model", "claude-opus-5"]);
    terminal.press("/effort HIGH\r").wait_for("claude-opus-5 high ·");
    terminal.press("/effort silly\r").wait_for("the levels are default, low");
    terminal.press("/effort\r").wait_for("› high").press("def\r").wait_for("claude-opus-5 ·");
}

#[test]
fn context_tokens_and_compact_follow_the_conversation() {
    let script = [bash("seq 2000"), vec![say("Counted.")], vec![say("A summary.")]];
    let (project, server) = (Project::plain(), MockServer::new(script));
    let mut terminal = open(&project, &server, &["--mode", "trusted"]);
    terminal.press("/compact\r").wait_for("nothing to compact");
    terminal.press("count\r").wait_for("Done in").press("/context\r");
    terminal.wait_for("compacts at").wait_for("largest: seq 2000");
    terminal.press("/tokens\r").wait_for("requests     2");
    terminal.press("/compact the numbers\r").wait_for("Compacted from");
    assert!(server.requests()[2].contains("the numbers"));
}

#[test]
fn a_resumed_chat_shows_what_compaction_replaced() {
    let replies = ["First answer.", "Second answer.", "A summary.", "Third answer.", "Another."];
    let (project, server) =
        (Project::plain(), MockServer::new(replies.map(|text| vec![say(text)])));
    let mut terminal = open(&project, &server, &[]);
    let ask = |terminal: &mut Terminal, line: &str, answer: &str| {
        terminal.press(line).wait_for(&format!("{answer}\n\n{READY}"));
    };
    ask(&mut terminal, "one\r", "First answer.");
    ask(&mut terminal, "two\r", "Second answer.");
    ask(&mut terminal, "/compact\r", " tokens");
    ask(&mut terminal, "three\r", "Third answer.");
    ask(&mut terminal, "/compact\r", " tokens");
    quit(&mut terminal);

    let all = "› one\n\nFirst answer.\n\n› two\n\nSecond answer.\n\n› three\n\nThird answer.\n\n";
    let mut terminal = open(&project, &server, &["--continue"]);
    terminal.wait_for(&format!("{all}{READY}")).press("\x0f").wait_for("q close");
    assert!(terminal.emulator().screen().starts_with(all));
}

#[test]
fn commands_that_look_run_during_a_turn_and_those_that_change_do_not() {
    let (project, server) = (Project::plain(), MockServer::new([held()]));
    let mut terminal = open(&project, &server, &["chat", "--mode", "trusted", "go"]);
    terminal.wait_for("│ holding");
    for (command, answer) in [
        ("/tools\r", "read_file"),
        ("/tokens\r", "cache read"),
        ("/context\r", "compacts at"),
        ("/jobs\r", "No background jobs"),
        ("/export\r", "Exported to"),
        ("/model\r", "Anthropic model"),
        ("\r", "needs an idle session"),
        ("/effort\r", "Effort ›"),
    ] {
        terminal.press(command).wait_for(answer);
    }
}
