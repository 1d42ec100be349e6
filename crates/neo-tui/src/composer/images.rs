//! Finding the image files that a message names, as typed or as a drop on the window pastes them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use neo_core::{BoxError, Image, Prompt};
use neo_workspace::threads;
use percent_encoding::percent_decode_str;

use super::history::Saved;
use crate::Options;

const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
const MAX_PATH_BYTES: usize = 4096;

/// An image file that exists.
#[derive(Clone)]
pub struct ImageFile {
    path: PathBuf,
    /// What the user and the model are shown.
    pub name: String,
}

impl ImageFile {
    /// The path as a word that [`find`] reads back.
    pub fn quoted(&self) -> String {
        let path = self.path.to_string_lossy();
        let escape =
            |character| " '\"\\".contains(character).then_some('\\').into_iter().chain([character]);
        path.chars().flat_map(escape).collect()
    }

    pub async fn load(&self, options: &Options) -> Result<Image, BoxError> {
        let (load, path) = (options.load_image.clone(), self.path.clone());
        threads::try_blocking(move || load(&path)).await
    }
}

pub fn label(number: usize, name: Option<&str>) -> String {
    match name {
        Some(name) => format!("[image {number} · {name}]"),
        None => format!("[image {number}]"),
    }
}

/// The images in a paste that holds nothing else.
pub fn dropped(text: &str, options: &Options) -> Vec<ImageFile> {
    // Some terminals paste a path with spaces as it is.
    if let Some(named) = resolve(text.trim(), options) {
        return vec![named];
    }
    let all: Option<Vec<ImageFile>> =
        words(text).map(|(_, word)| resolve(&word, options)).collect();
    all.unwrap_or_default()
}

/// Attaches the images that `prompt` names outside its pastes, and puts labels in their place.
/// One that cannot be used leaves a note instead.
pub async fn attach(mut prompt: Prompt, draft: &Saved, options: &Options) -> Prompt {
    let is_pasted = |word: &str| {
        let pastes = draft.pastes.iter().filter_map(|(start, end)| draft.text.get(*start..*end));
        pastes.map(|paste| paste.matches(word).count()).sum::<usize>()
            >= draft.text.matches(word).count()
    };
    let (source, mut done) = (std::mem::take(&mut prompt.text), 0);
    for (range, named) in find(&source, options) {
        let is_label = source[..range.start].ends_with("· ");
        if is_label || is_pasted(&source[range.clone()]) {
            continue;
        }
        prompt.text.push_str(&source[done..range.start]);
        done = range.end;
        match named.load(options).await {
            Ok(image) => {
                prompt.images.push(image);
                prompt.text.push_str(&label(prompt.images.len(), Some(&named.name)));
            }
            Err(error) => {
                prompt.text.push_str(&format!("[{} was not attached: {error}]", named.name))
            }
        }
    }
    prompt.text.push_str(&source[done..]);
    prompt
}

fn find(text: &str, options: &Options) -> Vec<(Range<usize>, ImageFile)> {
    let named = |(range, word): (Range<usize>, String)| {
        let path = word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
        Some((range.start..range.end - (word.len() - path.len()), resolve(path, options)?))
    };
    words(text).filter_map(named).collect()
}

/// The words of `text` with their quotes and escapes undone. Only a quote that begins a word
/// counts, so an apostrophe is no trouble.
fn words(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find(|character: char| !character.is_whitespace())?;
        let rest = &text[start..];
        let quoted = ['"', '\''].into_iter().find_map(|quote| {
            let inner = rest.strip_prefix(quote)?;
            let inner = inner[..inner.floor_char_boundary(MAX_PATH_BYTES)].split_once(quote)?.0;
            is_image(Path::new(inner)).then_some(inner)
        });
        if let Some(inner) = quoted {
            at = start + inner.len() + 2;
            return Some((start..at, inner.to_owned()));
        }
        let (mut word, mut characters) = (String::new(), rest.chars());
        // A narrow no-break space is part of the name of every macOS screenshot.
        while let Some(character) =
            characters.clone().next().filter(|next| !next.is_ascii_whitespace())
        {
            characters.next();
            word.extend(if character == '\\' { characters.next() } else { Some(character) });
        }
        at = text.len() - characters.as_str().len();
        Some((start..at, word))
    })
}

fn is_image(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

fn resolve(word: &str, options: &Options) -> Option<ImageFile> {
    let written = match (word.strip_prefix("file://"), word.strip_prefix("~/")) {
        _ if word.len() > MAX_PATH_BYTES || !is_image(Path::new(word)) => return None,
        (Some(url), _) => percent_decode_str(url.trim_start_matches("localhost"))
            .decode_utf8()
            .ok()?
            .as_ref()
            .into(),
        (_, Some(path)) => options.home.as_ref()?.join(path),
        _ => PathBuf::from(word),
    };
    let path = Some(options.cwd.join(written)).filter(|path| path.is_file())?;
    let name = path.strip_prefix(&options.cwd).ok().map(Path::as_os_str).or(path.file_name())?;
    Some(ImageFile { name: name.to_string_lossy().into(), path })
}
