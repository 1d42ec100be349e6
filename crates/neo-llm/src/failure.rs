//! What went wrong with an attempt, whether to repeat it, and how to tell the user.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use neo_core::{Credential, ProviderError, ProviderErrorKind, Repair, root_cause, text};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use secrecy::ExposeSecret;
use serde_json::Value;

use crate::vendor::is_loopback;
use crate::{Auth, Vendor};

const MAX_DETAIL_CHARS: usize = 600;
const MAX_RESPONSE_BYTES: usize = 32 * 1024;
/// A server that asks for a longer wait, which the usual retries could not outlast, has a limit
/// that the user should hear of instead.
const MAX_WAIT: Duration = Duration::from_secs(120);

// Codes and wordings by which vendors say the same thing, in lower case.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "prompt is too long",
    "prompt too long",
    "exceeds the context window",
    "exceed context limit",
    "maximum context length",
    "exceeds the available context size",
    "context size has been exceeded",
    "greater than the context length",
    "loaded with context length",
    "exceeds the maximum number of tokens",
];
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "payment_required",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit",
    "usage_limit",
    "usage_not_included",
    "perday",
];
const BAD_CREDENTIAL: &[&str] =
    &["authentication_error", "invalid_api_key", "api_key_invalid", "api key not valid"];
const BAD_REASONING: &[&str] = &[
    "bound to a different conversation",
    "invalid `signature`",
    "cannot be modified",
    "final block",
    // Half of a hosted search, such as one that was paused and then interrupted.
    "srvtoolu_",
    "server_tool_use",
    "web_search_tool_result",
    "encrypted_index",
    "encrypted_content",
    "without its required",
    "thought signature",
    "thought_signature",
];
const BAD_IMAGE: &[&str] = &["image"];
const NO_THINKING: &[&str] = &["thinking", "reasoning", "effort"];
const PASSING: &[&str] = &[
    "overloaded",
    "api_error",
    "server_error",
    "rate_limit",
    "slow_down",
    "unavailable",
    "timeout",
    "resource_exhausted",
];
const FINAL: &[&str] = &["invalid", "policy", "permission", "not_found"];

/// Why an attempt failed, as far as that decides what happens next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// It may well work next time.
    Passing,
    Overflow,
    History(Repair),
    /// The server refused the credential.
    Rejected,
    /// There was no credential to send.
    NoCredential,
    Quota,
    NotFound,
    NoThinking,
    /// Nothing answers at the address.
    Unreachable,
    Other,
}

/// A failed attempt.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) status: Option<u16>,
    /// The server's own words, or ours where it had none.
    detail: String,
    /// How long the server asked us to wait.
    pub(crate) wait: Option<Duration>,
    /// All that it sent.
    response: Option<String>,
}

impl Failure {
    pub(crate) fn new(cause: Cause, detail: impl ToString) -> Self {
        Self { cause, status: None, detail: detail.to_string(), wait: None, response: None }
    }

    /// A reply that ended without the event that completes it.
    pub(crate) fn unfinished() -> Self {
        Self::new(Cause::Passing, "the reply ended before it was complete")
    }

    /// A reply that stopped for a reason that leaves it incomplete.
    pub(crate) fn stopped(cause: Cause, reason: &str) -> Self {
        Self::new(cause, format!("the reply stopped early ({reason})"))
    }

    /// A failure below HTTP.
    pub(crate) fn transport(error: reqwest::Error) -> Self {
        let nearby = error.url().is_some_and(is_loopback);
        let error = error.without_url();
        let root = root_cause(&error);
        match error.is_connect() {
            true if root.contains("certificate") => {
                // rustls puts this before the words of our own verifier.
                Self::new(Cause::Other, root.trim_start_matches("unexpected error: "))
            }
            true if nearby => Self::new(Cause::Unreachable, root),
            true => Self::new(Cause::Passing, format!("cannot connect: {root}")),
            false => Self::new(Cause::Passing, format!("the connection broke: {root}")),
        }
    }

    /// An HTTP response that is not a success.
    pub(crate) fn response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let text = String::from_utf8_lossy(body);
        let body = serde_json::from_str(&text).unwrap_or_else(|_| {
            let is_page = text.trim().is_empty() || text.trim_start().starts_with('<');
            Value::from(if is_page { status.canonical_reason().unwrap_or("") } else { &text })
        });
        let mut failure = Self::reported(Some(status.as_u16()), &body);
        failure.response = Some(text.into());
        failure.wait = requested_wait(header).or(failure.wait);
        match (header("x-should-retry"), failure.cause) {
            (Some("true"), Cause::Other) => failure.cause = Cause::Passing,
            (Some("false"), Cause::Passing) => failure.cause = Cause::Other,
            _ => {}
        }
        failure
    }

    /// The failure that a stream's event reports, if it does.
    pub(crate) fn in_event(event: &Value) -> Option<Self> {
        let failed = !event["error"].is_null() || event["type"] == "error";
        failed.then(|| Self::reported(None, event))
    }

    /// An error as any of the vendors writes it, with the status of its response if it had its own.
    pub(crate) fn reported(status: Option<u16>, body: &Value) -> Self {
        let response = Some(body.to_string());
        let body = body.get(0).unwrap_or(body);
        let error = [&body["error"], &body["detail"]].into_iter().find(|error| !error.is_null());
        let error = error.unwrap_or(body);
        let words = error.as_str().or(error["message"].as_str());
        let mut detail = words.map_or_else(|| error.to_string(), Into::into);
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            detail = format!("{detail}: {upstream}");
        }
        let codes = ["type", "code", "status", "details"].map(|key| error[key].to_string());
        let evidence = format!("{} {} {detail}", codes.join(" "), error["metadata"]["error_type"]);
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = status.or(code.filter(|code| (400..600).contains(code)));
        let wait = match error["resets_at"].as_i64() {
            Some(second) => Timestamp::from_second(second).ok().map(time_until),
            None => requested_wait(|name| error["headers"][name].as_str()),
        };
        let evidence = evidence.to_lowercase();
        let wait = wait.or_else(|| wait_in_words(&evidence));
        Self { cause: classify(status, &evidence), status, detail, wait, response }
    }

    pub(crate) fn is_worth_retrying(&self) -> bool {
        self.cause == Cause::Passing && self.wait.is_none_or(|wait| wait <= MAX_WAIT)
    }

    /// Removes a secret that the server may have quoted.
    pub(crate) fn without(mut self, credential: &Credential) -> Self {
        let secret = credential.secret.expose_secret().trim();
        // A placeholder key such as `x` is no secret, and would match ordinary words.
        if secret.len() >= 6 {
            for text in self.response.iter_mut().chain([&mut self.detail]) {
                *text = text.replace(secret, neo_core::REDACTED);
            }
        }
        self
    }

    /// What went wrong, on one line.
    pub(crate) fn reason(&self) -> String {
        let line = text::one_line(&self.detail, MAX_DETAIL_CHARS);
        let line = text::inert(line.trim_end_matches('.'));
        self.status.map_or_else(|| line.to_string(), |status| format!("{line} ({status})"))
    }

    /// The cause and the next step, for a request that will not be tried again.
    pub(crate) fn into_error(self, vendor: &Vendor) -> ProviderError {
        let kind = match self.cause {
            Cause::Overflow => ProviderErrorKind::Overflow,
            Cause::History(repair) => ProviderErrorKind::History(repair),
            Cause::Rejected | Cause::NoCredential => ProviderErrorKind::Credential,
            _ => ProviderErrorKind::Other,
        };
        let advice = self.advice(vendor).map(|advice| format!(" {advice}.")).unwrap_or_default();
        let message = format!("{}: {}.{advice}", vendor.title, self.reason());
        let response = self.response.filter(|response| !response.trim().is_empty());
        let response = response.map(|it| text::clip_middle(&it, MAX_RESPONSE_BYTES).into());
        ProviderError { kind, message, response }
    }

    fn advice(&self, vendor: &Vendor) -> Option<String> {
        let Vendor { name, .. } = vendor;
        let address = vendor.address();
        let setting = match &vendor.base_url_env {
            Some(variable) => format!("{variable} or providers.{name}.base_url"),
            None => format!("providers.{name}.base_url"),
        };
        Some(match (self.cause, self.wait) {
            (Cause::Passing | Cause::Quota, Some(wait)) if wait > MAX_WAIT => {
                format!("Try again in {}, or use another provider", roughly(wait))
            }
            (Cause::Passing, _) if self.status.is_none() => {
                format!("Check that {address} can be reached, then try again")
            }
            (Cause::Passing, _) => "Try again later, or use another model".into(),
            (Cause::Quota, _) => "Check your plan and billing, or use another provider".into(),
            (Cause::Rejected, _) => match (vendor.auth, vendor.api_key_env.first()) {
                (Auth::Subscription, _) => "Run `neo login`".into(),
                (_, Some(variable)) => format!("Check {variable}, or run `neo login {name}`"),
                (_, None) => format!("Run `neo login {name}` to store a key"),
            },
            (Cause::Overflow, _) if vendor.local => raise_window(vendor),
            (Cause::Overflow, _) => "Send less at once, or use a model with a larger window".into(),
            (Cause::NotFound, _) => format!("Check the model with `neo models`, and {setting}"),
            (Cause::NoThinking, _) => {
                "If this model cannot think, give it `efforts: []` in ~/.neo/models.yaml".into()
            }
            (Cause::Unreachable, _) => format!("Start the server at {address}, or fix {setting}"),
            (Cause::History(_) | Cause::NoCredential | Cause::Other, _) => return None,
        })
    }
}

/// The next step when a server's window is too small.
pub(crate) fn raise_window(vendor: &Vendor) -> String {
    let setting = vendor.window_setting.as_deref().unwrap_or("the context length");
    format!("Raise {setting} on the server; 65536 or more suits coding")
}

/// Codes and words count for more than the status, which vendors use loosely.
fn classify(status: Option<u16>, evidence: &str) -> Cause {
    let says = |signs: &[&str]| signs.iter().any(|sign| evidence.contains(sign));
    let is_about_request = matches!(status, None | Some(400 | 404 | 413 | 422));
    match status {
        Some(401) => Cause::Rejected,
        Some(402) => Cause::Quota,
        _ if says(QUOTA) => Cause::Quota,
        _ if says(BAD_CREDENTIAL) => Cause::Rejected,
        Some(429) => Cause::Passing,
        _ if says(OVERFLOW) => Cause::Overflow,
        _ if says(BAD_REASONING) => Cause::History(Repair::Reasoning),
        None if says(PASSING) => Cause::Passing,
        _ if says(BAD_IMAGE) && (is_about_request || says(&["not support"])) => {
            Cause::History(Repair::Images)
        }
        Some(413) => Cause::Overflow,
        Some(300..400 | 404 | 405) => Cause::NotFound,
        Some(400) if says(NO_THINKING) && says(&["support"]) => Cause::NoThinking,
        Some(408 | 409 | 500..) => Cause::Passing,
        None if !says(FINAL) => Cause::Passing,
        _ => Cause::Other,
    }
}

fn requested_wait<'a>(header: impl Fn(&'static str) -> Option<&'a str>) -> Option<Duration> {
    let at_date = |text| DateTimeParser::new().parse_timestamp(text).ok().map(time_until);
    let after = || header("retry-after").and_then(|text| scaled(text, 1.0).or(at_date(text)));
    header("retry-after-ms").and_then(|text| scaled(text, 1e-3)).or_else(after)
}

/// Reads `try again in 1.5s`, `try again in 20ms` and `"retrydelay":"37s"`.
fn wait_in_words(evidence: &str) -> Option<Duration> {
    let leads = ["\"retrydelay\":\"", "try again in "];
    let (_, rest) = leads.iter().find_map(|lead| evidence.split_once(lead))?;
    let (number, unit) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let units = [("ms", 1e-3), ("milli", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let (_, seconds) = units.iter().find(|(name, _)| unit.trim_start().starts_with(name))?;
    scaled(number, *seconds)
}

fn scaled(number: &str, unit_seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * unit_seconds).ok()
}

fn time_until(moment: Timestamp) -> Duration {
    Timestamp::now().duration_until(moment).try_into().unwrap_or_default()
}

fn roughly(wait: Duration) -> String {
    match wait.as_secs().div_ceil(60) {
        minutes @ ..120 => format!("{minutes} minutes"),
        minutes @ ..2880 => format!("{} hours", minutes / 60),
        minutes => format!("{} days", minutes / 1440),
    }
}
