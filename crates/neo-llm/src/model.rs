//! What is known of a model: its limits, how it thinks, and what it costs.

use neo_core::{Effort, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One row of the model table. Whatever is `None` is unknown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelInfo {
    /// The id that the vendor knows it by.
    #[serde(skip)]
    pub id: String,
    /// How many tokens a request and its reply may hold.
    pub context_window: Option<u64>,
    /// The limit to set on a reply, in tokens.
    pub max_output: Option<u64>,
    /// The efforts that it accepts. With none, a request says nothing about thinking.
    pub efforts: Option<Vec<Effort>>,
    /// The effort to ask for when the user has chosen none.
    pub default_effort: Option<Effort>,
    /// Whether it takes a budget of thinking tokens in place of an effort.
    pub thinking_budget: Option<bool>,
    /// Whether it reads images. It is sent them unless this is `false`.
    pub images: Option<bool>,
    /// What it costs.
    pub price: Option<Price>,
}

impl ModelInfo {
    /// This row, with its gaps filled from `other`.
    pub(crate) fn or(self, other: &Self) -> Self {
        Self {
            id: self.id,
            context_window: self.context_window.or(other.context_window),
            max_output: self.max_output.or(other.max_output),
            efforts: self.efforts.or_else(|| other.efforts.clone()),
            default_effort: self.default_effort.or(other.default_effort),
            thinking_budget: self.thinking_budget.or(other.thinking_budget),
            images: self.images.or(other.images),
            price: self.price.or(other.price),
        }
    }

    /// How to ask this model for the `wanted` effort.
    pub(crate) fn thinking(&self, wanted: Option<Effort>) -> Thinking {
        let efforts = self.efforts.as_deref().unwrap_or_default();
        let distance = |from: Effort, to: Effort| (from as u8).abs_diff(to as u8);
        let nearest = wanted.or(self.default_effort).and_then(|wanted| {
            let rank =
                |effort: &Effort| (distance(*effort, wanted), distance(*effort, Effort::High));
            efforts.iter().copied().min_by_key(rank)
        });
        match (nearest, self.thinking_budget == Some(true)) {
            (Some(effort), true) => Thinking::Budget(match effort {
                Effort::Low => 1024,
                Effort::Medium => 8192,
                Effort::High => 16_384,
                Effort::Xhigh | Effort::Max => 24_576,
            }),
            (effort, false) if !efforts.is_empty() => Thinking::Effort(effort),
            _ => Thinking::Unsaid,
        }
    }
}

/// What a request says about thinking.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Thinking {
    Unsaid,
    /// Think this hard, or as hard as the model sees fit.
    Effort(Option<Effort>),
    /// Think for at most this many tokens.
    Budget(u64),
}

impl Thinking {
    pub(crate) fn effort(self) -> Option<Effort> {
        match self {
            Self::Effort(effort) => effort,
            Self::Unsaid | Self::Budget(_) => None,
        }
    }
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For input.
    pub input: f64,
    /// For output, reasoning included.
    pub output: f64,
    /// For input read from the cache, where it differs from `input`.
    pub cache_read: Option<f64>,
    /// For input written to the cache, where it differs from `input`.
    pub cache_write: Option<f64>,
    /// What a long request costs on top.
    pub surcharge: Option<Surcharge>,
}

/// Factors on the price of a whole request, once its input is long.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Surcharge {
    /// The most input tokens that cost the ordinary price.
    pub above: u64,
    /// The factor on all input, cached or not.
    pub input: f64,
    /// The factor on output.
    pub output: f64,
}

impl Price {
    /// What one request cost, in US dollars.
    pub(crate) fn cost(&self, usage: Usage) -> f64 {
        let mut input = usage.input_tokens as f64 * self.input
            + usage.cache_read_tokens as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_creation_tokens as f64 * self.cache_write.unwrap_or(self.input);
        let mut output = usage.output_tokens as f64 * self.output;
        if let Some(surcharge) = self.surcharge.filter(|long| usage.prompt_tokens() > long.above) {
            input *= surcharge.input;
            output *= surcharge.output;
        }
        (input + output) / 1e6
    }
}
