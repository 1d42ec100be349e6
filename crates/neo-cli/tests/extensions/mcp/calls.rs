use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use neo_testkit::{HttpResponse, HttpServer};

use super::*;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

fn shop() -> Fake {
    let properties = json!({
        "id": { "type": "integer" },
        "reason": { "enum": ["late", "broken"] },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["id"] });
    let refund = json!({ "name": "refund_order", "description": "Pay back.\nAt once.", "inputSchema": schema });
    Fake::new([tool("list_carts", "Carts that hold no order yet."), refund, tool("drop", "Wipe.")])
        .but(|subject, params| match subject {
            "initialize" => Some(Step::Answer(fake::greeting("Amounts are in cents.\nBe kind."))),
            "refund_order" if params["arguments"]["id"].is_null() => {
                Some(Step::Refuse(-32602, "id is missing"))
            }
            _ => None,
        })
}

#[test]
fn the_model_finds_reads_of_and_calls_a_tool() {
    let project = project_with(json!({ "shop": shop().program("") }));
    let calls = vec![
        search("Orders"),
        search(""),
        search("weather"),
        describe("shop/refund_order"),
        invoke("shop/refund_order", json!({ "id": 7 })),
        invoke("shop/refund_order", json!(r#"{"id": 8}"#)),
        invoke("shop/refund_order", json!({})),
        invoke("shop/refund_order", json!([7])),
        invoke("shop/Drop", json!({})),
        invoke("store/drop", json!({})),
        invoke("drop", json!({})),
    ];
    let model = MockServer::new(calls.into_iter().chain([say("Done.")]).map(|step| vec![step]));
    neo(&project, &model).args(TRUSTED).finish(["run", "go"]).success();
    model.assert_prefixes();
    insta::assert_snapshot!(last(&model).tool_results().join("\n----\n"), @r#"
    shop/refund_order(id: integer, reason?: "late"|"broken") Pay back. At once.
    shop/list_carts() Carts that hold no order yet.
    [The server shop says of itself:]
    > Amounts are in cents.
    > Be kind.
    ----
    shop/: list_carts, refund_order, drop
    ----
    No tool matches. Search without a query to list all their names.
    ----
    shop/refund_order: Pay back.
    At once.
    Arguments: {"type":"object","properties":{"id":{"type":"integer"},"reason":{"enum":["late","broken"]}},"required":["id"]}
    ----
    refund_order got {"id":7}
    ----
    refund_order got {"id":8}
    ----
    id is missing
    Arguments: {"type":"object","properties":{"id":{"type":"integer"},"reason":{"enum":["late","broken"]}},"required":["id"]}
    ----
    `arguments` must be a JSON object.
    ----
    The server shop has no tool `Drop`. Search for the right name.
    ----
    There is no MCP server `store`. The servers are: shop.
    ----
    Give `tool` as server/tool, the way search lists it.
    "#);
}

#[test]
fn a_new_conversation_is_shown_a_servers_instructions_again() {
    let project = project_with(json!({ "shop": shop().program("") }));
    let model = MockServer::answering(|index, _| {
        vec![if index % 2 == 0 { search("shop") } else { say(format!("Answer {index}.")) }]
    });
    let mut terminal = chat(&project, &model, &[]);
    terminal.press("one\r").wait_for("Done in").press("/clear\r");
    terminal.press("two\r").wait_for("Answer 3.");
    assert_eq!(last(&model).tool_results().len(), 1);
    assert!(last(&model).contains("Amounts are in cents."));
}

#[test]
fn ten_servers_with_200_tools_neither_swell_nor_delay_the_first_request() {
    let bare = agreeable();
    neo(&Project::plain(), &bare).finish(["run", "go"]).success();

    // No server answers until the model has been asked, so waiting for one would never end.
    let asked = Arc::new(AtomicBool::new(false));
    let server = |number: usize| {
        let tools = (0..20).map(|index| tool(&format!("tool_{index}"), &"Does a lot. ".repeat(50)));
        let asked = asked.clone();
        let fake = Fake::new(tools).but(move |_, _| {
            wait_until(|| asked.load(SeqCst));
            None
        });
        (format!("a-server-with-rather-a-long-name-{number}"), fake.program(""))
    };
    let project = project_with((0..10).map(server).collect());
    let model = MockServer::answering(move |index, _| {
        asked.store(true, SeqCst);
        let patient = search("a server with rather a long name 0 1 2 3 4 5 6 7 8 9");
        vec![[patient, search(""), say("Done.")][index].clone()]
    });
    let run = neo(&project, &model).finish(["run", "go"]).success();
    assert!(!run.stderr.contains("failed"), "{run:?}");

    let growth = model.requests()[0].http.body.len() - last(&bare).http.body.len();
    assert!(growth < 1_000, "it grew by {growth} bytes");
    assert!(!model.requests()[0].contains("tool_0"));
    let results = last(&model).tool_results();
    assert_has(&results[0], "[The best 15 of 200 matches.]");
    assert_eq!(results[1].matches("tool_").count(), 200);
}

#[test]
fn long_dotted_and_twin_names_route_back_to_their_own_server() {
    let names = ["x".repeat(90), "a.b.c".into(), "with/slash and space".into(), "twin".into()];
    let first = Fake::new(names.iter().map(|name| tool(name, "")));
    let (second, third) = (Fake::named(&["twin"]), Fake::named(&["twin"]));
    let project = project_with(json!({
        "one": first.program(""),
        "my-db": second.program(""),
        "my/db": third.program(""),
    }));
    let calls = names.iter().map(|name| invoke(&format!("one/{name}"), json!({})));
    let twins = ["my-db/twin", "my-db_/twin", "my-db_/twin"].map(|name| invoke(name, json!({})));
    let results = results(&project, &TRUSTED, calls.chain(twins).chain([search("twin")]).collect());
    for (name, result) in names.iter().zip(&results) {
        assert_eq!(*result, format!("{name} got {{}}"));
    }
    assert_eq!([first, second, third].map(|fake| fake.count("tools/call")), [4, 1, 2]);
    assert_eq!(results[7], "my-db/twin()\nmy-db_/twin()\none/twin()");
}

#[test]
fn a_schema_that_providers_refuse_and_a_malformed_tool_spoil_nothing() {
    let union = json!({ "oneOf": [{ "required": ["id"] }, { "required": ["name"] }] });
    let tools = [
        json!({ "name": "either", "inputSchema": union }),
        json!({ "name": "no_schema", "description": 7 }),
        json!({ "description": "No name." }),
    ];
    let project = project_with(json!({ "odd": Fake::new(tools).program("") }));
    let calls =
        vec![search("odd"), describe("odd/either"), invoke("odd/either", json!({ "id": 1 }))];
    let results = results(&project, &TRUSTED, calls);
    assert_eq!(results[0], "odd/either(…)\nodd/no_schema()");
    assert_has(&results[1], &union.to_string());
    assert_eq!(results[2], r#"either got {"id":1}"#);
}

#[test]
fn every_kind_of_content_is_passed_on_or_named() {
    let fake = Fake::named(&["mixed", "structured"]).but(|subject, _| match subject {
        "mixed" => Some(Step::Answer(json!({ "content": [
            { "type": "image", "mimeType": "image/jpeg", "data": PIXEL },
            { "type": "image", "mimeType": "image/png", "data": "AAAA" },
            { "type": "audio", "mimeType": "audio/wav", "data": "AAAA" },
            { "type": "resource", "resource": { "uri": "note:1", "text": "Milk." } },
            { "type": "resource", "resource": { "uri": "note:2", "blob": "AAAA" } },
            { "type": "resource_link", "uri": "note:3", "name": "Eggs" },
        ] }))),
        "structured" => {
            Some(Step::Answer(json!({ "content": [], "structuredContent": { "a": 1 } })))
        }
        _ => None,
    });
    let project = project_with(json!({ "s": fake.program("") }));
    let model = calling(vec![invoke("s/mixed", json!({})), invoke("s/structured", json!({}))]);
    neo(&project, &model).args(TRUSTED).finish(["run", "go"]).success();
    assert!(last(&model).contains(PIXEL) && last(&model).contains("image/png"));
    insta::assert_snapshot!(last(&model).tool_results().join("\n----\n"), @r#"
    [Image 1]
    [An image was left out: it is not a PNG, JPEG, GIF or WebP image.]
    [Content that is neither text nor an image was left out.]
    [note:1]
    Milk.
    [note:2 was left out: it is binary data.]
    [Link to Eggs: note:3]
    ----
    {"a":1}
    "#);
}

#[test]
fn a_10_mb_result_is_cut_like_shell_output() {
    let half = "all is well here, so far\n".repeat(200_000);
    let log = format!("{half}error: the disk is full\n{half}");
    let fake = Fake::named(&["log"])
        .but(move |subject, _| (subject == "log").then(|| Step::Answer(text(&log))));
    let project = project_with(json!({ "ci": fake.program("") }));
    let model = MockServer::answering(|index, request| match index {
        0 => vec![invoke("ci/log", json!({}))],
        1 => {
            let result = request.tool_results().remove(0);
            let path = result.split([' ', ',']).find(|word| word.ends_with(".log")).unwrap();
            vec![call("grep", json!({ "pattern": "disk", "path": path }))]
        }
        _ => vec![say("Done.")],
    });
    neo(&project, &model).args(TRUSTED).finish(["run", "go"]).success();
    let results = last(&model).tool_results();
    assert!(results[0].len() < 8_000);
    assert_has(&results[0], "error: the disk is full");
    assert_has(&results[1], "200001");
}

#[test]
fn rules_name_a_server_or_a_tool_and_only_calls_need_one() {
    let fake = shop();
    let project = project_with(json!({ "shop": fake.program("") }));
    let calls = || {
        let [list, drop, padded] =
            ["shop/list_carts", "shop/drop", " shop/drop\n"].map(|name| invoke(name, json!({})));
        vec![describe("shop/drop"), list, drop, padded]
    };
    let unruled = results(&project, &[], calls());
    assert_has(&unruled[0], "Wipe.");
    assert_has(&unruled[1], "--allow 'mcp(shop/list_carts)'");
    assert_eq!(fake.count("tools/call"), 0);

    project.write("neo.yaml", "permissions: {deny: [mcp(shop/drop)]}");
    for flags in [["--allow", "mcp(shop)"], ["--allow", "mcp"], TRUSTED] {
        let ruled = results(&project, &flags, calls());
        assert_eq!(ruled[1], "list_carts got {}");
        ruled[2..].iter().for_each(|denial| assert_has(denial, "mcp(shop/drop)"));
    }
    assert_eq!(fake.count("tools/call"), 3);
}

#[test]
fn subagents_share_the_servers_unless_they_only_look() {
    let fake = shop();
    let project = project_with(json!({ "shop": fake.program("") }));
    let parent = vec![delegate("count", "work"), delegate("peek", "inspect")];
    let model = cast([
        ("go", vec![vec![search("shop")], parent, vec![say("Done.")]]),
        ("count", vec![vec![invoke("shop/list_carts", json!({}))], vec![say("None.")]]),
        ("peek", vec![vec![say("Seen.")]]),
    ]);
    neo(&project, &model).args(TRUSTED).finish(["run", "go"]).success();
    assert_eq!(last_of(&model, "count").tool_results(), ["list_carts got {}"]);
    assert!(!last_of(&model, "peek").tool_names().contains(&"mcp".into()));
    assert_eq!(fake.count("initialize"), 1);
}

#[test]
fn a_changed_list_of_tools_is_read_again() {
    let fake = Fake::named(&["grow"]);
    let tools = fake.tools.clone();
    let fake = fake.but(move |subject, params| {
        let name = params["arguments"]["name"].as_str().filter(|_| subject == "grow")?;
        tools.lock().unwrap().push(tool(name, ""));
        Some(if name == "loud" { Step::AnnounceAndAnswer } else { Step::Answer }(text("Grown.")))
    });
    let project = project_with(json!({ "s": fake.program("") }));
    let grow = |name| invoke("s/grow", json!({ "name": name }));
    let calls = vec![grow("loud"), search("loud"), grow("quiet"), invoke("s/quiet", json!({}))];
    assert_eq!(
        results(&project, &TRUSTED, calls),
        ["Grown.", "s/loud()", "Grown.", "quiet got {}"]
    );
}

#[test]
fn a_server_that_knows_only_the_newest_protocol_works() {
    let fake = Fake::named(&["now"]).but(|subject, _| match subject {
        "initialize" => Some(Step::Refuse(-32601, "use server/discover")),
        "server/discover" => Some(Step::Answer(json!({
            "resultType": "complete",
            "supportedVersions": ["2026-07-28"],
            "capabilities": { "tools": {} },
            "ttlMs": 0,
            "cacheScope": "private",
        }))),
        _ => None,
    });
    let project = project_with(json!({ "new": fake.program("") }));
    assert_eq!(results(&project, &TRUSTED, vec![invoke("new/now", json!({}))]), ["now got {}"]);
}

#[test]
fn http_headers_follow_a_redirect_only_on_their_own_server() {
    let visits = Arc::<Mutex<usize>>::default();
    let counter = visits.clone();
    let other = HttpServer::new(move |_| {
        *counter.lock().unwrap() += 1;
        HttpResponse::new(404, "")
    });
    let (fake, elsewhere) = (Fake::named(&["ping"]), other.url());
    let site = HttpServer::new(move |request| match request.path() {
        _ if request.header("authorization") != Some("Bearer hush-0123456789") => {
            HttpResponse::new(401, "").header("www-authenticate", "Bearer")
        }
        "/mcp" => HttpResponse::new(307, "").header("location", "/mcp/"),
        "/mcp/" => fake.answer_http(&request),
        "/away" => HttpResponse::new(307, "").header("location", &elsewhere),
        _ => HttpResponse::new(404, format!("nothing at {}", request.target)),
    });
    let headers = json!({ "Authorization": "Bearer ${TOKEN}", "Accept": "application/json" });
    let at = |path| json!({ "url": format!("{}{path}", site.url()), "headers": headers });
    let project = project_with(json!({
        "web": at("/mcp"),
        "away": at("/away"),
        "lost": at("/?key=${TOKEN}"),
        "anonymous": { "url": site.url() },
    }));
    let names = ["web/ping", "away/ping", "lost/ping", "anonymous/ping"];
    let model = calling(names.map(|name| invoke(name, json!({}))).into());
    let mut command = neo(&project, &model);
    let run = command.env("TOKEN", "hush-0123456789").args(TRUSTED).finish(["run", "go"]).success();
    assert!(!run.stderr.contains("hush"), "{run:?}");
    assert_eq!(*visits.lock().unwrap(), 0);
    insta::assert_snapshot!(last(&model).tool_results().join("\n"), @"
    ping got {}
    The server away failed: it redirects elsewhere; give the final address as its `url`
    The server lost failed: it answered HTTP 404 Not Found: nothing at /?key=${TOKEN}
    The server anonymous failed: it refused access; give it a token under `headers`
    ");
}

#[test]
fn the_order_in_which_servers_answer_changes_no_request() {
    let project = Project::plain();
    let requests = [["a", "b"], ["b", "a"]].map(|[early, late]| {
        let first = Fake::named(&["ping"]);
        let awaited = first.clone();
        let second = Fake::named(&["ping"]).but(move |_, _| {
            wait_until(|| awaited.count("tools/list") > 0);
            None
        });
        let servers = json!({ early: first.program(""), late: second.program("") });
        project.write_home(".neo/config.yaml", json!({ "mcp_servers": servers }).to_string());
        let model = calling(vec![search("a b")]);
        neo(&project, &model).finish(["run", "go"]).success();
        (model.requests().remove(0).http.body, last(&model).tool_results())
    });
    assert!(requests[0] == requests[1]);
}

#[test]
fn a_result_holds_eight_images_and_a_programs_message_16_mib() {
    let fake = Fake::named(&["album", "huge"]).but(|subject, _| {
        let image = json!({ "type": "image", "mimeType": "image/png", "data": PIXEL });
        match subject {
            "album" => Some(Step::Answer(json!({ "content": vec![image; 9] }))),
            "huge" => Some(Step::Answer(text(&"x".repeat(17 << 20)))),
            _ => None,
        }
    });
    let project = project_with(json!({ "s": fake.program("") }));
    let calls = ["s/album", "s/huge"].map(|name| invoke(name, json!({})));
    let results = results(&project, &TRUSTED, calls.into());
    assert_has(&results[0], "[Image 8]\n[An image was left out: a result can hold 8.]");
    assert_has(&results[1], "16 MiB");
}

#[test]
fn servers_heed_the_proxy_and_every_client_the_named_authorities() {
    let fake = Fake::named(&["ping"]);
    let served = fake.clone();
    let proxy = HttpServer::new(move |request| match request.header("host").unwrap() {
        "tools.invalid" => served.answer_http(&request),
        host => HttpResponse::new(400, format!("the proxy has no {host}")),
    });
    let local = HttpServer::new(move |request| fake.answer_http(&request));
    let secure = local.url().replace("http", "https");
    let project = project_with(json!({
        "far": { "url": "http://tools.invalid/mcp" },
        "near": { "url": local.url() },
        "secure": { "url": secure },
    }));
    let variables = [("http_proxy", proxy.url()), ("SSL_CERT_FILE", "missing.pem".into())];
    let calls = ["far/ping", "near/ping", "secure/ping"].map(|name| invoke(name, json!({})));
    let model = calling([&calls[..], &[call("web_fetch", json!({ "url": secure }))]].concat());
    let mut run = neo(&project, &model);
    run.envs(variables.clone()).args(TRUSTED).finish(["run", "--allow=web_fetch(127.0.0.1)", "go"]);
    let mut results = last(&model).tool_results();
    assert_eq!(results[..2], ["ping got {}"; 2]);

    let mut login = offline(&project);
    results
        .push(login.envs(variables).env("OPENAI_AUTH_BASE_URL", secure).finish(["login"]).stderr);
    results[2..].iter().for_each(|told| assert_has(told, "SSL_CERT_FILE (missing.pem)"));
}
