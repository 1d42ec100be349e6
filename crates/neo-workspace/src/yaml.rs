//! Reading YAML that may have come with a cloned project.

use std::cell::Cell;
use std::fmt;

use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

/// The parser looks at every open bracket for each token, and only afterwards limits their depth.
const MAX_BRACKETS: usize = 2000;
const MAX_BRACKETS_TIMES_BYTES: usize = MAX_BRACKETS * 64 * 1024;
const MAX_EXPANDED_BYTES: usize = 4 * 1024 * 1024;

/// Parses `text`, unless its brackets or aliases could cost far more than its size suggests.
pub fn parse_yaml<T: DeserializeOwned>(text: &str) -> serde_yaml::Result<T> {
    let most = MAX_BRACKETS.min(MAX_BRACKETS_TIMES_BYTES / text.len().max(1));
    if text.matches(['[', '{']).nth(most).is_some() {
        return Err(Error::custom(format!(
            "it has over {most} opening brackets; write long lists one item to a line"
        )));
    }
    if text.contains('&') && text.contains('*') {
        let left = Cell::new(Some(MAX_EXPANDED_BYTES));
        // Any other fault is found again below, where its message can name the type expected.
        Weigher(&left).deserialize(serde_yaml::Deserializer::from_str(text)).ok();
        if left.get().is_none() {
            return Err(Error::custom("its aliases expand to over 4 MiB; use fewer of them"));
        }
    }
    serde_yaml::from_str(text).map_err(|error| match invisible_cause(text, &error) {
        Some(cause) => Error::custom(format!("{error}; {cause}")),
        None => error,
    })
}

/// A likely cause of `error` that neither the parser's message nor an editor shows.
fn invisible_cause(text: &str, error: &serde_yaml::Error) -> Option<String> {
    let mut lines = text.lines().zip(1..=error.location()?.line());
    if lines.clone().last()?.0.trim_start_matches(' ').starts_with('\t') {
        return Some("indent with spaces, not tabs".into());
    }
    // The parser takes one for part of a word, and so fails only further on.
    let (_, number) =
        lines.find(|(line, _)| line.starts_with('\u{a0}') || line.contains(":\u{a0}"))?;
    Some(format!("line {number} has a no-break space, so retype its spaces"))
}

/// Takes the size of each value off an allowance, and keeps nothing.
#[derive(Clone, Copy)]
struct Weigher<'a>(&'a Cell<Option<usize>>);

impl Weigher<'_> {
    fn spend<E: Error>(self, bytes: usize) -> Result<(), E> {
        self.0.update(|left| left?.checked_sub(bytes));
        self.0.get().map(drop).ok_or_else(|| E::custom("too large"))
    }
}

impl<'de> DeserializeSeed<'de> for Weigher<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.spend(size_of::<usize>())?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! weightless {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for Weigher<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    weightless! {
        visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64),
        visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}
