//! The profile for macOS's `sandbox-exec`. Of the rules that name an operation, the last one wins.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;

use neo_workspace::resolve;

use crate::layout::Layout;
use crate::rules::Rule;

const BASE: &str = include_str!("seatbelt.sb");
const NETWORK: &str = r#"(allow network* system-socket)
(allow mach-lookup
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))
"#;

/// Paths travel as parameters, so none can be taken for the profile's own syntax.
pub(crate) struct Profile {
    text: String,
    parameters: Vec<OsString>,
}

impl Profile {
    pub fn new(layout: &Layout) -> Self {
        let mut profile = Self { text: BASE.into(), parameters: Vec::new() };
        if layout.network {
            profile.text += NETWORK;
        }

        // Outer folders first, so that the rule for the innermost decides.
        let mut folders = Vec::new();
        for path in &layout.writable {
            folders.push((path, "allow file-read-data file-write* network-bind network-outbound"));
        }
        folders.extend(layout.readable.iter().map(|path| (path, "allow file-read-data")));
        folders.extend(layout.hidden.iter().map(|path| (path, "deny file-read-data file-write*")));
        folders.sort();
        for (path, verdict) in folders {
            profile.add(verdict, "subpath", path);
        }

        for rule in &layout.rules.list {
            profile.add("deny file-read-data file-write*", "regex", regex(rule));
        }
        let mut protected = layout.protected();
        protected.extend(layout.protected().iter().filter_map(|path| resolve(path).ok()));
        protected.sort();
        protected.dedup();
        for path in &protected {
            profile.add("deny file-write*", "subpath", path);
        }
        let bases = layout.rules.list.iter().map(|rule| &rule.base);
        let fixed = protected.iter().chain(&layout.hidden).chain(bases);
        let mut anchors: Vec<_> = fixed.flat_map(|path| layout.anchors(path).skip(1)).collect();
        anchors.extend(layout.writable.iter().map(|path| path.as_path()));
        anchors.sort();
        anchors.dedup();
        for path in anchors {
            profile.add("deny file-write-unlink", "literal", path);
        }
        profile
    }

    pub fn into_arguments(self) -> Vec<OsString> {
        let parameters = self.parameters.into_iter().flat_map(|value| ["-D".into(), value]);
        ["-p".into(), self.text.into()].into_iter().chain(parameters).collect()
    }

    fn add(&mut self, verdict: &str, filter: &str, value: impl AsRef<OsStr>) {
        let name = format!("P{}", self.parameters.len());
        let _ = writeln!(self.text, "({verdict} ({filter} (param \"{name}\")))");
        let mut parameter = OsString::from(name + "=");
        parameter.push(value);
        self.parameters.push(parameter);
    }
}

/// A rule as a POSIX extended regular expression.
fn regex(rule: &Rule) -> String {
    fn literal(regex: &mut String, character: char) {
        if r"\^$.|?*+()[]{}".contains(character) {
            regex.push('\\');
        }
        regex.push(character);
    }

    let mut regex = String::from("^");
    rule.base.to_string_lossy().trim_end_matches('/').chars().for_each(|c| literal(&mut regex, c));
    for part in rule.wild.split('/').filter(|part| !part.is_empty()) {
        if part == "**" {
            regex += "(/.*)?";
            continue;
        }
        regex.push('/');
        let (mut characters, mut choices) = (part.chars().peekable(), 0);
        while let Some(character) = characters.next() {
            match character {
                '*' => regex += "[^/]*",
                '?' => regex += "[^/]",
                '[' => {
                    let negated = characters.next_if(|c| matches!(c, '!' | '^')).is_some();
                    regex += if negated { "[^" } else { "[" };
                    regex.extend(characters.next());
                    regex.extend(characters.by_ref().take_while(|c| *c != ']').chain([']']));
                }
                '{' => {
                    choices += 1;
                    regex.push('(');
                }
                ',' if choices > 0 => regex.push('|'),
                '}' if choices > 0 => {
                    choices -= 1;
                    regex.push(')');
                }
                '\\' => characters.next().into_iter().for_each(|c| literal(&mut regex, c)),
                _ => literal(&mut regex, character),
            }
        }
    }
    regex + "(/.*)?$"
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use neo_testkit::Project;

    use super::*;
    use crate::rules::Rules;
    use crate::settings::Settings;
    use crate::{Environment, Policy};

    /// The generated rules, with their parameters filled in.
    fn rules(project: &Project, network: bool) -> Vec<String> {
        let policy = Policy {
            root: project.root.clone(),
            cwd: project.root.clone(),
            home: Some(project.home.clone()),
            neo_home: Some(project.home.join(".neo")),
            readable: vec![project.home.join(".neo/output")],
            unreadable: vec![".env*".into()],
            network,
            ..Policy::default()
        };
        let environment = Environment::new([("PATH".into(), "/none".into())], [""; 0]);
        let settings = Settings::load(&policy, &environment).unwrap();
        let layout = Layout::new(&policy, &settings, &project.root).unwrap();
        let arguments = Profile::new(&layout).into_arguments();
        let mut text = arguments[1].to_str().unwrap().to_owned();
        assert_eq!(text.matches('(').count(), text.matches(')').count());
        assert!(!text.contains(project.root.to_str().unwrap()));
        for parameter in arguments[3..].iter().step_by(2) {
            let (name, value) = parameter.to_str().unwrap().split_once('=').unwrap();
            let value = value.replace(project.root.to_str().unwrap(), "ROOT");
            let value = value.replace(project.home.to_str().unwrap(), "HOME");
            text = text.replace(&format!("(param \"{name}\")"), &value);
        }
        text[BASE.len()..].lines().map(String::from).collect()
    }

    #[test]
    fn exceptions_follow_the_rules_that_they_narrow() {
        let rules = rules(&Project::repository(), false);
        let at = |rule: &str| rules.iter().position(|line| line.contains(rule)).expect(rule);
        let workspace = at("file-write* network-bind network-outbound (subpath ROOT))");
        assert!(workspace < at("(deny file-write* (subpath ROOT/.git/config))"));
        assert!(workspace < at("(deny file-write* (subpath ROOT/.git/commondir))"));
        assert!(workspace < at("(deny file-write* (subpath ROOT/neo.yaml))"));
        assert!(workspace < at("(deny file-write-unlink (literal ROOT/.git))"));
        assert!(workspace < at(r"(/.*)?/\.env[^/]*(/.*)?$"));
        assert!(
            at("(deny file-read-data file-write* (subpath HOME/.neo))")
                < at("(allow file-read-data (subpath HOME/.neo/output))")
        );
        at("(deny file-read-data file-write* (subpath HOME/.ssh))");
    }

    #[test]
    fn the_network_is_open_only_on_request() {
        let is_open = |network| rules(&Project::plain(), network).concat().contains("network*");
        assert_eq!([is_open(false), is_open(true)], [false, true]);
    }

    #[test]
    fn expressions_match_what_their_globs_match() {
        let patterns = [".env*", "*.{pem,key}", "a/**/k?y", "id_[!x]sa", "a/b", "a/*/", r"\[x\]"];
        let names = [".env", "a/.env.x", "xenv", "b.pem", "a/b.key/c", "a/key", "a/b/c/kay", "[x]"];
        let names = names.into_iter().chain(["id_rsa", "id_xsa", "a/b", "a/bc", "a", "bpem"]);
        let root = Path::new("/no such (root)+");
        for pattern in patterns {
            let rules = Rules::new(Rule::expand(pattern, &[root.into()], None)).unwrap();
            let expression = ::regex::Regex::new(&regex(&rules.list[0])).unwrap();
            let matched = names.clone().map(|name| root.join(name)).filter(|path| {
                let matches = expression.is_match(path.to_str().unwrap());
                assert_eq!(matches, rules.cover(path), "{pattern} on {}", path.display());
                matches
            });
            assert!(matched.count() > 0, "{pattern}");
        }
    }
}
