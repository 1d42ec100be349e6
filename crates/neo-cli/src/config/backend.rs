//! Which model is asked for, as flags, sessions and config each have their say.

use neo_core::Origin;

/// A provider and a model, either of which may be left to a weaker choice.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Backend {
    pub(crate) provider: Option<String>,
    pub(crate) model: Option<String>,
}

impl Backend {
    /// Fills the gaps from `weaker`, whose model is no use at another provider.
    pub(crate) fn over(self, weaker: Self) -> Self {
        let same_provider = self.provider.is_none() || self.provider == weaker.provider;
        Self {
            model: self.model.or(weaker.model.filter(|_| same_provider)),
            provider: self.provider.or(weaker.provider),
        }
    }
}

impl From<&Origin> for Backend {
    fn from(Origin { provider, model }: &Origin) -> Self {
        Self {
            provider: Some(provider.clone()),
            model: Some(model.clone()).filter(|id| !id.is_empty()),
        }
    }
}
