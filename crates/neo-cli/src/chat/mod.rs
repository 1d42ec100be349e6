//! `neo`, `neo chat`, `neo resume` and `neo --continue`.

pub(crate) mod commands;
mod first_run;

use std::sync::Arc;

use anyhow::Context;
use neo_session::Sessions;
use neo_tui::{Dialog, Ended, Look, Options, Stop};
use neo_workspace::sha256_hex;
use tokio::signal::unix::SignalKind;

use crate::dispatch::{BadUsage, FAILURE, Invocation, SUCCESS};
use crate::signals::Signals;
use crate::{Assembled, Audience, Saving, Setup, VERSION, assemble};

/// The conversation that a chat opens with.
pub(crate) enum Opening {
    /// A new one, with these words as its first message.
    New(Vec<String>),
    /// The saved one with this id, or else one to pick.
    Saved(Option<String>),
    /// This folder's latest.
    Latest,
}

pub(crate) async fn open(opening: Opening, invocation: &mut Invocation) -> anyhow::Result<u8> {
    let places = invocation.places()?;
    let sessions = Sessions::new(&places.neo_home);
    let (id, first_message) = match opening {
        Opening::New(words) => (None, Some(words.join(" ")).filter(|text| !text.trim().is_empty())),
        Opening::Saved(None) => (None, Some("/sessions".into())),
        Opening::Saved(Some(typed)) => (Some(sessions.find(&typed)?), None),
        Opening::Latest => {
            let latest = sessions.in_folder(&places.cwd)?.next();
            (
                Some(
                    latest
                        .context("this folder has no saved session; `neo sessions` lists them all")?
                        .id,
                ),
                None,
            )
        }
    };
    if !invocation.is_attended()
        || !invocation.stdout.is_terminal
        || invocation.env.text("TERM") == Some("dumb")
    {
        Err(BadUsage(
            "a chat needs a terminal; for scripts and pipes, use `neo run \"<prompt>\"`",
        ))?;
    }
    let Invocation { env, agent, .. } = &*invocation;
    let look = Look::detect(env.lookup());
    let mut signals = Signals::catch()?;

    let prepare = async {
        let load = || Setup::open(id.as_ref(), places.clone(), env.clone(), agent.clone());
        let (mut setup, mut saving) = load()?;
        if ask_for_trust(&setup, look).await? {
            // The session's lock must go before it can be taken again.
            drop(saving);
            (setup, saving) = load()?;
        }
        let saved = if let Saving::Resumed(resumed) = &saving {
            Some(&resumed.summary.origin)
        } else {
            None
        };
        let saved =
            saved.and_then(|origin| setup.models.saved_backend(origin).ok()).unwrap_or_default();
        if let Err(error) = setup.models.endpoint(setup.backend_over(saved).provider.as_deref()) {
            first_run::set_up(error.downcast()?, &mut setup, look).await?;
        }
        let assembled = assemble(&mut setup, Audience::Person, saving).await?;
        anyhow::Ok((setup, assembled))
    };
    let (mut setup, Assembled { agent, loaded, .. }) = tokio::select! {
        prepared = prepare => prepared?,
        code = signals.next() => return Ok(code),
    };
    let client = setup.start(assemble::watch_ci(agent, &setup));
    let options = options(&mut setup, look, loaded, first_message);
    let mut stopped_with = FAILURE;
    let stop = async || {
        stopped_with = signals.next().await;
        if i32::from(stopped_with) == 128 + SignalKind::interrupt().as_raw_value() {
            Stop::Interrupt
        } else {
            Stop::End
        }
    };
    let ended = neo_tui::chat(client, options, stop).await?;
    setup.models.vault.settle().await;
    Ok(match ended {
        Ended::Quit => SUCCESS,
        Ended::Stopped => stopped_with,
        Ended::Unsaved => FAILURE,
    })
}

/// Asks about project settings that wait for trust, and says whether they got it.
async fn ask_for_trust(setup: &Setup, look: Look) -> anyhow::Result<bool> {
    let Some(widening) = setup.widening.as_ref().filter(|widening| !widening.is_trusted()) else {
        return Ok(false);
    };
    let title = format!("Trust {}? It widens what Neo may do.", widening.source);
    let trusted = Dialog::open(look)?.confirm(&title, &widening.lines()).await?;
    if trusted {
        widening.record_trust()?;
    }
    Ok(trusted)
}

fn options(
    setup: &mut Setup,
    look: Look,
    loaded: Vec<String>,
    first_message: Option<String>,
) -> Options {
    let warnings = setup.take_warnings();
    let Setup { places, env, config, models, .. } = &*setup;
    let redactor = models.redactor.clone();
    Options {
        version: VERSION.into(),
        cwd: places.cwd.clone(),
        home: places.home.clone(),
        loaded,
        warnings,
        verbose: config.output.verbose,
        look,
        editor: env.text("VISUAL").or(env.text("EDITOR")).map(Into::into),
        environment: setup.child_environment().collect(),
        history_file: Some(
            places
                .neo_home
                .join("history")
                .join(sha256_hex(places.root.as_os_str().as_encoded_bytes())),
        ),
        first_message,
        load_image: Arc::new(|path| Ok(neo_tools::load_image(path)?)),
        redact: Arc::new(move |text| redactor.redact(text)),
    }
}
