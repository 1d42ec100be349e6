//! The table of vendors and models: the built-in one, with the user's additions.

use indexmap::IndexMap;

use crate::vendor::parse_base_url;
use crate::{Vendor, VendorConfig};

const BUILT_IN: &str = include_str!(concat!(env!("OUT_DIR"), "/models.json"));

/// Why the table could not be changed or had no answer.
#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    /// No vendor has this name.
    #[error("unknown provider `{name}`; the providers are {}", known.join(", "))]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The names that exist.
        known: Vec<String>,
    },
    /// A vendor's description is incomplete or wrong.
    #[error("provider `{name}`: {fault}")]
    Vendor {
        /// The vendor.
        name: String,
        /// What to change.
        fault: String,
    },
    /// A table is not valid.
    #[error(transparent)]
    Yaml(#[from] serde_yaml::Error),
}

/// Every vendor that Neo can talk to.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// Each vendor beside the description that later changes are merged over.
    vendors: IndexMap<String, (VendorConfig, Vendor)>,
}

impl Catalog {
    /// The vendors that are compiled in.
    pub fn built_in() -> Self {
        // A test holds that every built-in vendor is valid.
        let table: IndexMap<String, VendorConfig> =
            serde_json::from_str(BUILT_IN).unwrap_or_default();
        let vendors = table.into_iter().filter_map(|(name, config)| {
            let vendor = Vendor::new(&name, config.clone()).ok()?;
            Some((name, (config, vendor)))
        });
        Self { vendors: vendors.collect() }
    }

    /// Adds a vendor, or changes what `config` sets of one that exists.
    pub fn merge(&mut self, name: &str, config: VendorConfig) -> Result<(), CatalogError> {
        let name = name.to_lowercase();
        let config = match self.vendors.get(&name) {
            Some((base, _)) => config.over(base.clone()),
            None => config,
        };
        let vendor = Vendor::new(&name, config.clone())
            .map_err(|fault| CatalogError::Vendor { name: name.clone(), fault })?;
        self.vendors.insert(name, (config, vendor));
        Ok(())
    }

    /// Merges each vendor of a table in the form of the built-in `models.yaml`.
    pub fn merge_yaml(&mut self, text: &str) -> Result<(), CatalogError> {
        let table: Option<IndexMap<String, VendorConfig>> = serde_yaml::from_str(text)?;
        table.into_iter().flatten().try_for_each(|(name, config)| self.merge(&name, config))
    }

    /// Moves each vendor for whose base-URL variable `variable` gives a value.
    pub fn apply_base_urls(
        &mut self,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<(), CatalogError> {
        for (name, (config, vendor)) in &mut self.vendors {
            if let Some(env) = &vendor.base_url_env
                && let Some(url) = variable(env).filter(|url| !url.trim().is_empty())
            {
                vendor.base_url = parse_base_url(&url).map_err(|fault| CatalogError::Vendor {
                    name: name.clone(),
                    fault: format!("{env} {fault}"),
                })?;
                config.base_url = Some(url);
            }
        }
        Ok(())
    }

    /// Every vendor, in order of preference.
    pub fn vendors(&self) -> impl Iterator<Item = &Vendor> {
        self.vendors.values().map(|(_, vendor)| vendor)
    }

    /// The vendor of this name, in any letter case.
    pub fn vendor(&self, name: &str) -> Result<&Vendor, CatalogError> {
        let found = self.vendors.get(&name.to_lowercase()).map(|(_, vendor)| vendor);
        found.ok_or_else(|| CatalogError::Unknown {
            name: name.into(),
            known: self.vendors.keys().cloned().collect(),
        })
    }
}
