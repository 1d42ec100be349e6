use std::sync::{Arc, Mutex};

use neo_testkit::{HttpResponse, HttpServer};

use super::*;

const LOOPBACK: [&str; 2] = ["--allow", "web_fetch(127.0.0.1)"];
const PAGE: &str = r#"<html><head><title>Carts</title><style>p { color: red }</style></head><body>
<nav><a href="/">Home</a></nav><h1>The cart</h1><script>track()</script>
<p>Add <b>items</b> &amp; <a href="/pay">pay</a>. <img alt="A cart" src="data:image/png;base64,AAAA"></p>
<ul><li>one</li><li>two</li></ul><pre>cart.add(1)</pre></body></html>"#;

struct Site {
    server: HttpServer,
    visits: Arc<Mutex<Vec<String>>>,
}

impl Site {
    fn new() -> Self {
        let visits = Arc::<Mutex<Vec<String>>>::default();
        let log = visits.clone();
        let server = HttpServer::new(move |request| {
            log.lock().unwrap().push(request.path().into());
            assert_eq!(request.header("authorization").or(request.header("x-api-key")), None);
            let typed =
                |kind, body: &[u8]| HttpResponse::new(200, body).header("content-type", kind);
            let redirect = |to: &str| HttpResponse::new(302, "").header("location", to);
            let renamed = request.header("host").unwrap().replace("127.0.0.1", "localhost");
            match request.path() {
                "/page" => typed("text/html", PAGE.as_bytes()),
                "/latin" => typed("Text/Plain; charset=ISO-8859-1", b"caf\xe9"),
                "/image" => typed("image/png", b"\x89PNG\0\0"),
                "/huge" => typed("text/plain", "a line\n".repeat(1_000_000).as_bytes()),
                "/deep" => typed("text/html", format!("top{}", "<div>".repeat(900_000)).as_bytes()),
                "/moved" => redirect("/latin"),
                "/loop" => redirect("/loop"),
                "/file" => redirect("file:///notes.txt"),
                "/elsewhere" => redirect(&format!("http://{renamed}/latin")),
                _ => HttpResponse::new(404, "No such page."),
            }
        });
        Self { server, visits }
    }

    /// What the model gets for each path, with the site's address left out.
    fn fetch(&self, calls: &[(&str, usize)], flags: &[&str]) -> Vec<String> {
        let url = self.server.url();
        let fetch = |(path, part): &(&str, usize)| {
            call("web_fetch", json!({ "url": format!("{url}{path}"), "part": part }))
        };
        let server = calling(calls.iter().map(fetch).collect());
        neo(&Project::plain(), &server).args(flags).finish(["run", "go"]).success();
        last(&server).tool_results().iter().map(|text| text.replace(&url, "")).collect()
    }

    fn visits(&self) -> Vec<String> {
        std::mem::take(&mut self.visits.lock().unwrap())
    }
}

#[test]
fn pages_come_as_markdown_and_failures_as_reasons() {
    let paths = ["/page", "/moved", "/image", "/missing", "/loop", "/file"];
    let results = Site::new().fetch(&paths.map(|path| (path, 1)), &LOOPBACK);
    insta::assert_snapshot!(results.join("\n----\n"), @r"
    Carts

    # The cart

    Add **items** \& [pay](/pay). A cart

    - one
    - two

    ```
    cart.add(1)
    ```
    ----
    [Redirected to /latin]
    café
    ----
    /image is image/png, which cannot be read as text.
    ----
    [404 Not Found from /missing]
    No such page.
    ----
    Gave up after 10 redirects, at /loop.
    ----
    /file redirects to something that is no web address.
    ");
}

#[test]
fn only_web_addresses_are_fetched() {
    let server = calling(vec![call("web_fetch", json!({ "url": "file:///notes.txt" }))]);
    neo(&Project::plain(), &server).finish(["run", "--mode", "trusted", "go"]).success();
    assert_has(&last(&server).tool_results()[0], "starts with https://");
}

#[test]
fn a_page_is_bounded_in_size_and_nesting() {
    let calls = [("/huge", 1), ("/huge", 105), ("/huge", 106), ("/deep", 1)];
    let results = Site::new().fetch(&calls, &LOOPBACK);
    assert!(results[0].len() < 50_100);
    assert!(results[0].ends_with("a line\n[Part 1 of 105. For more, set part to 2.]"));
    assert!(results[1].ends_with("[Only the first 5 MiB were downloaded.]"));
    assert_eq!(results[2], "The last part is 105.");
    assert_has(&results[3], "nested");
}

#[test]
fn loopback_needs_a_rule_that_names_it() {
    let site = Site::new();
    for flags in [&[][..], &["--mode", "trusted"], &["--allow", "web_fetch"]] {
        assert_has(&site.fetch(&[("/page", 1)], flags)[0], "web_fetch(127.0.0.1)");
    }
    assert_eq!(site.visits(), [""; 0]);
}

#[test]
fn a_redirect_to_another_host_is_judged_again() {
    let site = Site::new();
    assert_has(&site.fetch(&[("/elsewhere", 1)], &LOOPBACK)[0], "web_fetch(localhost)");
    assert_eq!(site.visits(), ["/elsewhere"]);
    let both = [LOOPBACK, ["--allow", "web_fetch(localhost)"]].concat();
    assert!(site.fetch(&[("/elsewhere", 1)], &both)[0].ends_with("café"));
}
