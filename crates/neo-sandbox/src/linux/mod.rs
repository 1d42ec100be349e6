//! Processes and their confinement on Linux.
//!
//! Confinement is built in three lifetimes, so that a command pays only to join it:
//!
//! - The session has the namespaces, and a thread under seccomp and a first Landlock layer from
//!   which all commands descend. Sharing that layer is what lets them reach each other.
//! - A view has the mounts and the file rules. It is rebuilt when the files behind it change.
//! - A command enters the namespaces and the view, and gives up its capabilities.

mod confiner;
mod index;
mod landlock;
mod mounts;
mod namespaces;
mod processes;
mod seccomp;
mod sockets;
mod spawn;
mod tether;
mod view;

pub(crate) use confiner::{Confiner, is_available};
pub(crate) use processes::other_groups;
pub(crate) use sockets::{outside_ports, outside_sockets};
pub(crate) use spawn::spawn;
pub(crate) use tether::Tether;
