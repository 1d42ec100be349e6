//! Decides which of an agent's calls run, ask first or are denied.
//!
//! [`Permissions`] is a layer that judges each call's effects by a [`Mode`] and by [`Rule`]s.
//! [`Trust`] remembers which projects may widen those, and [`Redactor`] keeps keys out of text.

mod decision;
mod layer;
mod lists;
mod mode;
mod paths;
mod policy;
mod redact;
mod rule;
mod rules;
mod shell;
mod trust;

pub use layer::{Permissions, Settings, SetupError};
pub use mode::{Mode, UnknownMode};
pub use redact::Redactor;
pub use rule::{Approval, Rule, RuleError};
pub use rules::unreadable_patterns;
pub use trust::{Trust, TrustError, TrustStatus};

/// Implements serde's traits through `FromStr` and `Display`. Parsing happens inside the visitor,
/// where a config reader still knows the line.
macro_rules! serde_as_text {
    ($type:ty, $expected:literal) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Text;
                impl serde::de::Visitor<'_> for Text {
                    type Value = $type;

                    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                        formatter.write_str($expected)
                    }

                    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<$type, E> {
                        text.parse().map_err(E::custom)
                    }
                }
                deserializer.deserialize_str(Text)
            }
        }
    };
}
use serde_as_text;
