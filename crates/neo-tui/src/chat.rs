//! The loop that joins the chat to the terminal and the engine.

use std::any::Any;
use std::cell::Cell;
use std::io;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use crossterm::event::Event;
use futures_util::FutureExt;
use neo_core::Client;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep_until, timeout};

use crate::app::{App, Effect};
use crate::key::Input;
use crate::terminal::{Console, Frame};
use crate::{Ended, Options, Stop, editor};

/// The engine's news is drawn no more often than this. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(34);
/// Nothing is drawn until the size has held this long. While a window is dragged, tmux reports
/// each new size up to 250 ms late, and a frame for the wrong size would leave rows behind.
const RESIZE_REST: Duration = Duration::from_millis(300);
/// How long the agent has to save and end once the chat is told to stop.
const GRACE: Duration = Duration::from_millis(1500);

/// Runs a chat on this process's terminal until the user quits or `stop` says to.
///
/// However it ends, a panic included, the terminal is left as it was found. While the model only
/// writes, and quickly, the chat blocks its thread until the next frame or key.
pub async fn chat(
    mut client: Client,
    options: Options,
    mut stop: impl AsyncFnMut() -> Stop,
) -> io::Result<Ended> {
    let mut console = Console::open(options.look, options.cwd.clone())?;
    let mut app = App::new(options.clone(), client.commands(), console.size());
    let is_editing = Cell::new(false);
    let stopped = async { while stop().await == Stop::Interrupt && is_editing.get() {} };
    let conversation = converse(&mut app, &mut client, &mut console, &options, &is_editing);
    let session = async {
        tokio::select! {
            biased;
            () = stopped => Ended::Stopped,
            // The terminal can only fail by going away.
            ended = conversation => ended.unwrap_or(Ended::Stopped),
        }
    };
    let ended = AssertUnwindSafe(session).catch_unwind().await.map_err(|panic| crash(&*panic));
    let is_saved = match ended {
        Ok(Ended::Quit) => true,
        Ok(Ended::Unsaved) => false,
        Ok(Ended::Stopped) | Err(_) => {
            timeout(GRACE, wind_down(&mut app, &mut client)).await.is_ok()
        }
    };
    app.keep_drafts();
    console.draw(Frame { record: app.farewell(is_saved), ..Frame::default() }, console.size()).ok();
    ended
}

/// What a panic prints is erased with the live rows, so its message has to be told again.
fn crash(panic: &(dyn Any + Send)) -> io::Error {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref().copied()).unwrap_or("no reason given");
    io::Error::other(format!(
        "the chat crashed ({message}); `up` in the next one brings back any draft"
    ))
}

async fn converse(
    app: &mut App,
    client: &mut Client,
    console: &mut Console,
    options: &Options,
    is_editing: &Cell<bool>,
) -> io::Result<Ended> {
    // Lets the engine announce itself, so that the first frame is whole.
    yield_now().await;
    take_ready_events(app, client);
    app.send_first_message().await;
    let (mut size, mut steady_at) = (console.size(), Instant::now());
    app.resize(size);
    // How many events the last frame showed.
    let mut news = 0;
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
                    perform(effect, app, console, options, is_editing).await?;
                }
                continue;
            }
        }

        let next_frame = steady_at.max(Instant::now() + FRAME);
        // Waking costs far more than reading a word, so words that come faster than frames wait
        // in the socket for theirs.
        if is_steady && news > 1 && app.is_only_streaming() {
            if let Some(burst) = console.block_until(next_frame.into()) {
                take_input(app, burst?).await;
            }
            news = catch_up(app, client).await;
            app.on_time();
            continue;
        }
        news = usize::from(!is_steady);
        while news == 0 || Instant::now() < next_frame {
            let wake = if news > 0 { Some(next_frame) } else { app.deadline() };
            tokio::select! {
                biased;
                burst = console.read() => {
                    take_input(app, burst?).await;
                    break;
                }
                () = app.completion.changed() => break,
                () = sleep_until(wake.unwrap_or(next_frame)), if wake.is_some() => break,
                event = client.next_event() => match event {
                    Some(event) => {
                        app.on_event(event);
                        news += 1 + take_ready_events(app, client);
                    }
                    None if app.is_quitting() => return Ok(Ended::Quit),
                    None => return Ok(Ended::Unsaved),
                },
            }
        }
        take_ready_events(app, client);
        app.on_time();
    }
}

async fn take_input(app: &mut App, burst: Vec<Event>) {
    for input in burst.into_iter().filter_map(Input::from_event) {
        app.on_input(input).await;
    }
}

/// Says how many there were.
fn take_ready_events(app: &mut App, client: &mut Client) -> usize {
    std::iter::from_fn(|| client.ready_event()).map(|event| app.on_event(event)).count()
}

/// Lets the engine read what came while the thread was blocked, and counts the events.
async fn catch_up(app: &mut App, client: &mut Client) -> usize {
    let (limit, mut news) = (Instant::now() + FRAME, 0);
    while Instant::now() < limit {
        // In the first the runtime looks at its sockets, and in the second their readers run.
        yield_now().await;
        yield_now().await;
        match take_ready_events(app, client) {
            0 => break,
            more => news += more,
        }
    }
    news
}

async fn perform(
    effect: Effect,
    app: &mut App,
    console: &mut Console,
    options: &Options,
    is_editing: &Cell<bool>,
) -> io::Result<()> {
    match effect {
        Effect::Title(title) => console.screen.set_title(&title),
        Effect::Ring => console.screen.ring(),
        Effect::Copy(text) => console.screen.copy(&text),
        Effect::Clear => console.screen.clear(),
        Effect::Suspend => console.suspend()?,
        Effect::Edit(text) => {
            console.lend("Waiting for your editor ");
            is_editing.set(true);
            let edited = editor::edit(&text, options).await;
            // The editor may be seen to end before the ctrl+c that ended it is heard.
            yield_now().await;
            is_editing.set(false);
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
