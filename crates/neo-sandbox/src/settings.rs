//! The lists in `sandbox.yaml`, as they apply on this machine.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use globset::{Glob, GlobSet};
use neo_workspace::{Defaults, parse_yaml, read_text, read_yaml};
use serde::Deserialize;

use crate::{Environment, Policy, failed_to};

const FILE: &str = "sandbox.yaml";
const CACHES: &str = if cfg!(target_os = "macos") { "~/Library/Caches" } else { "$XDG_CACHE_HOME" };
/// Ends a chain of variables that refer to each other.
const MAX_STEPS: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Lists {
    folders: BTreeMap<String, String>,
    caches: BTreeMap<PathBuf, Vec<String>>,
    credentials: Vec<String>,
    credentials_if: BTreeMap<String, Vec<String>>,
    secret_variables: Vec<String>,
    sockets: Vec<String>,
}

pub(crate) struct Settings<'a> {
    /// The built-in lists, then the user's.
    lists: Vec<Lists>,
    policy: &'a Policy,
    environment: &'a Environment,
}

impl<'a> Settings<'a> {
    pub fn load(policy: &'a Policy, environment: &'a Environment) -> io::Result<Self> {
        let built_in = parse_yaml(Defaults::built_in(FILE).unwrap_or_default());
        let mut lists = vec![built_in.map_err(io::Error::other)?];
        if let Some(folder) = &policy.neo_home {
            lists.push(read_yaml(&folder.join(FILE)).map_err(io::Error::other)?);
        }
        Ok(Self { lists, policy, environment })
    }

    /// The caches that exist, after creating those that an installed program would create.
    pub fn caches(&self) -> Vec<PathBuf> {
        let mut caches = Vec::new();
        for (program, entries) in self.lists.iter().flat_map(|lists| &lists.caches) {
            let installed = self.environment.find_program(program).is_some();
            for entry in entries {
                let Some(path) = self.places(entry).into_iter().next() else { continue };
                let wanted = installed && entry.ends_with('/');
                if path.exists() || (wanted && fs::create_dir_all(&path).is_ok()) {
                    caches.push(path);
                }
            }
        }
        caches
    }

    pub fn credentials(&self) -> Vec<PathBuf> {
        let mut paths = self.all_places(|lists| &lists.credentials);
        for (entry, words) in self.lists.iter().flat_map(|lists| &lists.credentials_if) {
            paths.extend(self.places(entry).into_iter().filter(|file| match read_text(file) {
                Ok(text) => text.is_some_and(|text| words.iter().any(|word| text.contains(word))),
                Err(_) => true,
            }));
        }
        paths
    }

    pub fn sockets(&self) -> Vec<PathBuf> {
        self.all_places(|lists| &lists.sockets)
    }

    pub fn environment_without_secrets(&self) -> io::Result<Environment> {
        let secret = name_patterns(self.lists.iter().flat_map(|lists| &lists.secret_variables))?;
        let passed = name_patterns(&self.policy.env)?;
        let mut environment = self.environment.clone();
        environment.0.retain(|name, value| {
            let name = name.to_ascii_uppercase();
            let leads_out = self.policy.network && name.as_encoded_bytes().ends_with(b"_PROXY");
            if leads_out || passed.is_match(&name) {
                return true;
            }
            // The address stays, or an installer would turn to the public index in silence.
            if let Some(text) = value.to_str() {
                *value = without_logins(text).into();
            }
            !secret.is_match(&name)
        });
        Ok(environment)
    }

    fn all_places(&self, list: impl Fn(&Lists) -> &Vec<String>) -> Vec<PathBuf> {
        self.lists.iter().flat_map(list).flat_map(|entry| self.places(entry)).collect()
    }

    /// Where an entry points with the user's variables, and then where it would without them.
    fn places(&self, entry: &str) -> Vec<PathBuf> {
        let mut places = Vec::new();
        let mut path = PathBuf::from(entry);
        for _ in 0..MAX_STEPS {
            let mut parts = path.iter();
            let first = parts.next().and_then(OsStr::to_str).unwrap_or_default();
            let under = |base: &Path| base.iter().chain(parts.clone()).collect::<PathBuf>();
            let Some(name) = first.strip_prefix('$') else {
                let home = self.policy.home.as_deref().filter(|_| first == "~");
                places.push(home.map_or_else(|| path.clone(), under));
                break;
            };
            let fallback = match name {
                "CACHES" => Some(CACHES),
                _ => {
                    places.extend(self.environment.get(name).map(|base| under(base.as_ref())));
                    self.lists.iter().rev().find_map(|lists| lists.folders.get(name)).map(|s| &**s)
                }
            };
            let Some(fallback) = fallback else { break };
            path = under(fallback.as_ref());
        }
        places.retain(|place| place.is_absolute());
        places
    }
}

fn name_patterns<'a>(patterns: impl IntoIterator<Item = &'a String>) -> io::Result<GlobSet> {
    let globs = patterns.into_iter().map(|pattern| Glob::new(&pattern.to_ascii_uppercase()));
    let globs = globs.collect::<Result<Vec<_>, _>>();
    globs.and_then(GlobSet::new).map_err(failed_to("use a pattern for variable names"))
}

/// `text` without the `user:password@` of its URLs, or the `token@` of those for the web.
fn without_logins(text: &str) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive("://") {
        let authority = piece.split(['/', '?', '#', ' ', '"', '\'']).next().unwrap_or_default();
        let is_web = kept.ends_with("http://") || kept.ends_with("https://");
        let login = authority.rfind('@').filter(|_| !kept.is_empty());
        let login = login.filter(|&end| is_web || authority[..end].contains(':'));
        kept += &piece[login.map_or(0, |end| end + 1)..];
    }
    kept
}
