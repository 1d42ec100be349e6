//! What depends on names and addresses. No test asks a real resolver or leaves loopback.

use std::sync::Arc;

use neo_core::{Agent, Call, Command, Event, Layer, Terms, Verdict};
use neo_llm::{Http, Network};
use neo_testkit::{HttpResponse, HttpServer, ScriptedProvider};
use parking_lot::Mutex;
use serde_json::json;

use super::*;

fn tool(network: Network, resolver: fn(&str) -> Vec<SocketAddr>) -> WebFetch {
    let builder = move |url: String| {
        let http = Http::new(network.clone());
        async move { Ok(http.builder(&url).await?) }
    };
    WebFetch { resolver, ..WebFetch::new(&Defaults::default(), builder).unwrap() }
}

fn to_loopback(_: &str) -> Vec<SocketAddr> {
    vec![([127, 0, 0, 1], 0).into()]
}

/// Notes each connection that it judges.
#[derive(Default)]
struct Guard {
    refuses_private: bool,
    seen: Mutex<Vec<bool>>,
}

#[async_trait]
impl Layer for Guard {
    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        let private = matches!(call.plan.effects[..], [Effect::Connect { private: true, .. }]);
        self.seen.lock().push(private);
        if private && self.refuses_private { Verdict::Deny("no".into()) } else { Verdict::Allow }
    }
}

async fn fetch(tool: WebFetch, guard: &Arc<Guard>, url: &str) -> ToolResult {
    let mut client = Agent::new(ScriptedProvider::new([])).tool(tool).layer(guard.clone()).start();
    client.send(Command::Call { name: "web_fetch".into(), input: json!({ "url": url }) });
    loop {
        if let Event::CallFinished(used) = client.next_event().await.unwrap() {
            return used.result;
        }
    }
}

#[test]
fn addresses_are_classified_in_every_spelling() {
    let is_private =
        |host: &&str| address::names_private_host(&parse(&format!("http://{host}/")).unwrap());
    let private = "localhost LOCALHOST. app.localhost 127.0.0.1 127.1 2130706433 0x7f.0.0.1 \
        0177.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 [::] \
        [::1] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:7f00:1::] \
        example.com@127.0.0.1";
    let public = "example.com localhost.example.com 203.0.113.7 172.32.0.1 100.128.0.1 \
        [2001:db8::1] [::ffff:203.0.113.7] [64:ff9b::cb00:7107] 127.0.0.1@example.com";
    assert_eq!(private.split(' ').find(|host| !is_private(host)), None);
    assert_eq!(public.split(' ').find(is_private), None);
}

#[tokio::test]
async fn a_name_that_leads_to_a_private_address_is_judged_as_one_and_pinned() {
    let site = HttpServer::new(|_| HttpResponse::new(200, "inside"));
    let url = site.url().replace("127.0.0.1", "wiki.test");

    let guard = Arc::new(Guard { refuses_private: true, ..Guard::default() });
    let refused = fetch(tool(Network::default(), to_loopback), &guard, &url).await;
    assert_eq!((refused.status, site.open_connections()), (ToolStatus::Denied, 0));
    assert_eq!(*guard.seen.lock(), [false, true]);

    // No resolver knows this name, so only the address that was judged can have been used.
    let fetched = fetch(tool(Network::default(), to_loopback), &Arc::default(), &url).await;
    assert_eq!(fetched.text, "inside");
}

#[tokio::test]
async fn a_name_with_no_address_is_left_to_the_proxy_or_fails() {
    let proxy = HttpServer::new(|request| HttpResponse::new(200, request.target));
    let network = Network { http_proxy: Some(proxy.url()), ..Network::default() };
    let (url, guard) = ("http://wiki.test/page", Arc::default());
    assert_eq!(fetch(tool(network, |_| Vec::new()), &guard, url).await.text, url);
    assert_eq!(
        fetch(tool(Network::default(), |_| Vec::new()), &guard, url).await.text,
        "Cannot fetch the page: no host is called wiki.test."
    );
}

#[tokio::test(start_paused = true)]
async fn the_time_limit_covers_all_steps_together() {
    let mut time = TimeLeft(TIME_LIMIT);
    let slow = async || {
        tokio::time::sleep(TIME_LIMIT * 2 / 3).await;
        Ok(())
    };
    assert!(time.spend(slow()).await.is_ok());
    let late = time.spend(slow()).await.unwrap_err();
    assert_eq!(late.text, "Cannot fetch the page: it took more than 30s.");
}
