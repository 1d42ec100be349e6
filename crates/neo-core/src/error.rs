//! Errors that cross the traits of this crate.

use std::error::Error;

/// Any error. Its text is shown as it is, to the model or the user, so it should name the cause and
/// the next step.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// The words of the error at the bottom of a chain, which is the one that says what happened.
pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
