//! Times and money in a few characters.

use std::time::Duration;

/// How long a spinner shows each of its marks.
pub const TICK: Duration = Duration::from_millis(100);
/// Work that ends sooner than this never shows a spinner.
pub const PATIENCE: Duration = Duration::from_millis(150);

pub fn spinner(clock: Duration) -> char {
    const MARKS: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
    MARKS[(clock.as_millis() / TICK.as_millis() % 10) as usize]
}

/// Such as `41s` or `1m 12s`.
pub fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// As [`clock`], with tenths where they matter.
pub fn timing(time: Duration) -> String {
    if time.as_secs() < 10 { format!("{:.1}s", time.as_secs_f32()) } else { clock(time) }
}

/// A cost that is known and not nothing.
pub fn cost(dollars: Option<f64>) -> Option<String> {
    let dollars = dollars.filter(|dollars| *dollars > 0.0)?;
    Some(if dollars < 0.005 { "<$0.01".into() } else { format!("${dollars:.2}") })
}
