//! In tmux, which wraps its screen anew on a resize, as most terminals do and the emulator does not.

use std::process::Command;

use super::*;

struct Tmux<'a>(&'a Project);

impl Tmux<'_> {
    fn command(&self) -> Command {
        let mut command = self.0.command("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.home.join("tmux"));
        command
    }

    fn run(&self, args: &[&str]) -> String {
        String::from_utf8(self.command().args(args).output().unwrap().stdout).unwrap()
    }

    /// The scrollback and the screen, once they meet `condition`.
    fn wait_until(&self, condition: impl Fn(&str) -> bool) -> String {
        let capture = || self.run(&["capture-pane", "-p", "-J", "-S", "-"]);
        poll(|| Some(capture()).filter(|text| condition(text)))
            .unwrap_or_else(|| panic!("{}", capture()))
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
#[allow(clippy::print_stderr)]
fn resizing_leaves_no_second_copy_of_anything() {
    if Command::new("tmux").arg("-V").output().is_err() {
        return eprintln!("skipped: tmux is not installed");
    }
    let lines: String = (1..=60).map(|number| format!("line {number}.\n")).collect();
    let reply =
        vec![say(format!("{lines}an open line that is still being written")), Action::Stall];
    let (project, server) = (Project::plain(), MockServer::new([reply]));
    let tmux = Tmux(&project);
    let mut start = tmux.command();
    start.envs(neo(&project, &server).get_envs().filter_map(|(name, value)| Some((name, value?))));
    start
        .args(["new-session", "-d", "-x", "80", "-y", "30", common::NEO, "chat", "go"])
        .status()
        .unwrap();
    tmux.wait_until(|text| text.contains("being written"));

    let mut draft = String::new();
    for (width, height) in
        [("50", "30"), ("10", "30"), ("120", "20"), ("33", "40"), ("70", "12"), ("80", "30")]
    {
        tmux.run(&["resize-window", "-x", width, "-y", height]);
        let tty = tmux.run(&["display", "-p", "#{pane_tty}"]);
        let size = || {
            Command::new("sh").args(["-c", &format!("stty size < {tty}")]).output().unwrap().stdout
        };
        poll(|| (size().trim_ascii() == format!("{height} {width}").as_bytes()).then_some(()))
            .unwrap();
        draft.push('z');
        tmux.run(&["send-keys", "z"]);
        tmux.wait_until(|text| text.contains(&format!("› {draft}")));
    }
    tmux.run(&["send-keys", "Escape"]);
    let text = tmux.wait_until(|text| text.contains("■ Stopped") && text.contains("% context"));
    let rows: String = text.lines().map(|row| format!("{}\n", row.trim_end())).collect();
    assert!(
        rows.contains(&format!(
            "› go\n\n{lines}an open line that is still being written\n\n■ Stopped"
        )),
        "{rows}"
    );
    assert_eq!((rows.matches("› z").count(), rows.matches("ask ·").count()), (1, 1), "{rows}");
}
