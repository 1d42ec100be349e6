//! A tool and a layer of your own: `ANTHROPIC_API_KEY=... cargo run --example tool_and_layer`.

#![allow(clippy::print_stdout)]

use std::sync::Arc;

use neo_core::{
    Agent, BoxError, Call, Event, Layer, Terms, Tool, ToolContext, ToolResult, Verdict, async_trait,
};

struct Refund;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Input {
    /// The order's number.
    order: u64,
    /// The amount in whole dollars.
    dollars: u64,
}

#[async_trait]
impl Tool for Refund {
    type Input = Input;

    fn name(&self) -> &str {
        "refund"
    }

    fn description(&self) -> &str {
        "Pay a customer back for an order."
    }

    async fn run(&self, input: Input, _: &ToolContext) -> Result<ToolResult, BoxError> {
        Ok(ToolResult::ok(format!("Refunded ${} on order {}.", input.dollars, input.order)))
    }
}

struct RefundLimit(u64);

#[async_trait]
impl Layer for RefundLimit {
    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        if call.name == "refund" && call.input["dollars"].as_u64() > Some(self.0) {
            return Verdict::Deny(format!("A refund over ${} needs a manager.", self.0));
        }
        Verdict::Allow
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let provider =
        neo_llm::connect("anthropic", "claude-opus-5-6", |name| std::env::var(name).ok())?;
    let mut agent = Agent::new(provider).tool(Refund).layer(Arc::new(RefundLimit(100))).start();

    let show = |event: &Event| match event {
        Event::Text { text } => print!("{text}"),
        Event::CallFinished(used) => println!("[{:?}] {}", used.result.status, used.result.text),
        _ => {}
    };
    let end = agent.run_with("Refund $30 on order 7 and $900 on order 8.", show).await;
    println!("\n{:?}", end.outcome);
    Ok(())
}

#[test]
fn the_layer_stops_the_large_refund() {
    use neo_testkit::{Example, MockServer, call, say};

    let example = Example::of(main);
    let refund =
        |order, dollars| call("refund", serde_json::json!({"order": order, "dollars": dollars}));
    let server = MockServer::new([vec![refund(7, 30), refund(8, 900)], vec![say("One is paid.")]]);
    insta::assert_snapshot!(example.run_against(&server), @r"
    [Ok] Refunded $30 on order 7.
    [Denied] A refund over $100 needs a manager.
    One is paid.
    Done
    ");
}
