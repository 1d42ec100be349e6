//! Tables: columns where they fit, and `heading: value` lines where they do not.

use super::inline;
use crate::rows::{self, Line, MAX_PROSE, line};
use crate::theme::{PLAIN, STRONG, plain, quiet};

const GAP: usize = 2;

/// `None` if these rows are no table after all.
pub fn render(source: &[String], width: usize) -> Option<Vec<Line>> {
    let [heading, rule, body @ ..] = source else { return None };
    let rule = cells(rule);
    let is_dashes = |cell: &String| cell.contains('-') && cell.trim_matches([':', '-']).is_empty();
    if !rule.iter().all(is_dashes) {
        return None;
    }
    let parse = |row: &String, style| -> Vec<Line> {
        cells(row).iter().map(|cell| rows::flatten(inline::parse(cell, style))).collect()
    };
    let heading = parse(heading, STRONG);
    let body: Vec<Vec<Line>> = body.iter().map(|row| parse(row, PLAIN)).collect();
    let mut widths: Vec<usize> = Vec::new();
    for row in body.iter().chain([&heading]) {
        widths.resize(widths.len().max(row.len()), 0);
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.width().max(*width));
    }
    if widths.iter().map(|width| width + GAP).sum::<usize>() > width + GAP && !body.is_empty() {
        return Some(as_records(&heading, body, width.min(MAX_PROSE)));
    }
    let dashes = widths.iter().map(|width| quiet("─".repeat(*width)).into()).collect();
    let all = [heading, dashes].into_iter().chain(body);
    Some(all.map(|row| as_columns(row, &widths, &rule)).collect())
}

fn as_columns(cells: Vec<Line>, widths: &[usize], rule: &[String]) -> Line {
    let (mut row, mut owed) = (Line::default(), 0);
    for (index, (cell, width)) in cells.into_iter().zip(widths).enumerate() {
        let slack = width - cell.width();
        let before = match rule.get(index).map(|rule| (rule.starts_with(':'), rule.ends_with(':')))
        {
            Some((false, true)) => slack,
            Some((true, true)) => slack / 2,
            _ => 0,
        };
        row.push_span(plain(" ".repeat(owed + before)));
        row.extend(cell);
        owed = slack - before + GAP;
    }
    row
}

fn as_records(heading: &[Line], body: Vec<Vec<Line>>, width: usize) -> Vec<Line> {
    // Each is repeated for every record.
    let heading: Vec<Line> =
        heading.iter().map(|name| rows::clip(name.clone(), MAX_PROSE)).collect();
    let mut out = Vec::new();
    for record in body {
        out.extend((!out.is_empty()).then(Line::default));
        for (index, cell) in record.into_iter().enumerate() {
            let name = heading.get(index).filter(|name| name.width() > 0);
            let name =
                name.into_iter().flat_map(|name| name.clone().into_iter().chain([plain(": ")]));
            out.extend(rows::wrap(line(name.chain(cell)), width));
        }
    }
    out
}

fn cells(row: &str) -> Vec<String> {
    // No row holds a line end, so one can stand in for the pipes that are escaped.
    let row = row.trim().replace("\\|", "\n");
    let row = row.strip_prefix('|').unwrap_or(&row);
    let cells = row.strip_suffix('|').unwrap_or(row).split('|');
    cells.map(|cell| cell.trim_matches([' ', '\t']).replace('\n', "|")).collect()
}
