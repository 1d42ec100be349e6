//! Rules as users write them.

use std::fmt;
use std::str::FromStr;

use crate::paths::PathPattern;
use crate::shell::CommandPattern;

/// An entry of `permissions.allow` or `permissions.deny`: a tool's name, or a kind of effect with
/// a pattern, such as `bash(cargo test)`, `read_file(.env*)` or `web_fetch(example.com)`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule(pub(crate) Target);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Target {
    Tool(String),
    Run(CommandPattern),
    Read(PathPattern),
    Write(PathPattern),
    Host(String),
    /// A server, or `server/tool`.
    Mcp(String),
}

/// Why some text is not a [`Rule`].
#[derive(Debug, thiserror::Error)]
#[error("bad rule `{rule}`: {problem}")]
pub struct RuleError {
    rule: String,
    problem: String,
}

impl Rule {
    /// The tool that the rule names, if it is a bare name.
    pub fn tool(&self) -> Option<&str> {
        if let Target::Tool(name) = &self.0 { Some(name) } else { None }
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        target(text.trim()).map(Self).map_err(|problem| RuleError { rule: text.into(), problem })
    }
}

fn target(text: &str) -> Result<Target, String> {
    let Some((head, rest)) = text.split_once('(') else {
        return match text {
            "" => Err("it is blank".into()),
            name if is_name(name) => Ok(Target::Tool(name.into())),
            _ => Err(format!("write a command as bash({text}) and a file as read_file({text})")),
        };
    };
    let pattern = rest.strip_suffix(')').ok_or("it must end with `)`")?.trim();
    let head = head.trim().to_ascii_lowercase();
    match (head.as_str(), pattern) {
        ("bash" | "web_fetch" | "mcp", "*") => Ok(Target::Tool(head)),
        _ if pattern.contains("), ") && head != "bash" => {
            Err("give each rule its own entry".into())
        }
        (_, "") => Err(format!("put a pattern in the brackets, or write {head} alone")),
        ("bash", _) => pattern.parse().map(Target::Run).map_err(String::from),
        ("read_file", _) => path(pattern).map(Target::Read),
        ("write_file" | "edit_file", _) => path(pattern).map(Target::Write),
        ("web_fetch", _) => host(pattern).map(Target::Host),
        ("mcp", _) => mcp(pattern).map(Target::Mcp),
        _ => Err("only bash, read_file, write_file, edit_file, web_fetch and mcp take a pattern; \
            read_file covers searches too"
            .into()),
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn path(pattern: &str) -> Result<PathPattern, String> {
    let unquoted = |quote| pattern.strip_prefix(quote)?.strip_suffix(quote);
    let pattern = unquoted('"').or_else(|| unquoted('\'')).unwrap_or(pattern);
    if pattern.starts_with('$') {
        return Err("variables are not expanded; write ~/ for the home folder".into());
    }
    match pattern.parse::<PathPattern>() {
        Ok(path) if path.is_exception() => Err("a rule has no `!`; narrow the pattern".into()),
        parsed => parsed.map_err(|error| error.kind().to_string()),
    }
}

fn host(pattern: &str) -> Result<String, String> {
    let host = plain_host(pattern);
    let is_domain = host.strip_prefix("*.").unwrap_or(&host).split('.').all(is_name);
    if is_domain || host.parse::<std::net::Ipv6Addr>().is_ok() {
        return Ok(host);
    }
    Err("give an ASCII host with no scheme, port or path, such as example.com".into())
}

/// A host in the one form in which hosts are compared.
pub(crate) fn plain_host(host: &str) -> String {
    host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

fn mcp(pattern: &str) -> Result<String, String> {
    match pattern.strip_suffix("/*").unwrap_or(pattern) {
        name if name.contains(['*', ':']) => Err("write mcp(server) or mcp(server/tool)".into()),
        name => Ok(name.into()),
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Target::Tool(name) => formatter.write_str(name),
            Target::Run(command) => write!(formatter, "bash({command})"),
            Target::Read(path) => write!(formatter, "read_file({path})"),
            Target::Write(path) => write!(formatter, "write_file({path})"),
            Target::Host(host) => write!(formatter, "web_fetch({host})"),
            Target::Mcp(name) => write!(formatter, "mcp({name})"),
        }
    }
}

crate::serde_as_text!(Rule, "a rule such as bash(cargo test)");

/// An entry of `tool_approvals`: a tool's name, the first words of a command, or a [`Rule`].
/// Whatever it matches asks, in every mode.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Approval {
    text: String,
    /// Everything that the text could mean.
    pub(crate) rules: Vec<Rule>,
}

impl FromStr for Approval {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let text = text.trim();
        let as_command = text.parse().map(|command| Rule(Target::Run(command)));
        let rules = match (text.parse::<Rule>(), as_command) {
            (Err(error), Err(_)) if text.is_empty() || text.contains('(') => return Err(error),
            (Err(_), Err(why)) => return Err(RuleError { rule: text.into(), problem: why.into() }),
            (as_rule, as_command) => as_rule.into_iter().chain(as_command).collect(),
        };
        Ok(Self { text: text.into(), rules })
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

crate::serde_as_text!(Approval, "a tool's name or the first words of a command");
