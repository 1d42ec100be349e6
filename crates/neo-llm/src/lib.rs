//! Streaming model providers for Neo: one adapter for each wire format.
//!
//! ```
//! let variable = |name: &str| (name == "ANTHROPIC_API_KEY").then(|| "an API key".into());
//! let provider = neo_llm::connect("anthropic", "claude-opus-5-6", variable)?;
//! let agent = neo_core::Agent::new(provider);
//! # Ok::<(), neo_llm::CatalogError>(())
//! ```
//!
//! Vendors and their models are data, held by a [`Catalog`]. An [`Endpoint`] joins one [`Vendor`]
//! with credentials and an [`Http`] client, and gives a [`Provider`] for each model. Every wire
//! format shares one path for event streams, retries and errors.

mod catalog;
mod endpoint;
mod failure;
mod history;
mod http;
mod listing;
mod model;
mod provider;
mod sse;
mod symptoms;
mod tls;
mod vendor;
mod wire;

use std::sync::Arc;

use neo_core::{Credential, Provider};

pub use catalog::{Catalog, CatalogError};
pub use endpoint::Endpoint;
pub use http::{Http, HttpError, Network};
pub use model::{ModelInfo, Price, Surcharge};
pub use vendor::{Api, Auth, Dialect, Vendor, VendorConfig};

/// A model at one of the built-in vendors, reached as the usual environment variables say: the
/// vendor's key and base URL, and any proxy. `variable` gives their values.
pub fn connect(
    vendor: &str,
    model: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Arc<dyn Provider>, CatalogError> {
    let mut catalog = Catalog::built_in();
    catalog.apply_base_urls(&variable)?;
    let vendor = catalog.vendor(vendor)?;
    let mut keys = vendor.api_key_env.iter().filter_map(|name| variable(name));
    let key = keys.find(|key| !key.trim().is_empty());
    if key.is_none() && vendor.auth != Auth::Optional {
        let fault = match vendor.api_key_env.first() {
            Some(name) => format!("set {name}"),
            None => "no variable holds its credential; give one to an `Endpoint`".into(),
        };
        return Err(CatalogError::Vendor { name: vendor.name.clone(), fault });
    }
    let endpoint = Endpoint::new(vendor.clone(), Http::new(Network::from_variables(&variable)));
    Ok(endpoint.credentials(Arc::new(Credential::key(key.unwrap_or_default()))).provider(model))
}
