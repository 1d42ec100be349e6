//! The smallest agent: `ANTHROPIC_API_KEY=... cargo run --example minimal`.

#![allow(clippy::print_stdout)]

use neo_core::{Agent, BoxError, Outcome};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let provider =
        neo_llm::connect("anthropic", "claude-opus-5-6", |name| std::env::var(name).ok())?;
    let mut agent = Agent::new(provider).instructions("Answer in one sentence.").start();

    let end = agent.run("Why is the sky blue?").await;
    match end.outcome {
        Outcome::Done => println!("{}", end.answer),
        unfinished => Err(format!("{unfinished:?}"))?,
    }
    Ok(())
}

#[test]
fn prints_the_answer() {
    use neo_testkit::{Example, MockServer, say};

    let example = Example::of(main);
    let server = MockServer::new([vec![say("Air scatters blue light most.")]]);
    assert_eq!(example.run_against(&server), "Air scatters blue light most.\n");
    assert_eq!(server.requests()[0].system(), "Answer in one sentence.");
}
