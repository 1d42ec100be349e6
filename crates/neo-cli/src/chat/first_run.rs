//! Getting a model when there is no credential yet.

use std::io::{self, Write};

use futures_util::stream::{FuturesUnordered, StreamExt};
use neo_core::text::count;
use neo_llm::{Auth, Vendor};
use neo_tui::{Dialog, Item, Look};
use neo_workspace::private;

use crate::Setup;
use crate::credentials::NoCredential;
use crate::login::{ask_for_key, ask_for_subscription};
use crate::models::Models;

/// Leads the user to a working provider, or gives `missing` back if they decline.
pub(super) async fn set_up(
    missing: NoCredential,
    setup: &mut Setup,
    look: Look,
) -> anyhow::Result<()> {
    let models = setup.models.clone();
    let mut dialog = Dialog::open(look)?;
    if let Some(vendor) = &missing.0 {
        return if connect(&mut dialog, vendor, &models).await? {
            Ok(())
        } else {
            Err(missing.into())
        };
    }
    loop {
        let title = "Welcome to Neo. Where should it get a model?";
        let local_servers: FuturesUnordered<_> = models
            .catalog
            .vendors()
            .filter(|vendor| vendor.local)
            .map(|vendor| probe(vendor, &models))
            .collect();
        let chosen = dialog.choose(
            title,
            remote_vendors(&models),
            local_servers.filter_map(std::future::ready),
        );
        let Some(vendor) = chosen.await? else { return Err(missing.into()) };
        if !connect(&mut dialog, vendor, &models).await? {
            continue;
        }
        setup.config.provider = Some(vendor.name.clone());
        // With no credential to find it by, a local server has to be named in the config.
        if vendor.auth == Auth::Optional {
            let config = setup.places.show(&setup.places.user_config());
            dialog.say(&match remember(vendor, setup) {
                Ok(()) => format!("Saved `provider: {}` in {config}.", vendor.name),
                Err(error) => {
                    format!("Could not add `provider: {}` to {config}: {error}", vendor.name)
                }
            })?;
        }
        return Ok(());
    }
}

fn remote_vendors(models: &Models) -> Vec<Item<&Vendor>> {
    let mut vendors: Vec<_> = models.catalog.vendors().filter(|vendor| !vendor.local).collect();
    vendors.sort_by_key(|vendor| vendor.auth != Auth::Subscription);
    let detail = |vendor: &Vendor| match vendor.auth {
        Auth::Subscription => "log in with your subscription",
        Auth::Key => "paste an API key",
        Auth::Optional => "no key needed",
    };
    vendors
        .into_iter()
        .map(|vendor| Item {
            label: vendor.title.clone(),
            detail: detail(vendor).into(),
            value: vendor,
        })
        .collect()
}

async fn probe<'a>(vendor: &'a Vendor, models: &Models) -> Option<Item<&'a Vendor>> {
    let served = models
        .endpoint(Some(&vendor.name))
        .ok()?
        .models()
        .await
        .ok()
        .filter(|served| !served.is_empty())?;
    let detail = format!(
        "running on this computer · {} · no key needed",
        count(served.len(), "model", "models")
    );
    Some(Item { label: vendor.title.clone(), detail, value: vendor })
}

/// Gets the vendor's credential, and says whether it did.
async fn connect(dialog: &mut Dialog, vendor: &Vendor, models: &Models) -> anyhow::Result<bool> {
    let saved = match vendor.auth {
        Auth::Optional => return Ok(true),
        Auth::Key => ask_for_key(dialog, vendor, models).await,
        Auth::Subscription => ask_for_subscription(dialog, models).await,
    };
    match saved {
        Ok(Some(source)) => {
            return Ok(dialog.say(&format!("Saved in {source}.")).map(|()| true)?);
        }
        Ok(None) => {}
        Err(error) if error.is::<io::Error>() => return Err(error),
        Err(error) => dialog.say(&format!("✗ {error}"))?,
    }
    Ok(false)
}

/// Appends to the user's config, unless that would change what the rest of it means.
fn remember(vendor: &Vendor, setup: &Setup) -> anyhow::Result<()> {
    let path = setup.places.user_config();
    let before = if path.exists() { std::fs::read_to_string(&path)? } else { String::new() };
    let separator = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    let addition = format!("{separator}provider: {}", serde_yaml::to_string(&vendor.name)?);
    serde_yaml::from_str::<serde_yaml::Mapping>(&format!("{before}{addition}"))?;
    private::create_dir(&setup.places.neo_home)?;
    Ok(std::fs::File::options()
        .append(true)
        .create(true)
        .open(path)?
        .write_all(addition.as_bytes())?)
}
