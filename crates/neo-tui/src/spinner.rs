//! The mark that turns while Neo works.

use std::time::Duration;

/// How long a spinner shows each of its marks.
pub const TICK: Duration = Duration::from_millis(100);
/// Work that ends sooner than this never shows a spinner.
pub const PATIENCE: Duration = Duration::from_millis(150);

pub fn mark(clock: Duration) -> char {
    const MARKS: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
    MARKS[(clock.as_millis() / TICK.as_millis() % 10) as usize]
}
