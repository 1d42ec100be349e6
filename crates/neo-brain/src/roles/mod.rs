//! What each specialist is held to, whatever its prompt says and in every permission mode.

mod copy;
mod fail_twice;
mod jail;
mod reviewer;
mod scope;

pub use copy::DisposableCopy;
pub use fail_twice::FailTwice;
pub use jail::Jail;
pub use reviewer::Reviewer;
pub(crate) use reviewer::approves;
pub use scope::FileScope;
