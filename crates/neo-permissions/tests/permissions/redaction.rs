//! Keys in text and in tool results.

use neo_core::{Diff, Layer, Terms, ToolResult};
use neo_permissions::Redactor;

use crate::session::fetch;

#[tokio::test]
async fn keys_leave_every_part_of_a_result_and_placeholders_stay() {
    let redactor = Redactor::default();
    for key in ["sk-dummy-12345\n", "sk-dummy-12345-longer", "ollama", ""] {
        redactor.add(key);
    }
    let result = |text: &str| ToolResult {
        summary: Some(text.into()),
        diff: Some(Diff { path: "a".into(), hunks: text.into(), added: 1, removed: 0 }),
        ..ToolResult::ok(text)
    };
    let mut redacted = result("A=sk-dummy-12345 B=sk-dummy-12345-longer C=ollama");
    redactor.after_call(&fetch("example.com"), &Terms::default(), &mut redacted).await;
    assert_eq!(redacted, result("A=[REDACTED] B=[REDACTED] C=ollama"));
}
