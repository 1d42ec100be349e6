//! Long pastes and images, each of which stands in the draft as one private-use character.

use neo_core::text::count;
use neo_core::{Image, Prompt};

use super::history::Saved;
use super::images::ImageFile;

/// The upper half of the last private-use plane, which no font is known to fill.
const FIRST: u32 = 0x10_8000;
const MAX_INLINE_LINES: usize = 8;
const MAX_INLINE_BYTES: usize = 2000;

/// Every chip of the chat, so that undo and cuts can bring any of them back.
#[derive(Default)]
pub struct Chips(Vec<Chip>);

struct Chip {
    label: String,
    content: Content,
}

enum Content {
    Paste(String),
    Image { named: Option<ImageFile>, image: Image },
}

pub fn is_chip(character: char) -> bool {
    u32::from(character) >= FIRST
}

/// `text` with nothing in it that could be taken for a chip.
pub fn plain(text: &str) -> String {
    text.replace(is_chip, "\u{fffd}")
}

impl Chips {
    pub fn label(&self, chip: char) -> Option<&str> {
        self.get(chip).map(|chip| chip.label.as_str())
    }

    pub fn paste(&self, chip: char) -> Option<&String> {
        if let Content::Paste(text) = &self.get(chip)?.content { Some(text) } else { None }
    }

    pub fn is_pathless(&self, chip: char) -> bool {
        self.get(chip)
            .is_some_and(|chip| matches!(chip.content, Content::Image { named: None, .. }))
    }

    /// A chip for `text` if it is long, or else the text itself.
    pub fn fold(&mut self, text: String) -> String {
        let lines = text.lines().count();
        let size = match lines {
            _ if lines > MAX_INLINE_LINES => count(lines, "line", "lines"),
            _ if text.len() > MAX_INLINE_BYTES => {
                count(text.chars().count(), "character", "characters")
            }
            _ => return text,
        };
        let is_paste = |chip: &&Chip| matches!(chip.content, Content::Paste(_));
        let same = |chip: &Chip| matches!(&chip.content, Content::Paste(other) if *other == text);
        let label = format!("[paste {} · {size}]", self.0.iter().filter(is_paste).count() + 1);
        let known = self.0.iter().position(same);
        let Some(chip) = character(known.unwrap_or(self.0.len())) else { return text };
        if known.is_none() {
            self.0.push(Chip { label, content: Content::Paste(text) });
        }
        chip.into()
    }

    pub fn image(&mut self, named: Option<ImageFile>, image: Image) -> char {
        let is_image = |chip: &&Chip| matches!(chip.content, Content::Image { .. });
        let number = self.0.iter().filter(is_image).count() + 1;
        let label = super::images::label(number, named.as_ref().map(|named| named.name.as_str()));
        self.push(Chip { label, content: Content::Image { named, image } })
    }

    /// A chip for an image that has been sent under `label`, with its path if that is known.
    fn labelled(&mut self, label: String, image: Image) -> char {
        let named = self.0.iter().find_map(|chip| match &chip.content {
            Content::Image { named, image: other } if *other == image => named.clone(),
            _ => None,
        });
        self.push(Chip { label, content: Content::Image { named, image } })
    }

    fn push(&mut self, chip: Chip) -> char {
        self.0.push(chip);
        character(self.0.len() - 1).unwrap_or('\u{fffd}')
    }

    /// A draft that would be sent as `prompt`.
    pub fn reopen(&mut self, prompt: Prompt) -> String {
        let mut text = plain(prompt.as_typed());
        let mut ahead = String::new();
        for image in prompt.images {
            let start = text.find("[image ");
            match start.and_then(|start| Some(start..start + text[start..].find(']')? + 1)) {
                Some(label) => {
                    let chip = self.labelled(text[label.clone()].into(), image);
                    text.replace_range(label, &chip.to_string());
                }
                None => ahead.extend([self.image(None, image), ' ']),
            }
        }
        ahead + &if text.contains(is_chip) { text } else { self.fold(text) }
    }

    pub fn prompt(&self, raw: &str) -> Prompt {
        let mut prompt = Prompt::default();
        for character in raw.trim().chars() {
            match self.get(character) {
                Some(Chip { content: Content::Paste(text), .. }) => prompt.text.push_str(text),
                Some(Chip { content: Content::Image { image, .. }, label }) => {
                    prompt.text.push_str(label);
                    prompt.images.push(image.clone());
                }
                None => prompt.text.push(character),
            }
        }
        prompt
    }

    pub fn save(&self, raw: &str) -> Saved {
        let mut saved = Saved::default();
        for character in raw.chars() {
            match self.get(character).map(|chip| &chip.content) {
                Some(Content::Paste(text)) => {
                    saved.pastes.push((saved.text.len(), saved.text.len() + text.len()));
                    saved.text.push_str(text);
                }
                Some(Content::Image { named, .. }) => {
                    saved.text.extend(named.iter().map(ImageFile::quoted))
                }
                None => saved.text.push(character),
            }
        }
        saved
    }

    pub fn restore(&mut self, saved: &Saved) -> String {
        let (mut raw, mut done) = (String::new(), 0);
        for &(start, end) in &saved.pastes {
            if let (Some(typed), Some(pasted)) =
                (saved.text.get(done..start), saved.text.get(start..end))
            {
                raw += &(plain(typed) + &self.fold(plain(pasted)));
                done = end;
            }
        }
        raw + &plain(&saved.text[done..])
    }

    fn get(&self, chip: char) -> Option<&Chip> {
        self.0.get(usize::try_from(u32::from(chip).checked_sub(FIRST)?).ok()?)
    }
}

fn character(index: usize) -> Option<char> {
    char::from_u32(FIRST.checked_add(u32::try_from(index).ok()?)?)
}
