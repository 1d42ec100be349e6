//! Where and when the agent works.

use std::path::Path;

use neo_core::{Fact, Layer};

/// Tells the model its directory, its platform and the date.
pub struct Surroundings {
    place: Fact,
    today: Box<dyn Fn() -> String + Send + Sync>,
}

impl Surroundings {
    /// `today` gives the user's local date, and is asked again before each request.
    pub fn new(
        cwd: &Path,
        root: &Path,
        today: impl Fn() -> String + Send + Sync + 'static,
    ) -> Self {
        let mut place = format!("Working directory: {}\n", cwd.display());
        if root != cwd {
            place += &format!("Project root: {}\n", root.display());
        }
        place += &format!("Platform: {}", std::env::consts::OS);
        Self { place: Fact::new("the working directory", place), today: Box::new(today) }
    }
}

impl Layer for Surroundings {
    fn facts(&self) -> Vec<Fact> {
        vec![self.place.clone(), Fact::new("the date", format!("Date: {}", (self.today)()))]
    }
}
