//! Choosing a model, and joining it with its credential.

use std::sync::Arc;

use anyhow::{Context, bail};
use neo_context::ModelChoice;
use neo_core::{Credential, Credentials, Origin, Provider};
use neo_llm::{Auth, Catalog, Endpoint, Http, ModelInfo, Network, Vendor};
use neo_permissions::Redactor;
use neo_workspace::read_text;

use crate::Environment;
use crate::config::{Backend, Config, OpenAiAuth};
use crate::places::Places;

const SUBSCRIPTION: &str = "openai-codex";

/// Every provider that Neo could use here.
pub(crate) struct Models {
    pub(crate) catalog: Catalog,
    pub(crate) http: Http,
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
        let models = Self {
            catalog,
            http: Http::new(Network::from_variables(env.lookup())),
            redactor: Arc::default(),
            env: env.clone(),
            openai_auth: config.openai_auth,
            prompt_caching: config.features.prompt_caching,
        };
        models
            .key_variables()
            .filter_map(|name| env.text(name))
            .for_each(|key| models.redactor.add(key));
        Ok(models)
    }

    /// The variables that may hold a provider's key, which no child process gets.
    pub(crate) fn key_variables(&self) -> impl Iterator<Item = &str> {
        self.catalog.vendors().flat_map(|vendor| &vendor.api_key_env).map(String::as_str)
    }

    /// A choice as users write it, where `openai` may stand for the subscription.
    pub(crate) fn backend(&self, provider: Option<&str>, model: Option<&str>) -> Backend {
        let provider = provider.map(|name| match name.trim().to_lowercase().as_str() {
            "openai" if self.openai_auth == OpenAiAuth::Subscription => SUBSCRIPTION.to_owned(),
            lower if self.catalog.vendor(name).is_err() => lower.to_owned(),
            _ => name.to_owned(),
        });
        let model = model.map(str::trim).filter(|id| !id.is_empty()).map(str::to_owned);
        Backend { provider: provider.filter(|name| !name.is_empty()), model }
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
        let (vendor, credentials) = match name {
            Some(name) => {
                let vendor = self.catalog.vendor(name)?;
                (vendor, self.credentials(vendor))
            }
            None => {
                let mut vendors = self.catalog.vendors();
                let found =
                    vendors.find_map(|vendor| Some((vendor, Some(self.credentials(vendor)?))));
                found.ok_or(NoCredential(None))?
            }
        };
        let endpoint =
            Endpoint::new(vendor.clone(), self.http.clone()).prompt_caching(self.prompt_caching);
        match credentials {
            Some(credentials) => Ok(endpoint.credentials(credentials)),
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
            ModelChoice::Strong => endpoint.vendor().strong_model.as_deref(),
            ModelChoice::Id(id) => Some(id.as_str()),
        };
        Ok(endpoint.discover(chosen.or(backend.model.as_deref())).await?)
    }

    fn credentials(&self, vendor: &Vendor) -> Option<Arc<dyn Credentials>> {
        let key = vendor.api_key_env.iter().find_map(|name| self.env.text(name))?;
        Some(Arc::new(Credential::key(key)))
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

/// There is no credential for this vendor, or for any.
#[derive(Debug)]
pub(crate) struct NoCredential(Option<Box<Vendor>>);

impl std::error::Error for NoCredential {}

impl std::fmt::Display for NoCredential {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(vendor) = &self.0 else {
            return formatter.write_str(
                "Neo has no credential for any model provider.\n\
                 Set ANTHROPIC_API_KEY or OPENAI_API_KEY, run `neo login`, or use a local server with --provider ollama.",
            );
        };
        writeln!(formatter, "Neo has no credential for {}.", vendor.title)?;
        match vendor.api_key_env.first() {
            _ if vendor.auth == Auth::Subscription => formatter.write_str("Run `neo login`."),
            Some(variable) => {
                write!(formatter, "Set {variable}, or run `neo login {}`.", vendor.name)
            }
            None => write!(formatter, "Run `neo login {}`.", vendor.name),
        }
    }
}

/// A model's window and its price, each in a few words.
pub(crate) fn describe(model: &ModelInfo) -> [String; 2] {
    let price = match &model.price {
        None => "price unknown".into(),
        Some(price) if price.input == 0.0 && price.output == 0.0 => "free".into(),
        Some(price) => format!("${} in, ${} out per million", price.input, price.output),
    };
    [model.context_window.map_or("window unknown".into(), neo_core::text::tokens), price]
}
