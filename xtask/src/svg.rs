//! Drawing a terminal's screen as SVG.

use vt100::{Cell, Color, Screen};

const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 21;
const BASELINE: usize = 15;
const MARGIN: usize = 20;
const BACKGROUND: &str = "#14171c";
const FOREGROUND: &str = "#dde2e8";
const PALETTE: [&str; 8] =
    [BACKGROUND, "#f47c7c", "#7fd18b", "#e8c468", "#7ab0f5", "#c99df0", "#62cfdc", FOREGROUND];
const FONTS: &str = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace";

/// The screen down to its last line of text.
pub(crate) fn of(screen: &Screen, title: &str) -> String {
    let columns = screen.size().1.get();
    let rows = screen.rows(0, columns).collect::<Vec<_>>();
    let rows = rows.iter().rposition(|row| !row.trim().is_empty()).map_or(0, |last| last + 1);
    let width = usize::from(columns) * CELL_WIDTH + 2 * MARGIN;
    let height = rows * CELL_HEIGHT + 2 * MARGIN;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"{FONTS}\" font-size=\"15\" fill=\"{FOREGROUND}\">\n\
         <title>{}</title>\n<rect width=\"100%\" height=\"100%\" rx=\"10\" fill=\"{BACKGROUND}\"/>\n",
        escaped(title)
    );
    for row in (0..).take(rows) {
        let cells: Vec<_> = (0..columns).filter_map(|column| screen.cell(row, column)).collect();
        svg += &line(&cells, MARGIN + usize::from(row) * CELL_HEIGHT + BASELINE);
    }
    svg + "</svg>\n"
}

/// Each word is placed by its column, so the grid holds whichever font the reader has.
fn line(cells: &[&Cell], y: usize) -> String {
    let is_letter =
        |cell: &Cell| cell.contents().starts_with(|letter: char| letter.is_ascii_graphic());
    let (mut spans, mut x) = (String::new(), MARGIN);
    for word in cells.chunk_by(|a, b| is_letter(a) && is_letter(b) && style(a) == style(b)) {
        let text: String = word.iter().map(|cell| cell.contents()).collect();
        if !text.trim().is_empty() {
            spans += &format!("<tspan x=\"{x}\"{}>{}</tspan>", style(word[0]), escaped(&text));
        }
        x += word.len() * CELL_WIDTH;
    }
    if spans.is_empty() { spans } else { format!("<text y=\"{y}\">{spans}</text>\n") }
}

fn style(cell: &Cell) -> String {
    let colour = match cell.fgcolor() {
        Color::Idx(index) => format!(" fill=\"{}\"", PALETTE[usize::from(index) % PALETTE.len()]),
        Color::Default | Color::Rgb(..) => String::new(),
    };
    let marks = [
        (cell.bold(), " font-weight=\"bold\""),
        (cell.dim(), " fill-opacity=\".6\""),
        (cell.italic(), " font-style=\"italic\""),
    ];
    marks.into_iter().filter(|(is_set, _)| *is_set).fold(colour, |style, (_, mark)| style + mark)
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
