//! A server as users describe it, and how to reach it once variables are filled in.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{ACCEPT, HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::Secrets;
use crate::variables::Variables;

const START_SECONDS: u32 = 30;
const CALL_SECONDS: u32 = 120;

/// One MCP server: a program to start, or an address.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, expecting = "a section with `command` or `url`")]
pub struct ServerSettings {
    /// The program that serves on standard input and output.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// Its arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    /// Variables to set for it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    /// The folder that it starts in, from the project's root. Unset: that root for a project's
    /// server, and a folder apart for your own.
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
    /// In place of `command`: the address of a streamable HTTP server.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// Headers to send to it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// How long it may take to start and list its tools. Unset: 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    start_seconds: Option<NonZeroU32>,
    /// How long one call may take. Unset: 120.
    #[serde(skip_serializing_if = "Option::is_none")]
    call_seconds: Option<NonZeroU32>,
    /// Leave this server out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) disabled: bool,
    /// Its text was made by a program, so `${` means nothing in it.
    #[serde(skip)]
    is_literal: bool,
}

pub(crate) enum Address {
    Program(Program),
    Web { url: Url, headers: HashMap<HeaderName, HeaderValue> },
}

pub(crate) struct Program {
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) cwd: String,
}

impl ServerSettings {
    /// A program that serves on standard input and output. Every text is taken as it is.
    pub fn stdio(command: String, args: Vec<String>, env: BTreeMap<String, String>) -> Self {
        Self { command: Some(command), args, env, is_literal: true, ..Self::default() }
    }

    /// A streamable HTTP server. Every text is taken as it is.
    pub fn http(url: String, headers: BTreeMap<String, String>) -> Self {
        Self { url: Some(url), headers, is_literal: true, ..Self::default() }
    }

    /// Has a program start in `cwd`, a path from the project's root.
    pub fn with_cwd(self, cwd: Option<String>) -> Self {
        Self { cwd, ..self }
    }

    /// The command line or the address, as written.
    pub(crate) fn target(&self) -> String {
        let words = self.command.iter().chain(&self.args).chain(&self.url);
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn start_limit(&self) -> Duration {
        seconds(self.start_seconds, START_SECONDS)
    }

    pub(crate) fn call_limit(&self) -> Duration {
        seconds(self.call_seconds, CALL_SECONDS)
    }

    fn fill(&self, text: &str, variables: &mut Variables<'_>) -> Result<String, String> {
        if self.is_literal { Ok(text.into()) } else { variables.expand(text) }
    }

    /// What must not be shown of these settings, or of the `variables` used so far.
    pub(crate) fn secrets(&self, mut variables: Variables<'_>) -> Secrets {
        let named = self.env.iter().chain(&self.headers).map(|(name, text)| (name.as_str(), text));
        // An argument goes by the flag before it.
        let before = self.args.iter().map(|arg| if arg.starts_with('-') { arg } else { "" });
        let args = [""].into_iter().chain(before).zip(&self.args);
        let whole = self.command.iter().chain(&self.url).map(|text| ("", text));
        let texts: Vec<_> = (named.chain(args).chain(whole))
            .map(|(name, text)| (name, self.fill(text, &mut variables).unwrap_or(text.clone())))
            .collect();
        Secrets::new(&texts, &variables.used)
    }

    pub(crate) fn address(&self, variables: &mut Variables<'_>) -> Result<Address, String> {
        let mut fill = |text: &String| self.fill(text, variables);
        match (&self.command, &self.url) {
            (Some(_), Some(_)) => Err("it has both `command` and `url`; keep one".into()),
            (Some(command), None) if !command.trim().is_empty() => {
                let env = self.env.iter().map(|(name, value)| Ok((name.clone(), fill(value)?)));
                Ok(Address::Program(Program {
                    env: env.collect::<Result<_, String>>()?,
                    command: fill(command)?.trim().into(),
                    args: self.args.iter().map(&mut fill).collect::<Result<_, _>>()?,
                    cwd: self.cwd.as_ref().map(fill).transpose()?.unwrap_or_default(),
                }))
            }
            (None, Some(url)) => {
                let parsed = Url::parse(&fill(url)?).ok();
                let url = parsed
                    .filter(|url| matches!(url.scheme(), "http" | "https"))
                    .ok_or("its `url` is not an address that starts with https:// or http://")?;
                let headers = self.headers.iter().map(|(name, value)| header(name, &fill(value)?));
                let mut headers: HashMap<_, _> = headers.collect::<Result<_, _>>()?;
                // Some servers' set-up notes list it. The SDK sends its own, and refuses another.
                headers.remove(&ACCEPT);
                Ok(Address::Web { url, headers })
            }
            _ => Err("it needs a `command` or a `url`".into()),
        }
    }
}

fn seconds(chosen: Option<NonZeroU32>, default: u32) -> Duration {
    Duration::from_secs(chosen.map_or(default, NonZeroU32::get).into())
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    match (HeaderName::try_from(name.trim()), HeaderValue::try_from(value.trim())) {
        (Ok(name), Ok(mut value)) => {
            value.set_sensitive(true);
            Ok((name, value))
        }
        _ => Err(format!("its header `{name}` has a character that HTTP does not allow")),
    }
}
