//! Putting the prompt together from arguments and standard input.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::{Input, Output};

const MAX_INPUT_BYTES: u64 = 16 * 1024 * 1024;
const SILENCE_BEFORE_HINT: Duration = Duration::from_secs(1);

/// What is piped in, if anything, and then `words`.
pub(super) async fn gather(
    words: &[String],
    stdin: Input,
    stderr: &mut Output,
) -> anyhow::Result<String> {
    let piped = match stdin {
        Input::Piped(reader) => read_all(reader, stderr).await?,
        Input::Terminal(_) | Input::Nothing => String::new(),
    };
    Ok(format!("{} {}", piped.trim(), words.join(" ")).trim().to_owned())
}

async fn read_all(reader: Box<dyn Read + Send>, stderr: &mut Output) -> anyhow::Result<String> {
    let mut reading = tokio::task::spawn_blocking(move || {
        let mut bytes = Vec::new();
        reader.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let read = match tokio::time::timeout(SILENCE_BEFORE_HINT, &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            stderr.tell(
                "neo is waiting for standard input to end; pass --no-stdin if none is coming",
            );
            reading.await
        }
    };
    let bytes = read?.context("cannot read standard input")?;
    ensure!(
        bytes.len() as u64 <= MAX_INPUT_BYTES,
        "standard input is larger than 16 MiB; save it to a file and name that in the prompt"
    );
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
