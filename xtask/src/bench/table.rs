//! Figures, gathered column by column and printed as Markdown.

use std::fmt;
use std::time::Duration;

/// The figures of one agent, or of one size.
pub(super) struct Column {
    title: String,
    cells: Vec<(String, String)>,
}

impl Column {
    pub(super) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), cells: Vec::new() }
    }

    pub(super) fn time(&mut self, label: &str, time: Duration) {
        self.number(&format!("{label}, ms"), time.as_secs_f64() * 1e3);
    }

    pub(super) fn number(&mut self, label: &str, value: f64) {
        self.put(label, format!("{value:.*}", usize::from(value < 100.0)));
    }

    pub(super) fn count(&mut self, label: &str, value: usize) {
        self.put(label, value.to_string());
    }

    pub(super) fn flag(&mut self, label: &str, value: bool) {
        self.put(label, if value { "yes" } else { "no" }.into());
    }

    fn put(&mut self, label: &str, cell: String) {
        self.cells.push((label.into(), cell));
    }

    fn cell(&self, label: &str) -> &str {
        self.cells.iter().find(|(row, _)| row == label).map_or("-", |(_, cell)| cell)
    }
}

/// Columns side by side, with the rows of the first.
pub(super) struct Table<'a>(pub(super) &'a [Column]);

impl fmt::Display for Table<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(first) = self.0.first().filter(|first| !first.cells.is_empty()) else {
            return Ok(());
        };
        let mut row = |label: &str, cell: &dyn Fn(&Column) -> String| {
            writeln!(out, "| {label} | {} |", Vec::from_iter(self.0.iter().map(cell)).join(" | "))
        };
        row("Measure", &|column| column.title.clone())?;
        row("---", &|_| "--:".into())?;
        first
            .cells
            .iter()
            .try_for_each(|(label, _)| row(label, &|column| column.cell(label).into()))
    }
}
