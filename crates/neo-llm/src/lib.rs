//! Streaming model providers for Neo: one adapter for each wire format.
//!
//! ```
//! let provider = neo_llm::connect("anthropic", "claude-opus-5-6", "an API key")?;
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

/// A model at one of the built-in vendors. A local server takes an empty `key`.
pub fn connect(
    vendor: &str,
    model: &str,
    key: impl Into<String>,
) -> Result<Arc<dyn Provider>, CatalogError> {
    let endpoint = Endpoint::new(Catalog::built_in().vendor(vendor)?.clone(), Http::default());
    Ok(endpoint.credentials(Arc::new(Credential::key(key))).provider(model))
}
