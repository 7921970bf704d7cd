//! Columns of text, aligned for a terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::escape_controls;

/// One very long cell runs over, so that it does not widen every line of the table.
pub(super) const WIDEST_COLUMN: usize = 120;

/// The side of its column that a cell keeps to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Align {
    /// For words.
    Left,
    /// For numbers.
    Right,
}

/// A table of text with aligned columns. Every cell goes through [`escape_controls`].
///
/// ```
/// use gpa_report::{Align, TextTable};
///
/// let mut table = TextTable::new([("name", Align::Left), ("passes", Align::Right)]);
/// table.push(["GPUTime", "1"]);
/// let mut text = Vec::new();
/// table.write(&mut text)?;
/// assert_eq!(text, b"name     passes\nGPUTime       1\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextTable {
    aligns: Vec<Align>,
    widths: Vec<usize>,
    /// Every cell, the heading first, each ended by a line feed, which escaped text cannot hold.
    cells: String,
}

impl TextTable {
    /// A table with these headings and no rows.
    pub fn new<S: AsRef<str>>(columns: impl IntoIterator<Item = (S, Align)>) -> Self {
        let (headings, aligns): (Vec<S>, Vec<Align>) = columns.into_iter().unzip();
        let mut table = Self { widths: vec![0; aligns.len()], aligns, cells: String::new() };
        table.push(headings);
        table
    }

    /// Adds a row. Cells that it lacks are empty, and those past the last column are ignored.
    pub fn push<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) {
        let mut cells = cells.into_iter().fuse();
        for width in &mut self.widths {
            if let Some(cell) = cells.next() {
                let cell = escape_controls(cell.as_ref());
                *width = cell.width().min(WIDEST_COLUMN).max(*width);
                self.cells.push_str(&cell);
            }
            self.cells.push('\n');
        }
    }

    /// Writes the heading and the rows, a line each.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let mut line = String::new();
        let columns = self.aligns.iter().zip(&self.widths).enumerate().cycle();
        for (cell, (position, (align, width))) in self.cells.split_terminator('\n').zip(columns) {
            let padding = std::iter::repeat_n(' ', width.saturating_sub(cell.width()));
            match align {
                Align::Left => line.extend(cell.chars().chain(padding)),
                Align::Right => line.extend(padding.chain(cell.chars())),
            }
            line.push_str("  ");
            if position + 1 == self.widths.len() {
                writeln!(out, "{}", line.trim_end_matches(' '))?;
                line.clear();
            }
        }
        Ok(())
    }
}
