//! The loop that joins the chat to the terminal and the engine.

use std::io;
use std::time::Duration;

use neo_core::Client;
use tokio::time::{Instant, sleep_until, timeout};

use crate::app::{App, Effect};
use crate::key::Input;
use crate::terminal::{Console, Frame};
use crate::{Ended, Options, editor};

/// The engine's news is drawn no more often than this. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(34);
/// Waking for every token costs more than all the work on it. So while words are all that is
/// happening, the thread dozes for all but this much of a frame, and they gather in the socket.
const CATCH_UP: Duration = Duration::from_millis(3);
/// With this many events in a frame there may be a backlog, so there is no dozing.
const BRISK_EVENTS: usize = 64;
/// Nothing is drawn until the size has held this long. While a window is dragged, tmux reports
/// each new size up to 250 ms late, and a frame for the wrong size would leave rows behind.
const RESIZE_REST: Duration = Duration::from_millis(300);
/// How long the agent has to save and end once the chat is told to stop.
const GRACE: Duration = Duration::from_millis(1500);
/// So that a flood of events cannot keep the keys waiting.
const MAX_EVENTS_AT_ONCE: usize = 1024;

/// Runs a chat on this process's terminal until the user quits or `stop` completes.
///
/// However it ends, a panic included, the terminal is left as it was found.
pub async fn chat(
    mut client: Client,
    options: Options,
    stop: impl Future<Output = ()>,
) -> io::Result<Ended> {
    let mut console = Console::open(options.look, options.cwd.clone())?;
    let mut app = App::new(options.clone(), client.commands(), console.size());
    let ended = tokio::select! {
        biased;
        () = stop => Ended::Stopped,
        // The terminal can only fail by going away.
        ended = converse(&mut app, &mut client, &mut console, &options) => ended.unwrap_or(Ended::Stopped),
    };
    let is_saved = match ended {
        Ended::Stopped => timeout(GRACE, wind_down(&mut app, &mut client)).await.is_ok(),
        ended => ended == Ended::Quit,
    };
    app.keep_drafts();
    console.draw(Frame { record: app.farewell(is_saved), ..Frame::default() }, console.size()).ok();
    Ok(ended)
}

async fn converse(
    app: &mut App,
    client: &mut Client,
    console: &mut Console,
    options: &Options,
) -> io::Result<Ended> {
    // Lets the engine announce itself, so that the first frame is whole.
    tokio::task::yield_now().await;
    take_ready_events(app, client);
    app.send_first_message().await;
    let (mut size, mut steady_at) = (console.size(), Instant::now());
    app.resize(size);
    // How many events came since the last frame.
    let mut heard = 0;
    loop {
        if std::mem::replace(&mut size, console.size()) != size {
            app.resize(size);
            steady_at = Instant::now() + RESIZE_REST;
        }
        let is_steady = Instant::now() >= steady_at;
        if is_steady {
            console.draw(app.frame(), size)?;
            let effects = std::mem::take(&mut app.effects);
            if effects.contains(&Effect::Abandon) {
                return Ok(Ended::Unsaved);
            } else if !effects.is_empty() {
                for effect in effects {
                    perform(effect, app, console, options).await?;
                }
                continue;
            }
        }

        let next_frame = steady_at.max(Instant::now() + FRAME);
        if (1..BRISK_EVENTS).contains(&std::mem::take(&mut heard)) && app.is_only_streaming() {
            console.doze(FRAME - CATCH_UP)?;
        }
        loop {
            let has_news = heard > 0 || !is_steady;
            if has_news && Instant::now() >= next_frame {
                break;
            }
            let wake = if has_news { Some(next_frame) } else { app.deadline() };
            tokio::select! {
                biased;
                burst = console.read() => {
                    for input in burst?.into_iter().filter_map(Input::from_event) {
                        app.on_input(input).await;
                    }
                    break;
                }
                () = app.completion.changed() => break,
                () = sleep_until(wake.unwrap_or(next_frame)), if wake.is_some() => break,
                event = client.next_event() => match event {
                    Some(event) => {
                        app.on_event(event);
                        heard += 1 + take_ready_events(app, client);
                    }
                    None if app.is_quitting() => return Ok(Ended::Quit),
                    None => return Ok(Ended::Unsaved),
                },
            }
        }
        app.on_time();
    }
}

/// Hands over the events that wait, and says how many there were.
fn take_ready_events(app: &mut App, client: &mut Client) -> usize {
    let events = std::iter::from_fn(|| client.ready_event()).take(MAX_EVENTS_AT_ONCE);
    events.fold(0, |count, event| {
        app.on_event(event);
        count + 1
    })
}

async fn perform(
    effect: Effect,
    app: &mut App,
    console: &mut Console,
    options: &Options,
) -> io::Result<()> {
    match effect {
        Effect::Title(title) => console.screen.set_title(&title),
        Effect::Ring => console.screen.ring(),
        Effect::Copy(text) => console.screen.copy(&text),
        Effect::Clear => console.screen.clear(),
        Effect::Suspend => console.suspend()?,
        Effect::Edit(text) => {
            console.give_back();
            let edited = editor::edit(&text, options).await;
            console.take()?;
            app.edited(edited.map_err(|error| error.to_string()));
        }
        Effect::Abandon => {}
    }
    Ok(())
}

/// Has the agent save and end. One that cannot save stays, so this may never return.
async fn wind_down(app: &mut App, client: &mut Client) {
    app.begin_quit();
    while let Some(event) = client.next_event().await {
        app.on_event(event);
    }
}
