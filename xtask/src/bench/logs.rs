//! What the model is sent of real test runners' output, with one failure among many passes.

use std::process::Command;

use anyhow::ensure;

use super::is_installed;
use super::stage::Stage;
use super::table::Column;

/// Why the one test fails.
const REASON: &str = "the total lacks tax";

struct Runner {
    line: &'static str,
    manifest: (&'static str, &'static str),
    /// The file of tests, and how it begins.
    file: (&'static str, &'static str),
    /// A test with a `NAME` and a `BODY`.
    test: &'static str,
    /// A body that fails for `REASON`.
    failure: &'static str,
}

const RUNNERS: [Runner; 4] = [
    Runner {
        line: "cargo test --offline",
        manifest: ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n"),
        file: ("src/lib.rs", ""),
        test: "#[test]\nfn NAME() { BODY }\n",
        failure: "panic!(\"REASON\")",
    },
    Runner {
        line: "pytest -v",
        manifest: ("pytest.ini", ""),
        file: ("test_shop.py", ""),
        test: "def test_NAME():\n    pass\n    BODY\n",
        failure: "assert False, 'REASON'",
    },
    Runner {
        line: "go test -v .",
        manifest: ("go.mod", "module shop\n"),
        file: ("shop_test.go", "package shop\nimport \"testing\"\n"),
        test: "func Test_NAME(t *testing.T) { BODY }\n",
        failure: "t.Error(\"REASON\")",
    },
    Runner {
        line: "npm test --offline",
        manifest: ("package.json", r#"{"scripts": {"test": "node --test shop.test.js"}}"#),
        file: ("shop.test.js", "const test = require('node:test');\n"),
        test: "test('NAME', () => { BODY });\n",
        failure: "throw new Error('REASON')",
    },
];

pub(super) fn digests(stage: &Stage, scale: usize, column: &mut Column) -> anyhow::Result<()> {
    let tests = 1_200 * scale;
    for Runner { line, manifest, file, test, failure } in RUNNERS {
        let program = line.split(' ').next().unwrap_or_default();
        if !is_installed(program) {
            continue;
        }
        let test = |number| {
            let body = if number == tests / 2 { failure } else { "" };
            let name = format!("adds_up_cart_{number:05}");
            test.replace("NAME", &name).replace("BODY", &body.replace("REASON", REASON))
        };
        let source = file.1.to_owned() + &(0..tests).map(test).collect::<String>();
        stage.project.write(manifest.0, manifest.1).write(file.0, source);
        // Outside the throwaway home, where the runner would not find its toolchain.
        let script = format!("{line} > test.log 2>&1");
        Command::new("sh").args(["-c", &script]).current_dir(&stage.project.root).status()?;
        let log = stage.project.read("test.log").unwrap_or_default();

        // Each call differs, or Neo would stop the model for repeating a failure.
        let replay = |number| stage.agent.shell(&format!("cat test.log; exit {}", number + 1));
        let (step, result) = stage.step(&[], replay)?;
        ensure!(result.contains(REASON), "the failure of `{line}` was lost:\n{result}");
        column
            .number(&format!("`{program}` on 1,200 tests: its output, kB"), log.len() as f64 / 1e3);
        column
            .number(&format!("`{program}`: sent, with the failure, kB"), result.len() as f64 / 1e3);
        column.time(&format!("`{program}`: the step that prints it"), step);
    }
    Ok(())
}
