//! Choosing a model, and joining it with its credential.

use std::sync::Arc;

use anyhow::{Context, bail};
use neo_auth::{Found, SUBSCRIPTION, Vault};
use neo_context::ModelChoice;
use neo_core::{Origin, Provider};
use neo_llm::{Auth, Catalog, Endpoint, Http, ModelInfo, Network, Vendor};
use neo_permissions::Redactor;
use neo_workspace::read_text;

use crate::Environment;
use crate::config::{Backend, Config, OpenAiAuth};
use crate::credentials::{self, NoCredential, Redacted};
use crate::places::Places;

/// Every provider that Neo could use here.
pub(crate) struct Models {
    pub(crate) catalog: Catalog,
    pub(crate) http: Http,
    pub(crate) vault: Vault,
    /// Knows every key that has been seen.
    pub(crate) redactor: Arc<Redactor>,
    env: Environment,
    openai_auth: OpenAiAuth,
    prompt_caching: bool,
}

impl Models {
    pub(crate) fn new(config: &Config, places: &Places, env: &Environment) -> anyhow::Result<Self> {
        let mut catalog = Catalog::built_in();
        let table = places.neo_home.join("models.yaml");
        if let Some(text) = read_text(&table)? {
            catalog
                .merge_yaml(&text)
                .with_context(|| format!("bad model table in {}", places.show(&table)))?;
        }
        for (name, vendor) in &config.providers {
            catalog.merge(name, vendor.clone()).context("bad config under `providers`")?;
        }
        catalog.apply_base_urls(env.lookup())?;
        let http = Http::new(Network::from_variables(env.lookup()));
        let models = Self {
            catalog,
            vault: credentials::vault(places, env, http.clone()),
            http,
            redactor: Arc::default(),
            env: env.clone(),
            openai_auth: config.openai_auth,
            prompt_caching: config.features.prompt_caching,
        };
        models
            .key_variables()
            .filter_map(|name| env.text(name))
            .for_each(|key| models.redactor.add(key));
        models.vault.stored_secrets().iter().for_each(|secret| models.redactor.add(secret));
        Ok(models)
    }

    /// The variables that may hold a provider's key, which no child process gets.
    pub(crate) fn key_variables(&self) -> impl Iterator<Item = &str> {
        self.catalog.vendors().flat_map(|vendor| &vendor.api_key_env).map(String::as_str)
    }

    /// The provider of this name, in any letter case.
    pub(crate) fn vendor(&self, name: &str) -> anyhow::Result<&Vendor> {
        Ok(self.catalog.vendor(name)?)
    }

    /// A choice as users write it, where `openai` may stand for the subscription.
    pub(crate) fn backend(&self, provider: Option<&str>, model: Option<&str>) -> Backend {
        let [provider, model] =
            [provider, model].map(|text| text.map(str::trim).filter(|text| !text.is_empty()));
        let provider =
            provider.map(|name| match self.vendor(name).map_or(name, |vendor| &vendor.name) {
                "openai" if self.openai_auth == OpenAiAuth::Subscription => SUBSCRIPTION,
                name => name,
            });
        Backend { provider: provider.map(Into::into), model: model.map(Into::into) }
    }

    /// The backend of a saved session, or why it cannot be had here.
    pub(crate) fn saved_backend(&self, origin: &Origin) -> Result<Backend, String> {
        if origin.provider.is_empty() {
            return Ok(Backend::default());
        }
        match self.endpoint(Some(&origin.provider)) {
            Ok(_) => Ok(Backend::from(origin)),
            Err(_) => Err(format!(
                "this session used {}/{}, which has no credential here, so it goes on with the configured model",
                origin.provider, origin.model
            )),
        }
    }

    /// The named provider, or else the first that has a credential.
    pub(crate) fn endpoint(&self, name: Option<&str>) -> anyhow::Result<Endpoint> {
        let vendor = match name {
            Some(name) => self.vendor(name)?,
            None => self.first_with_a_credential()?,
        };
        let endpoint =
            Endpoint::new(vendor.clone(), self.http.clone()).prompt_caching(self.prompt_caching);
        match self.credential(vendor)? {
            Some(Found { credentials, .. }) => Ok(endpoint
                .credentials(Arc::new(Redacted { credentials, redactor: self.redactor.clone() }))),
            None if vendor.auth == Auth::Optional => Ok(endpoint),
            None => bail!(NoCredential(Some(Box::new(vendor.clone())))),
        }
    }

    /// The provider for `backend`. An agent definition's `choice` of model outranks the backend's.
    pub(crate) async fn provider(
        &self,
        backend: &Backend,
        choice: &ModelChoice,
    ) -> anyhow::Result<Arc<dyn Provider>> {
        let endpoint = self.endpoint(backend.provider.as_deref())?;
        let chosen = match choice {
            ModelChoice::Inherit => None,
            ModelChoice::Fast => endpoint.vendor().fast_model.as_deref(),
            ModelChoice::Mid => endpoint.vendor().mid_model.as_deref(),
            ModelChoice::Strong => endpoint.vendor().strong_model.as_deref(),
            ModelChoice::Id(id) => Some(id.as_str()),
        };
        Ok(endpoint.discover(chosen.or(backend.model.as_deref())).await?)
    }

    pub(crate) fn credential(&self, vendor: &Vendor) -> anyhow::Result<Option<Found>> {
        Ok(self.vault.find(&vendor.name, &vendor.api_key_env, self.env.lookup())?)
    }

    fn first_with_a_credential(&self) -> anyhow::Result<&Vendor> {
        for vendor in self.catalog.vendors() {
            if self.credential(vendor)?.is_some() {
                return Ok(vendor);
            }
        }
        bail!(NoCredential(None))
    }
}

/// A model's window and its price, each in a few words.
pub(crate) fn describe(model: &ModelInfo) -> [String; 2] {
    let price = match &model.price {
        None => "unknown price".into(),
        Some(price) if price.input == 0.0 && price.output == 0.0 => "free".into(),
        Some(price) => format!("${} in, ${} out per million", price.input, price.output),
    };
    [model.context_window.map_or("unknown window".into(), neo_core::text::tokens), price]
}
