//! Telling the sandbox's refusals from ordinary failures, by a command's output.
//!
//! An error's wording alone proves little. Wherever it names a path or a port, that is checked
//! against the policy and against what the user could do outside.

use std::path::{Path, PathBuf};

use neo_core::{ToolResult, ToolStatus};
use neo_workspace::resolve;
use rustix::fs::{Access, access};

use crate::sandbox::Session;
use crate::{Level, os};

const MAX_LINES_CHECKED: usize = 40;
const MAX_LINE_BYTES: usize = 2000;
const ASK: &str = "run it again with `unsandboxed: true`, which needs the user's approval";

const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const BUSY: &[&str] = &["resource busy", "ebusy"];
const DENIED: &[&str] = &["permission denied", "eacces", "not permitted", "eperm"];
const REFUSED: &[&str] = &["connection refused", "econnrefused", "failed to connect to"];
/// What git says of a tracked file that is masked.
const NOT_A_FILE: &[&str] = &["unsupported file type", "can only add regular files"];
/// What git and SSH say without the user's keys. None of it names the true cause.
const KEYLESS: &[&str] = &[
    "gpg failed to sign",
    "couldn't load public key",
    "permission denied (publickey",
    "host key verification failed",
];
const OFFLINE: &[&str] = &[
    "network is unreachable",
    "enetunreach",
    "could not resolve host",
    "couldn't resolve host",
    "could not resolve proxy",
    "unable to resolve host",
    "failure in name resolution",
    "temporary failure resolving",
    "failed to lookup address",
    "nodename nor servname",
    "eai_again",
    "getaddrinfo enotfound",
    "unknownhostexception",
];

/// What to tell the model, if the output shows that the sandbox stood in the command's way.
pub(crate) fn explain(
    session: &Session,
    command: &str,
    cwd: &Path,
    result: &ToolResult,
) -> Option<String> {
    // A failure can hide behind a later command's success, but then only in a compound line.
    let succeeded = result.status == ToolStatus::Ok;
    if succeeded && !command.contains(['|', ';', '\n']) {
        return None;
    }
    let known = [READ_ONLY, BUSY, DENIED, REFUSED, NOT_A_FILE, KEYLESS, OFFLINE];
    let lines: Vec<_> = result.text.lines().filter(|line| line.len() <= MAX_LINE_BYTES).collect();
    (lines.iter().enumerate().rev())
        .filter(|(_, text)| !succeeded || is_diagnostic(text))
        .map(|(at, text)| Line::new(text, &lines[..at]))
        .filter(|line| known.iter().any(|phrases| line.says(phrases)))
        .take(MAX_LINES_CHECKED)
        .find_map(|line| {
            (line.paths(cwd).find_map(|path| about_path(session, &line, &path, cwd)))
                .or_else(|| about_network(session, &line, command))
                .or_else(|| about_signal(&line))
                .or_else(|| about_keys(session, &line))
        })
}

struct Line<'a> {
    /// The line that says what failed.
    subject: &'a str,
    lowercase: String,
}

impl<'a> Line<'a> {
    fn new(text: &'a str, earlier: &[&'a str]) -> Self {
        // Rust programs put the system's error on a line of its own, below what it caused.
        let is_cause = text.contains("(os error ") && !text.contains(['/', '`']);
        let effect = earlier.iter().rev().take(3).find(|line| is_cause && line.contains('`'));
        Self { subject: effect.copied().unwrap_or(text), lowercase: text.to_ascii_lowercase() }
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.lowercase.contains(phrase))
    }

    /// Each quoted text, clause and word that could be a path, apart from the speaker's own name.
    fn paths(&self, cwd: &Path) -> impl Iterator<Item = PathBuf> {
        let message = match self.subject.split_once(": ") {
            Some((speaker, rest)) if !speaker.contains(' ') && rest.contains(": ") => rest,
            _ => self.subject,
        };
        let clauses = message.split(['\'', '"', '`', '‘', '’', ':', '(', ')', ',']).map(str::trim);
        let clauses = clauses.filter(|clause| !clause.is_empty());
        let words = clauses.clone().flat_map(|clause| clause.split(' '));
        let whole = clauses.filter(|clause| clause.starts_with('/') || !clause.contains(' '));
        (whole.chain(words.filter(|word| word.contains(['/', '.']))))
            .filter(|name| !name.starts_with("//"))
            .filter_map(move |name| resolve(&cwd.join(name)).ok())
    }
}

/// Whether a line reads as a program's own complaint rather than as a file that was printed.
fn is_diagnostic(line: &str) -> bool {
    let is_name = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "/_-".contains(c))
    };
    line.starts_with("npm error ")
        || line.split_once(": ").is_some_and(|(speaker, _)| {
            is_name(speaker) || (speaker.ends_with("Error") && is_name(&speaker.replace('.', "")))
        })
}

fn about_path(session: &Session, line: &Line, path: &Path, cwd: &Path) -> Option<String> {
    let (layout, shown) = (&session.layout, path.display());
    let has_mounts = cfg!(target_os = "linux") && session.level == Level::Full;
    let write_failed = line.says(if has_mounts { READ_ONLY } else { DENIED });

    if line.says(DENIED) && layout.is_unreadable(path) && access(path, Access::READ_OK).is_ok() {
        return Some(format!(
            "The sandbox hides {shown}, as it does all credentials and files under a read-deny \
             rule. Go on without it, or tell the user why it is needed."
        ));
    }
    // Git names files from the root, wherever it runs.
    let in_root = |root: &PathBuf| Some(root.join(path.strip_prefix(cwd).ok()?));
    if line.says(NOT_A_FILE)
        && let Some(file) = layout.roots.first().and_then(in_root)
        && layout.is_unreadable(&file)
    {
        return Some(format!(
            "The sandbox hides {}, which is under a read-deny rule, so git takes it for changed. \
             It is not. Give git the paths that you mean, as in `git add <paths>`.",
            file.display()
        ));
    }
    if !layout.network && is_socket(path) {
        let is_served = || os::outside_sockets().iter().any(|socket| socket == path);
        let blocked = line.says(DENIED) || (line.says(REFUSED) && is_served());
        let reachable = access(path, Access::WRITE_OK).is_ok();
        return (blocked && reachable).then(|| offline(&format!("the socket {shown}")));
    }
    if layout.is_writable(path) {
        let enforced = session.level == Level::Full && (write_failed || line.says(BUSY));
        let guards = |protected: &PathBuf| {
            path.starts_with(protected)
                || (line.says(BUSY) && layout.anchors(protected).any(|anchor| anchor == path))
        };
        return (enforced && layout.protected().iter().any(guards)).then(|| {
            format!(
                "The sandbox protects {shown}, because it decides what git or Neo will run. \
                 If it has to change, {ASK}."
            )
        });
    }
    let nearest = path.ancestors().find(|step| step.exists())?;
    let is_program = nearest.is_file() && access(nearest, Access::EXEC_OK).is_ok();
    let folder = if nearest == Path::new("/tmp") { " /tmp" } else { "" };
    (write_failed && !is_program && access(nearest, Access::WRITE_OK).is_ok()).then(|| {
        format!(
            "The sandbox blocked a write to {shown}. Only the workspace and $TMPDIR can be \
             written, so use those if you can. Otherwise {ASK}, or ask them to start Neo with \
             `--add-dir{folder}`."
        )
    })
}

fn about_network(session: &Session, line: &Line, command: &str) -> Option<String> {
    if session.layout.network {
        return None;
    }
    if line.says(OFFLINE) {
        return Some(offline(match session.level {
            Level::Full => "the network",
            Level::Reduced(_) => "the network, loopback included on this system",
        }));
    }
    if !line.says(REFUSED) {
        return None;
    }
    let mut words = line.lowercase.split([' ', ':', '/', ',', '(', ')', '"', '\'', '=']);
    if words.clone().filter_map(|word| word.parse().ok()).any(is_remote) {
        return Some(offline("the network"));
    }
    let mut listening = os::outside_ports();
    listening.retain(|port| i32::from(*port) != libc::ECONNREFUSED);
    let served = |word: &str| word.parse().ok().filter(|port| listening.contains(port));
    // Python's message names no address, so then the command's own will do.
    let mut addressed = command.split(':').skip(1).filter(|_| line.says(&["[errno "]));
    let leading_port = |rest: &str| served(rest.split(|c: char| !c.is_ascii_digit()).next()?);
    let port = words.find_map(served).or_else(|| addressed.find_map(leading_port))?;
    Some(offline(&format!("port {port}, whose server runs outside the sandbox")))
}

fn about_signal(line: &Line) -> Option<String> {
    (cfg!(target_os = "linux") && line.says(&["kill: "]) && line.says(&["not permitted"])).then(
        || {
            format!(
                "The sandbox only lets you signal processes started in it. For any other, {ASK}."
            )
        },
    )
}

fn about_keys(session: &Session, line: &Line) -> Option<String> {
    let holds_keys =
        |path: &PathBuf| (path.ends_with(".ssh") || path.ends_with(".gnupg")) && path.exists();
    (line.says(KEYLESS) && session.layout.hidden.iter().any(holds_keys)).then(|| {
        format!(
            "The sandbox hides the user's SSH and GPG keys. Leave signing and host checks as they \
             are, and {ASK}."
        )
    })
}

fn offline(what: &str) -> String {
    format!(
        "The sandbox blocked access to {what}. If the command needs it, {ASK}, or ask them to \
         start Neo with `--network`."
    )
}

fn is_remote(address: std::net::Ipv4Addr) -> bool {
    !address.is_loopback() && !address.is_unspecified()
}

fn is_socket(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    path.metadata().is_ok_and(|found| found.file_type().is_socket())
}
