//! An agent with one tool of its own: `ANTHROPIC_API_KEY=... cargo run --example embed`.

#![allow(clippy::print_stdout)]

use neo_core::{Agent, BoxError, Tool, ToolContext, ToolResult, async_trait};

struct CountWords;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Input {
    /// The text whose words to count.
    text: String,
}

#[async_trait]
impl Tool for CountWords {
    type Input = Input;

    fn name(&self) -> &str {
        "count_words"
    }

    fn description(&self) -> &str {
        "Count the words of a text exactly."
    }

    async fn run(&self, input: Input, _: &ToolContext) -> Result<ToolResult, BoxError> {
        Ok(ToolResult::ok(input.text.split_whitespace().count().to_string()))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let key = std::env::var("ANTHROPIC_API_KEY").map_err(|_| "set ANTHROPIC_API_KEY")?;
    let provider = neo_llm::connect("anthropic", "claude-opus-5-6", key)?;
    let mut agent = Agent::new(provider).instructions("Be brief.").tool(CountWords).start();
    let end = agent.run("How many words are in 'to be or not to be'?").await;
    println!("{:?}: {}", end.outcome, end.answer);
    Ok(())
}
