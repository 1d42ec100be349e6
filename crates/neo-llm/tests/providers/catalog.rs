//! The model table and users' changes to it.

use std::time::Duration;

use neo_core::Usage;
use neo_llm::{Api, Auth, Catalog};
use neo_testkit::Action;

use crate::support::*;

fn merged(yaml: &str) -> Result<Catalog, String> {
    let mut catalog = Catalog::built_in();
    catalog.merge_yaml(yaml).map(|()| catalog).map_err(|error| error.to_string())
}

#[test]
fn the_whole_table_is_compiled_in() {
    let (built_in, mut parsed) = (Catalog::built_in(), Catalog::default());
    parsed.merge_yaml(include_str!("../../models.yaml")).unwrap();
    assert!(built_in.vendors().eq(parsed.vendors()));
    assert_eq!(built_in.vendors().next().unwrap().name, "anthropic");
    for vendor in built_in.vendors().filter(|vendor| !vendor.local) {
        let default = vendor.model(vendor.default_model.as_ref().unwrap());
        assert!(default.context_window.is_some(), "{}", vendor.name);
        assert_eq!(default.price.is_none(), vendor.auth == Auth::Subscription, "{}", vendor.name);
        assert!(vendor.fast_model.is_some() && vendor.strong_model.is_some(), "{}", vendor.name);
    }
}

#[test]
fn a_new_vendor_takes_three_lines() {
    let catalog = merged(
        "Acme: { api: chat, base_url: 'https://acme.example/v1', api_key_env: ACME_KEY }\n\
         desk: { api: anthropic, base_url: 'http://localhost:9000', idle_timeout_seconds: 0 }",
    );
    let catalog = catalog.unwrap();
    let (acme, desk) = (catalog.vendor("ACME").unwrap(), catalog.vendor("desk").unwrap());
    assert_eq!((acme.api, acme.auth, acme.local), (Api::Chat, Auth::Key, false));
    assert_eq!((acme.idle_timeout, acme.model("x").price), (Some(Duration::from_secs(300)), None));
    assert_eq!((desk.auth, desk.local, desk.idle_timeout), (Auth::Optional, true, None));
}

#[test]
fn a_change_leaves_the_rest_as_it_was() {
    let yaml = "anthropic:\n  models:\n    claude-opus-5-6: { context_window: 200000 }\nollama:\n";
    let (before, after) = (Catalog::built_in(), merged(yaml).unwrap());
    let mut expected = before.vendor("anthropic").unwrap().clone();
    expected.models[0].context_window = Some(200_000);
    assert_eq!(after.vendor("anthropic").unwrap(), &expected);
    assert!(merged("# nothing yet\n").unwrap().vendors().eq(before.vendors()));
}

#[test]
fn a_variable_moves_its_vendor_unless_it_is_blank() {
    let mut catalog = Catalog::built_in();
    let value = |name: &str| if name == "OPENAI_BASE_URL" { "http://127.0.0.1:1/v1" } else { " " };
    catalog.apply_base_urls(|name| Some(value(name).into())).unwrap();
    catalog.merge_yaml("openai: { retries: 1 }").unwrap();
    let openai = catalog.vendor("openai").unwrap();
    assert_eq!((openai.address().as_str(), openai.local), ("http://127.0.0.1:1", false));
    assert_eq!(catalog.vendor("anthropic").unwrap().address(), "https://api.anthropic.com");
}

#[test]
fn a_mistake_is_named() {
    let mut faults = [
        "acme: { base_url: 'https://acme.example' }",
        "acme: { api: chat }",
        "acme: { api: openai }",
        "ollama: { base_url: 'localhost:11434' }",
        "openai: { api_key_env: sk-pasted-here }",
        "openai: { headers: { 'no spaces': x } }",
        "openai:\n  models:\n    gpt-7: { window: 1 }",
    ]
    .map(|yaml| merged(yaml).unwrap_err())
    .to_vec();
    faults.push(
        Catalog::built_in().apply_base_urls(|_| Some("nope".into())).unwrap_err().to_string(),
    );
    faults.push(Catalog::built_in().vendor("antropic").unwrap_err().to_string());
    insta::assert_snapshot!(faults.join("\n"));
}

#[tokio::test]
async fn a_long_request_costs_extra_and_an_unknown_model_has_no_price() {
    let cost = async |model, input_tokens| {
        let usage = Usage { input_tokens, output_tokens: 100_000, ..Usage::default() };
        Adapter { model, ..OPENAI }.hear([vec![Action::Usage(usage)]]).await.usage.unwrap().1
    };
    assert_eq!(cost("gpt-6.2-sol", 250_000).await, Some(0.5 + 1.0));
    assert_eq!(cost("gpt-6.2-sol", 500_000).await, Some(2.0 + 1.5));
    assert_eq!(cost("gpt-6.2-sol-pro", 1).await, None);
}

#[test]
fn connect_names_the_variable_that_a_vendor_lacks() {
    let fault = |vendor| {
        neo_llm::connect(vendor, "any", |name| (name == "OPENAI_API_KEY").then(|| " ".into()))
            .err()
            .map(|error| error.to_string())
    };
    assert_eq!(fault("anthropic").unwrap(), "provider `anthropic`: set ANTHROPIC_API_KEY");
    assert_eq!(fault("openai").unwrap(), "provider `openai`: set OPENAI_API_KEY");
    assert_eq!(fault("ollama"), None);
}
