//! Aligned columns.

use neo_core::text::one_line;
use unicode_width::UnicodeWidthStr;

/// Lays `rows` out in columns two spaces apart. Each cell is kept to one line.
pub(crate) fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> =
        rows.into_iter().map(|row| row.map(|cell| one_line(&cell, usize::MAX))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let mut line = String::with_capacity(widths.iter().sum::<usize>() + 2 * N);
        for (cell, width) in row.iter().zip(widths) {
            line += cell;
            line.extend(std::iter::repeat_n(' ', width - cell.width() + 2));
        }
        line.truncate(line.trim_end().len());
        line
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// As [`table`], below a row of `heads`.
pub(crate) fn headed<const N: usize>(
    heads: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    table([heads.map(String::from)].into_iter().chain(rows))
}
