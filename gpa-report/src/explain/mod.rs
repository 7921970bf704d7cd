//! Why commands are costly, and what to change. `bound` and `rules` hold all that is judged.

mod bound;
mod evidence;
mod facts;
mod rules;
mod text;

use std::collections::{BTreeMap, HashMap};

pub use bound::Bound;
use facts::{Command, Cost, Frame, Table};
use gpa_core::{Results, Row};

use crate::text::{counted, percent, readable_time};

/// How many of a frame's commands are explained, unless more have experiments.
pub const EXPLAINED: usize = 20;
/// A rule says nothing where less than this share of the frame is at stake.
const LEAST_SHARE: f64 = 0.01;

/// Something that costs, with what to try.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name: `bound`, `invisible`, `tiny-triangles`, `vertex-reuse`, `overdraw`,
    /// `tiny-commands`, `spills`, `divergence` or `small-dispatch`.
    pub rule: &'static str,
    /// Its frame.
    pub frame: u32,
    /// The positions of the rows that it is about, the costliest first. The evidence is that one's.
    pub rows: Vec<usize>,
    /// Those rows and their cost, such as `draw 212, 2.4 ms`.
    pub subject: String,
    /// Such as `texture-bound`.
    pub title: String,
    /// Sentences with the measurements behind it.
    pub evidence: String,
    /// What to try.
    pub advice: String,
    /// The most time that the change may save, if times were measured on a GPU.
    pub nanoseconds: Option<f64>,
    /// The same as a share of the frame's cost. On a CPU device, that is its arithmetic.
    pub share: Option<f64>,
}

impl Finding {
    /// What is at stake, such as `2.3 ms, 14.0% of the frame`.
    pub fn stake(&self) -> Option<String> {
        let share = percent(self.share?);
        Some(match self.nanoseconds {
            Some(time) => format!("{}, {share} of the frame", readable_time(time)),
            None => format!("{share} of the frame's arithmetic"),
        })
    }
}

/// What [`explain`] found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// Frame by frame. The limits of the costliest commands come first, by their cost; then the
    /// other findings, by what is at stake.
    pub findings: Vec<Finding>,
    /// What they rest on, and what would tell more.
    pub notes: Vec<String>,
}

/// What a rule says of one row, or of a run of them.
struct Remark {
    rule: &'static str,
    rows: Vec<usize>,
    /// These two are in the unit of the [`Cost`].
    cost: Option<f64>,
    stake: Option<f64>,
    title: String,
    evidence: String,
    advice: String,
    /// Whether it lacks a verdict for want of an experiment.
    is_untested: bool,
}

/// Whether `gpa run` measured a program that has no frames as one, so that its rows repeat a few kernels.
pub fn never_presents(results: &Results) -> bool {
    results.pictures.iter().all(|picture| picture.frames.is_empty())
        && results.rows().all(|row| row.frame() == 0)
        && results.rows().any(|row| row.attribute("command").is_some())
}

/// Gives each row the attribute `bound`, where the evidence tells its limit.
pub fn set_bounds(results: &mut Results) {
    let Some(cost) = Cost::of(results) else { return };
    let table = Table::new(results);
    let frames = facts::frames(&table, cost);
    let costliest = frames.iter().flat_map(|frame| frame.costliest());
    let bounds: HashMap<_, _> =
        costliest.filter_map(|one| Some((one.row.index(), bound::of(&one)?.name()))).collect();
    results.set_attribute("bound", |row| bounds.get(&row.index()));
}

/// Applies the rules to whatever counters the results have. `gpa run --explain` measures all that
/// they use.
pub fn explain(results: &Results) -> Explanation {
    let Some(cost) = Cost::of(results) else {
        let notes =
            vec!["there is no cost to explain; `gpa run --explain` measures what it takes".into()];
        return Explanation { notes, ..Explanation::default() };
    };
    let (mut findings, by_pipeline) = (Vec::new(), never_presents(results));
    let shaders = evidence::HotSpots::new(results);
    for frame in facts::frames(&Table::new(results), cost) {
        let limits =
            frame.costliest().filter_map(|one| evidence::limit(&frame, &one, &shaders)).collect();
        let limits = if by_pipeline { joined(results, limits) } else { limits };
        let mut others = joined(results, rules::all(&frame, &shaders));
        let floor = (LEAST_SHARE * frame.total).max(cost.resolution());
        others.retain(|one| one.stake.is_none_or(|stake| stake >= floor));
        others.sort_by(|a, b| b.stake.unwrap_or(0.0).total_cmp(&a.stake.unwrap_or(0.0)));
        let all = limits.into_iter().chain(others);
        findings.extend(all.filter_map(|remark| finding(results, &frame, remark)));
    }
    Explanation { findings, notes: cost.notes(results) }
}

/// Joins the remarks that say the same of one pipeline, and sorts them by their cost.
fn joined(results: &Results, mut remarks: Vec<Remark>) -> Vec<Remark> {
    let by_cost = |a: &Remark, b: &Remark| b.cost.unwrap_or(0.0).total_cmp(&a.cost.unwrap_or(0.0));
    remarks.sort_by(by_cost);
    let (mut all, mut positions) = (Vec::<Remark>::new(), BTreeMap::new());
    let mut titles = HashMap::new();
    for remark in remarks {
        let pipeline = results.row(remark.rows[0]).and_then(|row| row.attribute("pipeline"));
        let key = pipeline.filter(|_| remark.rows.len() == 1).map(|hash| {
            // Only a kernel's costliest runs have experiments.
            let first = titles.entry(hash).or_insert_with(|| remark.title.clone());
            (hash, if remark.is_untested { first.clone() } else { remark.title.clone() })
        });
        let position = key.map_or(all.len(), |key| *positions.entry(key).or_insert(all.len()));
        match all.get_mut(position) {
            None => all.push(remark),
            Some(first) => {
                let add =
                    |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b);
                (first.cost, first.stake) =
                    (add(first.cost, remark.cost), add(first.stake, remark.stake));
                first.rows.extend(remark.rows);
            }
        }
    }
    all.sort_by(by_cost);
    all
}

fn finding(results: &Results, frame: &Frame<'_>, remark: Remark) -> Option<Finding> {
    let Remark { rule, rows, cost, stake, title, evidence, advice, .. } = remark;
    let mut subject = short_name(results.row(rows[0])?);
    if rows.len() > 1 {
        subject += &format!(" and {} like it", counted(rows.len() - 1, "other"));
    }
    // A comma would join the row's number to a count's digits.
    subject.extend(cost.map(|cost| match frame.cost {
        Cost::Arithmetic => format!(" ({})", frame.cost.text(cost)),
        _ => format!(", {}", frame.cost.text(cost)),
    }));
    let stake = stake.filter(|&stake| frame.total > 0.0 && stake >= frame.cost.resolution());
    Some(Finding {
        rule,
        frame: frame.number,
        rows,
        subject,
        title,
        evidence,
        advice,
        nanoseconds: stake.filter(|_| frame.cost != Cost::Arithmetic),
        share: stake.map(|stake| (stake / frame.total).min(1.0)),
    })
}

fn short_name(row: Row<'_>) -> String {
    match row.kind() {
        gpa_core::SampleKind::RenderPass => crate::text::sample_path(row),
        kind => format!("{kind} {}", row.id()),
    }
}

impl Command<'_> {
    fn remark(
        &self,
        rule: &'static str,
        stake: Option<f64>,
        [title, evidence, advice]: [&str; 3],
    ) -> Remark {
        let (rows, cost) = (vec![self.row.index()], self.cost());
        Remark {
            rule,
            rows,
            cost,
            stake,
            title: title.into(),
            evidence: evidence.into(),
            advice: advice.into(),
            is_untested: false,
        }
    }
}
