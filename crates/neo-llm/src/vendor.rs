//! A place that serves models, and how users describe one.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use indexmap::IndexMap;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{ModelInfo, Price};

const IDLE_SECONDS: u64 = 300;
/// A computer with no graphics card can take this long to read a prompt.
const LOCAL_IDLE_SECONDS: u64 = 1800;
const RETRIES: u32 = 4;

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Responses.
    Responses,
    /// Chat Completions.
    Chat,
    /// Google Gemini.
    Gemini,
}

/// A vendor's departures from its wire format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// There are none.
    #[default]
    Standard,
    /// Responses, as the backend of a ChatGPT subscription speaks it.
    Codex,
    /// Chat Completions with reasoning details, cache markers and reported costs.
    OpenRouter,
    /// Chat Completions in which every reply is sent back with its reasoning.
    DeepSeek,
}

/// What a vendor wants as proof of who is asking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Auth {
    /// An API key.
    Key,
    /// Nothing, though a key is sent if there is one.
    Optional,
    /// The tokens of a login.
    Subscription,
}

/// A vendor as it is written in the model table or in config. What is left out stays as it was.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "each is described on `Vendor`")]
pub struct VendorConfig {
    pub title: Option<String>,
    pub api: Option<Api>,
    pub dialect: Option<Dialect>,
    pub base_url: Option<String>,
    pub base_url_env: Option<String>,
    #[serde(deserialize_with = "one_or_more")]
    #[schemars(with = "Option<Names>")]
    pub api_key_env: Option<Vec<String>>,
    pub auth: Option<Auth>,
    #[schemars(with = "BTreeMap<String, String>")]
    pub headers: IndexMap<String, String>,
    pub local: Option<bool>,
    pub web_search: Option<bool>,
    pub window_setting: Option<String>,
    pub idle_timeout_seconds: Option<u64>,
    pub retries: Option<u32>,
    pub default_model: Option<String>,
    pub fast_model: Option<String>,
    pub mid_model: Option<String>,
    pub strong_model: Option<String>,
    pub model_defaults: ModelInfo,
    #[schemars(with = "BTreeMap<String, ModelInfo>")]
    pub models: IndexMap<String, ModelInfo>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected the name of a variable, or a list of names")]
enum Names {
    One(String),
    More(Vec<String>),
}

fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Option::deserialize(from)?.map(|names| match names {
        Names::One(name) => vec![name],
        Names::More(names) => names,
    }))
}

impl VendorConfig {
    /// This description laid over `base`.
    pub(crate) fn over(self, mut base: Self) -> Self {
        base.headers.extend(self.headers);
        for (id, model) in self.models {
            let row = base.models.entry(id).or_default();
            *row = model.or(row);
        }
        Self {
            title: self.title.or(base.title),
            api: self.api.or(base.api),
            dialect: self.dialect.or(base.dialect),
            base_url: self.base_url.or(base.base_url),
            base_url_env: self.base_url_env.or(base.base_url_env),
            api_key_env: self.api_key_env.or(base.api_key_env),
            auth: self.auth.or(base.auth),
            headers: base.headers,
            local: self.local.or(base.local),
            web_search: self.web_search.or(base.web_search),
            window_setting: self.window_setting.or(base.window_setting),
            idle_timeout_seconds: self.idle_timeout_seconds.or(base.idle_timeout_seconds),
            retries: self.retries.or(base.retries),
            default_model: self.default_model.or(base.default_model),
            fast_model: self.fast_model.or(base.fast_model),
            mid_model: self.mid_model.or(base.mid_model),
            strong_model: self.strong_model.or(base.strong_model),
            model_defaults: self.model_defaults.or(&base.model_defaults),
            models: base.models,
        }
    }
}

/// A place that serves models.
#[derive(Debug, Clone, PartialEq)]
pub struct Vendor {
    /// Its name in config and on the command line, such as `anthropic`.
    pub name: String,
    /// Its name for people, such as `Anthropic`.
    pub title: String,
    /// The wire format that it speaks.
    pub api: Api,
    /// How it departs from that format.
    pub dialect: Dialect,
    /// Where it is.
    pub base_url: Url,
    /// The variable that moves `base_url`.
    pub base_url_env: Option<String>,
    /// The variables that may hold its key, the preferred one first.
    pub api_key_env: Vec<String>,
    /// What it wants as proof of who is asking.
    pub auth: Auth,
    /// Headers to add to each request.
    pub headers: HeaderMap,
    /// Whether it runs models on the user's own hardware, at no cost.
    pub local: bool,
    /// Whether it can search the web for a model.
    pub web_search: bool,
    /// The name of the server's setting for its context window.
    pub window_setting: Option<String>,
    /// How long it may be silent before an attempt is given up; `None` is for ever.
    pub idle_timeout: Option<Duration>,
    /// How often a failed request is repeated.
    pub retries: u32,
    /// The model to use when none is named.
    pub default_model: Option<String>,
    /// The model that stands for the class `fast`.
    pub fast_model: Option<String>,
    /// The model that stands for the class `mid`.
    pub mid_model: Option<String>,
    /// The model that stands for the class `strong`.
    pub strong_model: Option<String>,
    /// What holds for any of its models, listed or not, unless the model's row says otherwise.
    pub model_defaults: ModelInfo,
    /// The rows of the model table.
    pub models: Vec<ModelInfo>,
}

impl Vendor {
    /// Completes a description, or says what is wrong with it.
    pub(crate) fn new(name: &str, config: VendorConfig) -> Result<Self, String> {
        let api = config.api.ok_or("set `api` to anthropic, responses, chat or gemini")?;
        let base_url = config.base_url.ok_or("set `base_url` to the server's address")?;
        let base_url = parse_base_url(&base_url).map_err(|fault| format!("`base_url` {fault}"))?;
        let api_key_env = config.api_key_env.unwrap_or_default();
        if !api_key_env.iter().all(|name| is_variable_name(name)) {
            return Err("`api_key_env` takes the name of a variable, not the key itself".into());
        }
        let usual_auth = if api_key_env.is_empty() { Auth::Optional } else { Auth::Key };
        let auth = config.auth.unwrap_or(usual_auth);
        let local = config.local.unwrap_or(is_loopback(&base_url) && auth == Auth::Optional);
        let idle_seconds = if local { LOCAL_IDLE_SECONDS } else { IDLE_SECONDS };
        let idle_seconds = config.idle_timeout_seconds.unwrap_or(idle_seconds);
        let mut model_defaults = config.model_defaults;
        model_defaults.price = model_defaults.price.or(local.then(Price::default));
        let models = config.models.into_iter().map(|(id, row)| ModelInfo { id, ..row });
        Ok(Self {
            name: name.into(),
            title: config.title.unwrap_or_else(|| name.into()),
            api,
            dialect: config.dialect.unwrap_or_default(),
            base_url,
            base_url_env: config.base_url_env,
            auth,
            api_key_env,
            headers: config.headers.iter().map(parse_header).collect::<Result<_, _>>()?,
            local,
            web_search: config.web_search.unwrap_or_default(),
            window_setting: config.window_setting,
            idle_timeout: (idle_seconds > 0).then(|| Duration::from_secs(idle_seconds)),
            retries: config.retries.unwrap_or(RETRIES),
            default_model: config.default_model,
            fast_model: config.fast_model,
            mid_model: config.mid_model,
            strong_model: config.strong_model,
            models: models.map(|row| row.or(&model_defaults)).collect(),
            model_defaults,
        })
    }

    /// What the table knows of a model. Any id is accepted.
    pub fn model(&self, id: &str) -> ModelInfo {
        ModelInfo { id: id.into(), ..self.row(id).unwrap_or(&self.model_defaults).clone() }
    }

    /// The row for `id`, or for the model of which it is a dated snapshot.
    pub(crate) fn row(&self, id: &str) -> Option<&ModelInfo> {
        let is_date = |text: &str| {
            text.len() >= "-20270102".len() && text.bytes().all(|b| matches!(b, b'-' | b'0'..=b'9'))
        };
        let is_snapshot = |row: &&ModelInfo| {
            id.strip_prefix(&row.id).is_some_and(|rest| rest.starts_with("-20") && is_date(rest))
        };
        self.models.iter().find(|row| row.id == id).or_else(|| self.models.iter().find(is_snapshot))
    }

    /// The scheme, host and port, without the parts of a URL that can hold a secret.
    pub fn address(&self) -> String {
        self.base_url.origin().ascii_serialization()
    }

    /// The URL of `path`. A version that both the base and `path` name appears once.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        let base = self.base_url.path().trim_end_matches('/');
        let version = path.split('/').next().filter(|first| first.starts_with("v1"));
        let base = version.and_then(|v| base.strip_suffix(v)?.strip_suffix('/')).unwrap_or(base);
        url.set_path(&format!("{base}/{path}"));
        url
    }
}

pub(crate) fn parse_base_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("must be a URL that starts with http:// or https://")
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn parse_header((name, value): (&String, &String)) -> Result<(HeaderName, HeaderValue), String> {
    let header = name.parse().ok().zip(HeaderValue::from_str(value).ok());
    let (name, mut value) = header.ok_or_else(|| format!("{name:?} is not a valid header"))?;
    value.set_sensitive(true);
    Ok((name, value))
}
