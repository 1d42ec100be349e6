//! Processes and their confinement on Linux.

mod spawn;
mod tether;

pub(crate) use spawn::spawn;
pub(crate) use tether::Tether;
