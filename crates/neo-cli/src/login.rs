//! `neo login` and `neo logout`, and the same steps for a chat's first run.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, bail};
use neo_auth::{SUBSCRIPTION, Source};
use neo_core::{Credential, ProviderError, ProviderErrorKind};
use neo_llm::{Auth, Endpoint, Vendor};
use neo_tui::{Dialog, Look, Waiting};

use crate::Input;
use crate::dispatch::{BadUsage, Invocation};
use crate::models::Models;

const MAX_KEY_BYTES: u64 = 16 * 1024;

pub(crate) async fn login(
    provider: Option<String>,
    invocation: &mut Invocation,
) -> anyhow::Result<()> {
    let setup = invocation.setup()?;
    let models = &setup.models;
    let vendor = models.vendor(provider.as_deref().unwrap_or(SUBSCRIPTION))?;
    let source = match std::mem::take(&mut invocation.stdin) {
        _ if vendor.auth == Auth::Subscription => {
            let login = models.vault.begin_login().await?;
            invocation.stdout.line(format!("Open {} and enter  {}", login.url, login.code))?;
            login.finish().await?
        }
        Input::Terminal(_) => {
            let mut dialog = Dialog::open(Look::detect(setup.env.lookup()))?;
            ask_for_key(&mut dialog, vendor, models).await?.context("no key was saved")?
        }
        Input::Piped(pipe) => {
            let mut key = String::new();
            pipe.take(MAX_KEY_BYTES).read_to_string(&mut key).context("cannot read the key")?;
            let key = key.trim_start_matches('\u{feff}').trim();
            match check(key, vendor, models).await {
                Err(error) if error.kind == ProviderErrorKind::Credential => {
                    bail!("{}; nothing was saved", rejection(vendor))
                }
                Err(error) => {
                    invocation.stderr.warn(format!("the key is saved unchecked: {error}"))
                }
                Ok(()) => {}
            }
            models.vault.store_key(&vendor.name, key).await?
        }
        Input::Nothing => Err(BadUsage("run this in a terminal, or pipe the key in"))?,
    };
    invocation.stdout.line(format!("Saved in {source}."))?;

    if let Some(Source::Variable(name)) = models.credential(vendor)?.map(|found| found.source) {
        invocation.stderr.warn(format!("{name} is set, and is used in place of the saved key"));
    }
    let in_use = models.endpoint(setup.backend().provider.as_deref());
    if !in_use.is_ok_and(|endpoint| endpoint.vendor().name == vendor.name) {
        let keys = match vendor.auth {
            Auth::Subscription => "`provider: openai` and `openai_auth: subscription`".into(),
            Auth::Key | Auth::Optional => format!("`provider: {}`", vendor.name),
        };
        let config = setup.places.show(&setup.places.user_config());
        invocation.stdout.line(format!("To use it, set {keys} in {config}."))?;
    }
    Ok(())
}

pub(crate) async fn logout(
    provider: Option<String>,
    invocation: &mut Invocation,
) -> anyhow::Result<()> {
    let models = invocation.setup()?.models;
    let typed = provider.as_deref().unwrap_or(SUBSCRIPTION);
    // A provider that has since left the config may still have a key stored.
    let vendor = models.vendor(typed);
    let removed = models.vault.remove(vendor.as_ref().map_or(typed, |vendor| &vendor.name)).await?;
    let title = if removed { vendor.map_or(typed, |vendor| &vendor.title) } else { &vendor?.title };
    let outcome =
        if removed { "Removed the saved credential" } else { "There was no saved credential" };
    Ok(invocation.stdout.line(format!("{outcome} for {title}."))?)
}

/// Asks until a key works or the user gives up, and saves it.
pub(crate) async fn ask_for_key(
    dialog: &mut Dialog,
    vendor: &Vendor,
    models: &Models,
) -> anyhow::Result<Option<Source>> {
    let label = format!("{} key", vendor.title);
    let note =
        "A working key is saved in your system keyring, or in auth.json where there is none.";
    let mut problem = None;
    while let Some(key) = dialog.secret(&label, problem.as_deref(), note).await? {
        let waiting =
            Waiting { text: label.clone(), activity: "Checking".into(), code: None, limit: None };
        problem = match dialog.wait(waiting, check(&key, vendor, models)).await? {
            None => None,
            Some(Err(error)) if error.kind == ProviderErrorKind::Credential => {
                Some(format!("{}. Paste another, or esc to go back.", rejection(vendor)))
            }
            Some(Err(error))
                if !dialog.confirm("Save the key unchecked?", &[error.to_string()]).await? =>
            {
                None
            }
            Some(_) => match models.vault.store_key(&vendor.name, &key).await {
                Ok(source) => return Ok(Some(source)),
                Err(error) => Some(error.to_string()),
            },
        };
    }
    Ok(None)
}

/// Shows the device code until the user has entered it or gives up.
pub(crate) async fn ask_for_subscription(
    dialog: &mut Dialog,
    models: &Models,
) -> anyhow::Result<Option<Source>> {
    let waiting = Waiting {
        text: "ChatGPT".into(),
        activity: "Asking for a code".into(),
        code: None,
        limit: None,
    };
    let Some(login) = dialog.wait(waiting, models.vault.begin_login()).await?.transpose()? else {
        return Ok(None);
    };
    let waiting = Waiting {
        text: format!("Open {} and enter", login.url),
        activity: "Waiting for you".into(),
        code: Some(login.code.clone()),
        limit: Some(login.expires_in),
    };
    Ok(dialog.wait(waiting, login.finish()).await?.transpose()?)
}

async fn check(key: &str, vendor: &Vendor, models: &Models) -> Result<(), ProviderError> {
    Endpoint::new(vendor.clone(), models.http.clone())
        .credentials(Arc::new(Credential::key(key)))
        .check()
        .await
}

fn rejection(vendor: &Vendor) -> String {
    format!("{} rejected this key", vendor.title)
}
