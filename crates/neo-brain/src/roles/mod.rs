//! What each specialist is held to, whatever its prompt says and in every permission mode.

mod copy;
mod fail_twice;
mod jail;
mod reviewer;
mod scope;
mod verdict;

pub use copy::DisposableCopy;
pub use fail_twice::FailTwice;
pub use jail::Jail;
pub use reviewer::Reviewer;
pub use scope::FileScope;
pub use verdict::BurdenOfProof;
pub(crate) use verdict::{approves, verdict_line};
