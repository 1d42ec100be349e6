//! Tokens and money.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Token counts. The four never overlap, whatever the provider's own convention.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input_tokens: u64,
    /// Output, reasoning included.
    pub output_tokens: u64,
    /// Input written to the prompt cache.
    pub cache_creation_tokens: u64,
    /// Input read from the prompt cache.
    pub cache_read_tokens: u64,
}

impl Usage {
    /// All input and output.
    pub fn total_tokens(&self) -> u64 {
        self.prompt_tokens().saturating_add(self.output_tokens)
    }

    /// All input, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_creation_tokens)
            .saturating_add(self.cache_read_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_creation_tokens =
            self.cache_creation_tokens.saturating_add(other.cache_creation_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
    }
}

/// What some number of requests used and cost.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// Requests made to a model. The retries of one request count once.
    pub requests: u64,
    /// Their tokens.
    pub usage: Usage,
    /// Their cost in US dollars; `None` as soon as one of them has no known price.
    pub cost_usd: Option<f64>,
}

impl Spend {
    /// What this total has grown by since it was `earlier`.
    #[must_use]
    pub fn since(self, earlier: Self) -> Self {
        let tokens =
            |count: fn(Usage) -> u64| count(self.usage).saturating_sub(count(earlier.usage));
        Self {
            requests: self.requests.saturating_sub(earlier.requests),
            usage: Usage {
                input_tokens: tokens(|usage| usage.input_tokens),
                output_tokens: tokens(|usage| usage.output_tokens),
                cache_creation_tokens: tokens(|usage| usage.cache_creation_tokens),
                cache_read_tokens: tokens(|usage| usage.cache_read_tokens),
            },
            cost_usd: self.cost_usd.zip(earlier.cost_usd).map(|(now, then)| now - then),
        }
    }
}

impl Default for Spend {
    fn default() -> Self {
        Self { requests: 0, usage: Usage::default(), cost_usd: Some(0.0) }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.usage += other.usage;
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(ours, theirs)| ours + theirs);
    }
}
