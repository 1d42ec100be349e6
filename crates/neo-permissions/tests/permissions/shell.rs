//! Rules and grants against shell lines.

use insta::assert_snapshot;
use neo_permissions::Mode;

use crate::session::Session;

fn allowing(rules: &[&str]) -> Session {
    Session::new(Mode::Ask).allow(rules)
}

#[test]
fn a_rule_covers_whole_words_at_the_start_of_each_command() {
    let session = allowing(&["bash(git log)", "bash(head)", "bash(npm run test*)"]);
    session.project.write("a.rs", "");
    session.lines(
        "run",
        &[
            "git log",
            "  git   'log' -3",
            "git log | head -5",
            "git log --grep 'a && b'",
            r#"git log --format="%h $" --grep=a\;b"#,
            "git log main..HEAD -- *.rs",
            "git log HEAD@{1}",
            "git \\\n  log",
            "(git log; git log) | head # latest",
            "git log --grep /api/",
            "git log\ngit log\n",
            "npm run test:unit",
            "git log --grep 'größe 数'",
        ],
    );
    session.lines(
        "ask",
        &[
            "git logx",
            "git",
            "gitk log",
            "./git log",
            "/tmp/git log",
            "git log\\\nx",
            "git push",
            "'git log'",
            "npm run build",
            "",
            "# nothing",
        ],
    );
}

#[test]
fn a_second_command_needs_a_rule_of_its_own() {
    let session = allowing(&["bash(git status)", "bash(echo)"]);
    for joint in ["&&", "||", ";", "|", "|&", "&", "\n", "\r\n", "# note\n"] {
        session.lines("ask", &[&format!("git status {joint} touch m")]);
    }
    session.lines(
        "ask",
        &[
            "echo $(touch m)",
            "echo `touch m`",
            "echo <(touch m)",
            "echo \"$(touch m)\"",
            "echo > >(touch m)",
            "echo ${x:-`touch m`}",
            "echo $((a[$(touch m)]))",
            "echo $HOME",
            "echo <<END\n`touch m`\nEND",
            "echo 'unclosed",
            "echo )",
            "echo a\\\n#b; touch m",
            "echo \\ #; touch m",
            "echo a\n\\touch m",
            "echo() { touch m; }; echo",
            "PATH=.; git status",
            "export PATH=.; git status",
            "for PATH in .; do git status; done",
        ],
    );
}

#[test]
fn harmless_wrappers_and_variables_need_no_rule() {
    let session = allowing(&["bash(cargo test)"]);
    let here = format!("cd {} && cargo test", session.project.root.display());
    session.lines(
        "run",
        &[
            "timeout 60 cargo test",
            "time nice cargo test",
            "RUST_BACKTRACE=1 cargo test",
            "env CI=1 cargo test",
            &here,
        ],
    );
    session.lines(
        "ask",
        &[
            "LD_PRELOAD=x.so cargo test",
            "env PATH=. cargo test",
            "env -C .. cargo test",
            "sudo cargo test",
            "./time cargo test",
            "cd sub && cargo test",
            "nice CI=a/b cargo test",
            "time -o log cargo test",
            "timeout 5 'cargo test'",
            "env 'cargo test'",
        ],
    );
}

#[test]
fn a_rule_for_a_wrapper_does_not_cover_what_it_wraps() {
    let wrappers = ["env", "xargs", "sh", "sh -c", "sudo", "timeout", "find", "eval"];
    let rules = wrappers.map(|wrapper| format!("bash({wrapper})"));
    let session = allowing(&rules.each_ref().map(String::as_str));
    session.lines("run", &["env", "find . -name x"]);
    session.lines(
        "ask",
        &[
            "env touch m",
            "xargs -n1 touch",
            "sh -c 'touch m'",
            "sudo touch m",
            "timeout 1 touch m",
            r"find . -exec touch m \;",
            "eval touch m",
            "env -S 'touch m'",
            "env -S'touch m'",
            "env --split-string='touch m'",
            "sh",
        ],
    );
    allowing(&["bash(sudo apt update)", "bash(sh -c 'a && b')", "bash(X=1 make)", "bash(uv run)"])
        .lines("run", &["sudo apt update -q", "sh -c 'a && b'", "X=1 make all", "uv run pytest"]);
}

#[test]
fn a_dangerous_flag_must_be_in_the_rule() {
    let session = allowing(&["bash(find)", "bash(sort)", "bash(git)", "bash(rg)", "bash(rm)"]);
    session.project.write("-delete", "");
    session.lines(
        "run",
        &["sort -u f", "git diff --stat", "rg --pretty x", "git switch -c b", "rm a"],
    );
    session.lines(
        "ask",
        &[
            "find . -delete",
            "find *",
            "find . {-delete,}",
            "find . -del''ete",
            "find . >/dev/null -delete",
            "sort -o f",
            "sort -uof",
            "sort --outp=f",
            "git diff --output=f",
            "rg --pre cmd x",
            "git -c k=v log",
            "git reset --hard",
            "git clean -fd",
            "rm -fr a",
            "rm a -R",
            "time rm -r a",
        ],
    );
    allowing(&["bash(rm -rf build)", "bash(sort -o)"]).lines("run", &["rm -rf build", "sort -o f"]);
}

#[test]
fn a_sensitive_path_must_be_in_the_rule() {
    let session = allowing(&["bash(cat)", "bash(cp)", "bash(cd)", "bash(ls)"]);
    session.project.write(".env", "").write("app/.env", "").write_home(".ssh/id_rsa", "");
    session.link("notes", &session.project.home);
    session
        .lines("run", &["cat a /dev/null", "ls .env .git", "cd app && cat b", "cat .env.example"]);
    session.lines(
        "ask",
        &[
            "cat ~/.ssh/id_rsa",
            "cat ../home/x",
            "cat notes/x",
            "cat .env",
            "cat .e*",
            "cat < .env",
            "cd app; cat .env",
            "cp a .git/hooks/pre-commit",
            "cp --target-directory=.. a",
            "cp -t.. a",
            "cd .. && ls",
            "cd app/../b",
            "cd && cat x",
            "cd - && cat x",
            "ls ~",
            "cat ~root/x",
        ],
    );
    session.allow(&["bash(cat ../home/x)"]).lines("run", &["cat ../home/x"]);
}

#[test]
fn a_redirection_is_a_write() {
    let session = allowing(&["bash(echo)", "write_file(logs)"]);
    session.link("logs/away", "../../home");
    session.lines(
        "run",
        &[
            "echo x 2>&1",
            "echo x >/dev/null",
            "echo x &>/dev/null",
            "echo >&2 x",
            "echo x 2>&-",
            "echo x >> logs/a.log",
        ],
    );
    session.lines(
        "ask",
        &[
            "echo x > out",
            "echo x >&out",
            "echo x >| out",
            "> out echo x",
            "> out",
            "echo 1<>out",
            "echo x > logs/away/out",
            "echo x > logs/../out",
            "echo x > /dev/tcp/127.0.0.1/1",
        ],
    );
    assert!(
        session.wording(&session.bash("echo x > ../out")).ends_with("out, outside the workspace.")
    );
    for mode in Mode::ALL {
        Session::new(mode).deny(&["write_file(*.lock)"]).lines("deny", &["echo x > a/Cargo.lock"]);
    }
}

#[test]
fn deny_beats_allow_in_every_mode_however_the_command_is_reached() {
    for mode in Mode::ALL {
        let session = Session::new(mode).allow(&["bash", "bash(touch)"]);
        session.deny(&["bash(touch)", "bash(git push)", "bash(rm -rf)"]).lines(
            "deny",
            &[
                "true && touch m",
                "X=1 touch m",
                "X=$Y touch m",
                "/usr/bin/touch m",
                "env touch m",
                "sh -c 'touch m'",
                "bash -o pipefail -ec \"sh -c 'true; touch m'\"",
                "\\touch m",
                "t'ou'ch m",
                "tou\\\nch m",
                "echo $(touch m)",
                "echo \"`touch m`\"",
                "eval 'true;' touch m",
                "sudo -u root touch m",
                "timeout -s KILL 5 touch m",
                "ls | xargs -I {} touch {}",
                "xargs -0 touch",
                r"find . -exec touch {} \;",
                "if true; then touch m; fi",
                "f() { touch m; }",
                "trap 'touch m' EXIT",
                "uv run touch m",
                "cat <<END\n$(touch m)\nEND",
                "cat <<END | touch m\nx\nEND",
                "git -C . push",
                "git >/dev/null push",
                "rm -fr a",
                "rm a -r -f",
            ],
        );
    }
}

#[test]
fn a_deny_rule_leaves_lookalikes_alone() {
    let session =
        Session::new(Mode::Trusted).deny(&["bash(touch)", "bash(git push)", "bash(rm -rf)"]);
    session.lines(
        "run",
        &[
            "echo touch",
            "touched",
            "command -v touch",
            "git commit -m push",
            "git stash push",
            "git commit -m \"$(date)\"",
            "rm -f a",
            "timeout 5 echo touch",
            "bash script.sh",
            "for f in *; do wc $f; done",
            "cat > f <<'END'\ntouch `m` $(x)\nEND",
            "[ -f a ] && ls",
            "python3 - <<END\nprint(1)\nEND\nls",
            "X=$(pwd) make",
            "x=1; echo ${x}",
        ],
    );
}

#[test]
fn everyday_lines_are_clear_enough_to_pass_a_deny_rule() {
    Session::new(Mode::Trusted).deny(&["bash(git push)"]).lines(
        "run",
        &[
            "git commit -m \"$(cat <<'END'\nFix `a`\n\nIt's done.\nEND\n)\"",
            "cat <<'END' > a.py && python3 a.py\nprint('$(')\nEND",
            "cat > a <<END\n  home is $HOME\nEND\ncat a",
            "cargo test 2>&1 | grep -E 'FAIL|ok$' | tail -20; echo \"exit: $?\"",
            "find . -name '*.rs' -not -path './target/*' -print0 | xargs -0 wc -l | sort -n",
            "find . -type f \\( -name a -o -name b \\) -exec grep -l x {} +",
            "while IFS= read -r line; do echo \"${line%%:*}\"; done < a",
            "if [[ -f a && $x =~ ^b ]]; then sed -n '1,5p' a; else exit 1; fi",
            "export PATH=\"$HOME/bin:$PATH\" && make -j$(nproc)",
            "python3 -c \"\nimport os\nprint(os.getcwd(), f'{1}')\n\"",
            "source .venv/bin/activate && pytest -k 'a and b' tests/a.py::T::t[1]",
            "mkdir -p src/{a,b} && awk '{print $1}' a > b",
            "nohup npm start > log 2>&1 &\nsleep 1; curl -s 'localhost:3000/?a=1&b=2'",
            "for i in $(seq 3); do echo $((i * 2)); done",
            "case $1 in a) ls ;; *) pwd ;; esac",
            "grep -rn \"a\\|b\" src --include=*.rs \\\n  | head",
            "diff <(sort a) <(sort b) || true",
            "echo \"a \\`b\\` costs \\$5\" # note",
            "docker ps --format '{{.Names}}' && git stash show stash@{0}",
            "python3 - a <<'END'\nprint(1)\nEND",
            "python3 - <<END 2>&1 | tail\nprint('git push')\nEND",
            "cat <<'END' > a; cat a\n$(git push)\nEND",
            "cat <<-END|wc\n\tgit push\n\tEND\nls",
            "cat > a <<'A' && cat > b <<'B'\ngit push\nA\ngit push\nB",
            "cat > a <<END &\n\\`a\\` \\$(b)\nEND",
            "cat > a.tex <<'END'\n\\section{A}\nEND",
            "$HOME/.cargo/bin/cargo test && \"$VENV/bin/python\" a.py",
        ],
    );
}

#[test]
fn a_line_that_may_break_a_deny_rule_asks_even_in_trusted() {
    let session = Session::new(Mode::Trusted).deny(&["bash(touch)", "bash(git push)"]);
    session.lines(
        "ask",
        &[
            "$CMD m",
            "git $VERB",
            "echo 'touch m' | sh",
            "sh -c \"$X\"",
            "{touch,m}",
            "echo )",
            "time { touch m; }",
            "cat <<END\n`touch m`\nEND",
            "$'\\164ouch' m",
            "git -C $dir status",
            "env -S'touch m'",
            "sh - <<END\ntouch m\nEND",
            "sh <<END 2>&1 | tail\ntouch m\nEND",
            "cat <<END 2>&1 | sh\ntouch m\nEND",
            "cat <<END 2>&1 | tail\n`touch m`\nEND",
            "$DIR/$NAME m",
        ],
    );
    session.unattended().lines("deny", &["$CMD m"]);
}

#[test]
fn a_denied_command_is_found_beside_a_here_document_or_in_an_unknown_folder() {
    Session::new(Mode::Trusted).deny(&["bash(touch)"]).lines(
        "deny",
        &[
            "cat <<END 2>&1 | tail; touch m\ntext\nEND",
            "cat <<END|cat\ntext\nEND\ntouch m\nEND|cat",
            "cat <<A; cat <<B\nB\nA\nA\nB\ntouch m",
            "\"$BIN/touch\" m",
            "$BIN/env touch m",
        ],
    );
}

#[test]
fn oversized_and_deeply_nested_lines_are_not_understood() {
    let lines = [
        format!("echo {}", "a ".repeat(200_000)),
        format!("{}echo", "env ".repeat(100)),
        format!("{}echo", "env -a ".repeat(1000)),
        format!("{}echo", "eval ".repeat(1000)),
        "$(".repeat(20_000),
        "cat <<a ".repeat(30_000),
    ];
    let lines = lines.each_ref().map(String::as_str);
    allowing(&["bash(echo)"]).lines("ask", &lines);
    Session::new(Mode::Trusted).deny(&["bash(touch)"]).lines("ask", &lines);
    Session::new(Mode::Auto).lines("sandbox", &lines);
    allowing(&["bash(echo)"]).lines("run", &[&["echo 数é"; 1000].join(" && ")]);
}

#[test]
fn throwing_work_away_asks_in_auto() {
    let session = Session::new(Mode::Auto);
    let discards = ["git reset --hard", "ls && git clean -xfd", "git -C . reset -q --hard HEAD~"];
    session.lines("ask", &discards);
    session.lines("ask", &["git checkout -- .", "git checkout -f main", "git restore ."]);
    session.lines("sandbox", &["git checkout -b fix", "git checkout -- a.rs", "git restore a.rs"]);
    session.lines("sandbox", &["git reset HEAD a", "git clean -n", "echo git reset --hard"]);
    assert!(session.judge(&session.bash("git reset --hard")).1.sandboxed);
    session.allow(&["bash(git reset --hard)", "bash(git)"]).lines("sandbox", &discards[..1]);
}

#[test]
fn always_grants_the_part_that_needed_it_and_reads_as_a_rule() {
    let session = allowing(&["bash(tail)"]);
    let offer = session.always(&session.bash("cargo test foo | tail"));
    assert_eq!(offer, "bash(cargo test)");
    session.lines("run", &["cargo test bar"]);
    session
        .lines("ask", &["cargo build", "cargo test; touch m", "cargo test > f", "cargo test ../x"]);
    session.allow(&[&offer]).lines("run", &["cargo test bar"]);
}

#[test]
fn grants_are_offered_only_for_ordinary_commands() {
    let session = Session::new(Mode::Ask);
    let lines = [
        "make",
        "cargo fmt && cargo test -q && cargo fmt",
        "timeout 9 go test ./...",
        "python3 -m pytest -x",
        "echo 'a b' c",
        "cargo test > log",
        "cargo test $X",
        "sudo make",
        "rm -rf build",
        "chmod -R 777 .",
        "git reset --hard",
        "git clean -fd",
        "cat ../x",
        "python3 -c 'print(1)'",
        "env",
        "echo '\u{1b}[2J'",
    ];
    let offer =
        |line| format!("{line:?}: {}", session.offer(&session.bash(line)).unwrap_or("-".into()));
    assert_snapshot!(lines.map(offer).join("\n"), @r#"
    "make": bash(make)
    "cargo fmt && cargo test -q && cargo fmt": bash(cargo fmt), bash(cargo test)
    "timeout 9 go test ./...": bash(go test)
    "python3 -m pytest -x": bash(python3 -m pytest)
    "echo 'a b' c": bash(echo 'a b')
    "cargo test > log": -
    "cargo test $X": -
    "sudo make": -
    "rm -rf build": -
    "chmod -R 777 .": -
    "git reset --hard": -
    "git clean -fd": -
    "cat ../x": -
    "python3 -c 'print(1)'": -
    "env": -
    "echo '\u{1b}[2J'": -
    "#);
}

#[test]
fn tool_approvals_ask_whatever_the_mode_rules_and_grants_say() {
    let entries = [" git ", "npm publish", "read_file", "write_file(*.sql)"];
    let entries = entries.map(|entry| entry.parse().unwrap());
    let session = Session::new(Mode::Trusted).allow(&["bash"]);
    let session = session.with(|settings| settings.tool_approvals = entries.into());
    session.lines("ask", &["git push", "cd x && git push", "ls | env git log", "npm publish -f"]);
    session.lines("run", &["gitk", "npm test", "echo git"]);
    session.expect("ask", Session::read, &["a.txt"]);
    session.expect("ask", Session::write, &["db/a.sql"]);

    let session = session.with(|settings| settings.mode = Mode::Ask).allow(&[]);
    assert_eq!(session.offer(&session.bash("git push")), None);
    let session = session.with(|settings| settings.mode = Mode::Readonly);
    session.lines("deny", &["git push"]);
    session.with(|settings| settings.mode = Mode::Trusted).unattended().lines("run", &["git push"]);
}
