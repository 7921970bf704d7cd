//! The table for a terminal.

use std::{
    collections::HashMap,
    io::{self, Write},
};

use gpa_core::{Missing, Results, Row, Value};

use crate::{
    Align, TableOptions, TextTable, escape_controls,
    file::buffered,
    numbers::{finite, share, total},
    text::{
        counted, device_line, grouped, heading, name_cell, path_cell, percent, readable, text_cell,
    },
    tree::{Frame, parent_index},
    view::{Group, Remark, View, is_isolated_time, warnings},
};

/// Deeper rows show their depth as a number.
const DEEPEST_INDENT: u32 = 16;

/// Writes results as an aligned table with readable units, followed by the reasons for missing
/// values, any warnings, and why the results are incomplete if they are.
///
/// Options that do not fit give an error of kind [`io::ErrorKind::InvalidInput`].
pub fn write_table(results: &Results, options: &TableOptions, out: impl Write) -> io::Result<()> {
    let view = View::new(results, options)?;
    let mut body = Body::new(&view);
    let table = match view.groups() {
        Some((groups, count)) => body.groups(&groups, count),
        None if view.is_top() => body.costliest(),
        None => body.tree(),
    };
    body.explain_filter();
    body.explain_share(view.is_grouped());
    buffered(out, |out| {
        writeln!(out, "{}\n{}\n", escape_controls(&device_line(&results.device)), extent(&view))?;
        table.write(&mut *out)?;
        let mut reasons: Vec<_> = body.footnotes.iter().collect();
        reasons.sort_by_key(|&(_, number)| number);
        let mut lines: Vec<_> =
            reasons.iter().map(|(why, n)| format!("[{n}] missing: {why}")).collect();
        lines.append(&mut body.notes);
        lines.extend(warnings(results).iter().map(|warning| format!("warning: {warning}")));
        for Remark { text, rows } in view.remarks() {
            lines.push(format!("warning: {text}"));
            lines.extend(rows.iter().map(|row| format!("  {row}")));
        }
        lines.extend(results.incomplete.iter().map(|why| format!("incomplete: {why}")));
        if !lines.is_empty() {
            writeln!(out)?;
        }
        lines.iter().try_for_each(|line| writeln!(out, "{}", escape_controls(line)))
    })
}

fn extent(view: &View<'_>) -> String {
    let results = view.results;
    let mut parts = vec![counted(results.len(), "sample")];
    match view.tree.frames.as_slice() {
        [] | [Frame { number: 0, .. }] => {}
        [frame] => parts.push(format!("frame {}", frame.number)),
        frames => {
            let empty = frames.iter().filter(|frame| frame.roots.is_empty()).count() as u64;
            let empty = if empty > 0 { format!(" ({} empty)", grouped(empty)) } else { "".into() };
            parts.push(counted(frames.len(), "frame") + &empty);
        }
    }
    if !results.passes.is_empty() {
        parts.push(counted(results.passes.len(), "pass"));
    }
    if results.repeats > 1 {
        parts.push(format!("median of {} repeats", results.repeats));
    }
    if !results.process.is_empty() {
        parts.push(format!("measured in {}", crate::escape_controls(&results.process)));
    }
    parts.join(", ")
}

struct Body<'a> {
    view: &'a View<'a>,
    columns: Vec<usize>,
    /// The counter of the share column, if there is one.
    shared: Option<usize>,
    frame_costs: HashMap<u32, Value>,
    footnotes: HashMap<Missing, usize>,
    notes: Vec<String>,
}

impl<'a> Body<'a> {
    fn new(view: &'a View<'a>) -> Self {
        let shared = view.cost.filter(|&cost| view.results.counters()[cost].additive);
        let cost_of = |frame: &Frame| {
            Some((frame.number, total(view.results, shared?, frame.roots.iter().copied())?))
        };
        let frame_costs = view.tree.frames.iter().filter_map(cost_of).collect();
        let columns = view.columns.clone();
        Self { view, columns, shared, frame_costs, footnotes: HashMap::new(), notes: Vec::new() }
    }

    fn tree(&mut self) -> TextTable {
        let View { results, tree, kept, .. } = self.view;
        let mut table = self.sample_table();
        // The samples around a match stay, to show where it is.
        let mut shown = kept.clone();
        for row in results.rows().rev() {
            if let Some(parent) = parent_index(row) {
                shown[parent] |= shown[row.index()];
            }
        }
        for frame in &tree.frames {
            let order = tree.walk(&frame.roots, |siblings| self.view.arrange(siblings));
            for row in order.into_iter().filter(|&at| shown[at]).filter_map(|at| results.row(at)) {
                let depth = tree.depths[row.index()];
                let mut indent = "  ".repeat(depth.min(DEEPEST_INDENT) as usize);
                if depth > DEEPEST_INDENT {
                    indent += &format!("({depth}) ");
                }
                table.push(self.sample_cells(row, name_cell(&indent, row)));
            }
            self.push_frame_total(&mut table, frame);
        }
        table
    }

    fn costliest(&mut self) -> TextTable {
        let (rows, count) = self.view.rows();
        self.explain_rank(rows.len(), count, "sample");
        self.drop_zero_columns();
        let mut table = self.sample_table();
        for row in rows {
            table.push(self.sample_cells(row, path_cell(row)));
        }
        if let [frame] = self.view.tree.frames.as_slice() {
            self.push_frame_total(&mut table, frame);
        }
        table
    }

    fn groups(&mut self, groups: &[Group], count: usize) -> TextTable {
        let view = self.view;
        self.columns = view.additive_columns();
        self.explain_rank(groups.len(), count, "group");
        let mut lead = vec![("group", Align::Left), ("draws", Align::Right)];
        if groups.iter().any(|group| group.dispatches > 0) {
            lead.push(("dispatches", Align::Right));
        }
        let mut table = self.table(&lead);
        for group in groups {
            let counts = [group.draws, group.dispatches].map(|count| grouped(count as u64));
            let mut cells = vec![text_cell(&group.name)];
            cells.extend(counts.into_iter().take(lead.len() - 1));
            let sum = |at| total(view.results, at, group.rows.iter().copied());
            table.push(self.cells(cells, self.view.group_share(group), sum));
        }
        let mut cells = vec![String::new(); lead.len()];
        cells[0] = "total".into();
        let sum = |at| total(view.results, at, view.tree.roots());
        table.push(self.cells(cells, None, sum));
        table
    }

    fn has_frames(&self) -> bool {
        self.view.tree.frames.len() > 1
    }

    fn sample_table(&self) -> TextTable {
        let (left, right) = (Align::Left, Align::Right);
        let lead = [("frame", right), ("sample", right), ("kind", left), ("label", left)];
        self.table(&lead[usize::from(!self.has_frames())..])
    }

    fn table(&self, lead: &[(&str, Align)]) -> TextTable {
        let counters = self.view.results.counters();
        let counters = self.columns.iter().map(|&at| text_cell(&heading(&counters[at])));
        let numbers = self.shared.map(|_| "share".to_owned()).into_iter().chain(counters);
        let lead = lead.iter().map(|&(name, align)| (name.to_owned(), align));
        TextTable::new(lead.chain(numbers.map(|name| (name, Align::Right))))
    }

    fn lead(&self, frame: u32, cells: [String; 3]) -> Vec<String> {
        self.has_frames().then(|| frame.to_string()).into_iter().chain(cells).collect()
    }

    fn sample_cells(&mut self, row: Row<'_>, name: String) -> Vec<String> {
        let columns = self.view.results.columns();
        let value = |at: usize| columns[at].get(row.index());
        let share = share(self.shared.and_then(value).as_ref(), self.frame_costs.get(&row.frame()));
        let lead = self.lead(row.frame(), [row.id().to_string(), row.kind().to_string(), name]);
        self.cells(lead, share, value)
    }

    fn push_frame_total(&mut self, table: &mut TextTable, frame: &Frame) {
        let results = self.view.results;
        if self.columns.iter().any(|&at| results.counters()[at].additive) {
            let lead = self.lead(frame.number, [String::new(), String::new(), "total".into()]);
            table
                .push(self.cells(lead, None, |at| total(results, at, frame.roots.iter().copied())));
        }
    }

    fn cells(
        &mut self,
        mut cells: Vec<String>,
        share: Option<f64>,
        value: impl Fn(usize) -> Option<Value>,
    ) -> Vec<String> {
        cells.extend(self.shared.map(|_| share.map(percent).unwrap_or_default()));
        cells.extend(self.columns.iter().map(|&at| match value(at) {
            Some(Value::Missing(why)) => {
                let next = self.footnotes.len() + 1;
                format!("[{}]", self.footnotes.entry(why).or_insert(next))
            }
            Some(value) => readable(&value, &self.view.results.counters()[at]),
            None => String::new(),
        }));
        cells
    }

    /// A summary should fit a screen, and most programs leave most shader stages idle.
    fn drop_zero_columns(&mut self) {
        let results = self.view.results;
        if self.view.has_chosen_columns() || results.is_empty() {
            return;
        }
        let is_zero = |at: &mut usize| {
            (0..results.len()).all(|row| finite(&results.columns()[*at], row) == Some(0.0))
        };
        let zero: Vec<_> = self.columns.extract_if(.., is_zero).collect();
        let names: Vec<_> = zero.iter().map(|&at| results.counters()[at].name.as_str()).collect();
        if !names.is_empty() {
            self.notes.push(format!("0 in every sample: {}", names.join(", ")));
        }
    }

    fn explain_rank(&mut self, shown: usize, count: usize, noun: &str) {
        let rank = self.view.cost.map_or("execution order".into(), |cost| {
            let first = if self.view.is_ascending() { "smallest" } else { "largest" };
            format!("{}, {first} first", self.view.results.counters()[cost].name)
        });
        self.notes.push(format!(
            "{} of {}, by {rank}",
            grouped(shown as u64),
            counted(count, noun)
        ));
    }

    fn explain_filter(&mut self) {
        let kept = &self.view.kept;
        let matching = kept.iter().filter(|&&kept| kept).count();
        if matching < kept.len() {
            let all = counted(kept.len(), "sample");
            self.notes.push(format!("the filter keeps {matching} of {all}; totals are of all"));
        }
    }

    fn explain_share(&mut self, is_grouped: bool) {
        if let Some(shared) = self.shared {
            let name = &self.view.results.counters()[shared].name;
            // A group covers all frames, and a sample lies in one.
            let whole = if self.has_frames() && !is_grouped { "each frame's" } else { "the" };
            self.notes.push(format!("share is of {whole} total {name}"));
            if is_isolated_time(&self.view.results.counters()[shared]) {
                self.notes.push(format!(
                    "{name} is each command's time alone on the GPU; its total is not the frame's time"
                ));
            }
        }
    }
}
