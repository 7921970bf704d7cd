//! Work by source line, or by block where there is no line.

use std::{collections::BTreeMap, fmt, sync::Arc};

use spirv::Op;

use super::{Place, debug_info::DebugInfo, totals::Totals};
use crate::{Work, shader::Parsed};

/// Where work was done. It is shown as `blur.frag:12` or `block %27`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    /// A line of source.
    Line(Place),
    /// The block with this label.
    Block(u32),
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(place) => place.fmt(f),
            Self::Block(label) => write!(f, "block %{label}"),
        }
    }
}

/// A line or block, with its work. It is shown as `blur.frag:12: sum += tap(i);`, or without source
/// as `block %27 in main, in a loop`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HotSpot {
    /// Where it is.
    pub site: Site,
    /// The source line without its indentation, if the module has it.
    pub text: Option<String>,
    /// The name of its function, or an id such as `%4`.
    pub function: Arc<str>,
    /// Whether it lies in a loop, or in a function that is called from one.
    pub in_loop: bool,
    /// How often its most frequent instruction ran.
    pub executions: u64,
    /// The work of all its executions.
    pub work: Work,
}

impl fmt::Display for HotSpot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { site, function, .. } = self;
        match &self.text {
            Some(text) => write!(f, "{site}: {text}"),
            None if self.in_loop => write!(f, "{site} in {function}, in a loop"),
            None => write!(f, "{site} in {function}"),
        }
    }
}

/// Every site that was profiled, still without its text.
pub(super) fn by_site(
    parsed: &Parsed<'_>,
    debug_info: &DebugInfo,
    totals: &Totals,
) -> BTreeMap<Site, HotSpot> {
    let (mut sites, mut function, mut label) = (BTreeMap::new(), Arc::from(""), 0);
    for (at, instruction) in parsed.instructions.iter().enumerate() {
        match (instruction.op, instruction.operands) {
            (Some(Op::Function), &[_, id, ..]) => function = debug_info.function_name(id),
            (Some(Op::Label), &[id, ..]) => label = id,
            _ => {}
        }
        let Some(total) = totals.0[at] else { continue };
        let site = match &debug_info.locations[at] {
            // This would give the last line of an `if` the count of the block after it.
            Some(location) if location.is_inherited && total.work == Work::default() => continue,
            Some(location) => Site::Line(location.place.clone()),
            None => Site::Block(label),
        };
        let spot = sites.entry(site.clone()).or_insert_with(|| HotSpot {
            site,
            text: None,
            function: function.clone(),
            in_loop: false,
            executions: 0,
            work: Work::default(),
        });
        spot.in_loop |= total.in_loop;
        spot.executions = spot.executions.max(total.executions);
        spot.work += total.work;
    }
    sites
}
