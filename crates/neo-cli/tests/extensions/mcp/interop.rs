//! The reference servers, which `just interop` installs.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Child;

use super::*;

fn installed(program: &str) -> String {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/interop/node_modules/.bin");
    folder.join(program).display().to_string()
}

struct KilledOnDrop(Child);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

fn exercise_everything(server: Value) {
    let project = project_with(json!({ "everything": server }));
    let model = calling(vec![
        search("everything sum of two numbers"),
        describe("everything/get-sum"),
        invoke("everything/get-sum", json!({ "a": 2, "b": 40 })),
        invoke("everything/get-sum", json!({ "a": 2 })),
        invoke("everything/echo", json!({ "message": "żółw 🐢\nline" })),
        invoke("everything/get-tiny-image", json!({})),
        invoke("everything/get-structured-content", json!({ "location": "Chicago" })),
        invoke("everything/get-resource-links", json!({ "count": 1 })),
        invoke("everything/get-resource-reference", json!({})),
        invoke("everything/trigger-long-running-operation", json!({ "duration": 1, "steps": 2 })),
        invoke("everything/get-env", json!({})),
    ]);
    let run = neo(&project, &model).finish(["run", "--allow", "mcp(everything)", "go"]).success();
    assert!(!run.stderr.contains("warning"), "{run:?}");
    let expected = [
        "everything/get-sum(a: number, b: number)",
        r#""required":["a","b"]"#,
        "42",
        "\nArguments: {",
        "żółw 🐢\nline",
        "[Image 1]",
        "temperature",
        "[Link to ",
        "[demo://",
        "completed",
        "PATH",
    ];
    let results = last(&model).tool_results();
    assert_eq!(results.len(), expected.len());
    results.iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
    assert!(results[0].starts_with(expected[0]));
    assert!(!results[10].contains("ANTHROPIC_API_KEY"));
    assert!(last(&model).contains("image/png"));
}

#[test]
#[ignore = "run by `just interop`"]
fn server_everything_on_stdio() {
    exercise_everything(json!({ "command": installed("mcp-server-everything") }));
}

#[test]
#[ignore = "run by `just interop`"]
fn server_everything_over_http() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let home = Project::plain();
    let mut command = home.command(installed("mcp-server-everything"));
    command.arg("streamableHttp").env("PORT", address.port().to_string());
    let _server =
        KilledOnDrop(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until(|| TcpStream::connect(address).is_ok());
    exercise_everything(json!({ "url": format!("http://{address}/mcp") }));
}

#[test]
#[ignore = "run by `just interop`"]
fn server_filesystem_added_from_the_command_line() {
    let project = Project::plain();
    project.write("notes/old.txt", "milk\n").write("private.txt", "not for the server");
    let program = installed("mcp-server-filesystem");
    offline(&project).finish(["mcp", "add", "fs", "--project", "--", &program, "notes"]).success();
    assert_has(&offline(&project).finish(["mcp", "list"]).success().stdout, "ready");

    let path = |name| project.root.join(name);
    let calls = vec![
        invoke("fs/read_text_file", json!({ "path": path("notes/old.txt") })),
        invoke("fs/write_file", json!({ "path": path("notes/new.txt"), "content": "eggs\n" })),
        invoke("fs/read_text_file", json!({ "path": path("private.txt") })),
    ];
    let results = results(&project, &["--allow", "mcp(fs)"], calls);
    assert_eq!(results[0], "milk\n");
    assert_eq!(project.read("notes/new.txt").unwrap(), "eggs\n");
    assert_has(&results[2], "Access denied");
}
