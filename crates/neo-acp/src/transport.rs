//! Lines in and out.

use std::io::{self, BufRead, BufReader, Read};

use agent_client_protocol::{Agent, ConnectTo, Lines};
use futures_util::{sink, stream};
use tokio::sync::mpsc;

/// Room for a prompt with several large images.
const MAX_MESSAGE_BYTES: u64 = 64 * 1024 * 1024;

pub(crate) fn lines(
    input: Box<dyn Read + Send>,
    output: Box<dyn Fn(String) + Send>,
) -> impl ConnectTo<Agent> {
    let (sender, mut incoming) = mpsc::channel(1);
    tokio::task::spawn_blocking(move || {
        let mut input = BufReader::new(input);
        std::iter::from_fn(|| next_message(&mut input).transpose())
            .all(|message| sender.blocking_send(message).is_ok())
    });
    let outgoing = sink::unfold(output, |output, line| async move {
        output(line);
        Ok(output)
    });
    Lines::new(outgoing, stream::poll_fn(move |context| incoming.poll_recv(context)))
}

fn next_message(input: &mut dyn BufRead) -> io::Result<Option<String>> {
    loop {
        let mut line = Vec::new();
        match input.take(MAX_MESSAGE_BYTES + 1).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(None),
            length if length > MAX_MESSAGE_BYTES => {
                return Err(io::Error::other("a message is over 64 MiB; attach less at a time"));
            }
            _ if line.trim_ascii().is_empty() => {}
            _ => return Ok(Some(String::from_utf8_lossy(&line).into_owned())),
        }
    }
}
