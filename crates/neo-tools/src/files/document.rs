//! A file loaded for changing, and the way back to its own encoding.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use super::Fingerprint;
use crate::disk;

/// The largest file that can be changed.
pub(super) const MAX_BYTES: u64 = 64 * 1024 * 1024;

pub(super) struct Document {
    /// The contents after any byte order mark. UTF-16 becomes UTF-8; other bytes are untouched.
    pub(super) text: Vec<u8>,
    pub(super) fingerprint: Fingerprint,
    /// The encoding that its byte order mark names.
    marked: Option<&'static Encoding>,
}

impl Document {
    pub(super) fn load(path: &Path) -> io::Result<Self> {
        let file = disk::open(path)?;
        let metadata = file.metadata()?;
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is marked read-only"));
        }
        if metadata.len() > MAX_BYTES {
            return Err(io::Error::other("it is larger than 64 MiB; use a shell command"));
        }
        let mut text = Vec::with_capacity(metadata.len() as usize);
        (&file).read_to_end(&mut text)?;
        let fingerprint = Fingerprint::of(&text);
        let marked = Encoding::for_bom(&text).map(|(encoding, length)| {
            text.drain(..length);
            encoding
        });
        if let Some(encoding) = marked.filter(|encoding| *encoding != UTF_8) {
            let decoded = encoding.decode_without_bom_handling_and_without_replacement(&text);
            let decoded = decoded.ok_or_else(|| io::Error::other("it is damaged UTF-16"))?;
            text = decoded.into_owned().into_bytes();
        }
        Ok(Self { text, fingerprint, marked })
    }

    /// Checks that `addition` can be written in the file's encoding.
    pub(super) fn admit(&self, addition: &str) -> Result<(), &'static str> {
        if addition.is_ascii() || str::from_utf8(&self.text).is_ok() {
            return Ok(());
        }
        Err("it is not UTF-8, so only ASCII text can be written to it safely. \
            Leave its other characters out of the edit, or convert the file with iconv")
    }

    /// The bytes to store for a new `text`.
    pub(super) fn encode(self, mut text: Vec<u8>) -> Vec<u8> {
        match self.marked {
            None => text,
            Some(encoding) if encoding == UTF_8 => {
                text.splice(..0, "\u{feff}".bytes());
                text
            }
            Some(encoding) => {
                let order = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
                let text = String::from_utf8_lossy(&text);
                [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(order).collect()
            }
        }
    }
}

/// `text` without a byte order mark, which is the file's business and not the model's.
pub(super) fn unmarked(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
