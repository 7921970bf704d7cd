//! Puts counts beside a module's source, or beside its disassembly.

mod debug_info;
mod disassembly;
mod hot_spots;
mod source;
mod totals;

use std::{collections::BTreeMap, fmt, sync::Arc};

use debug_info::DebugInfo;
use disassembly::Disassembler;
pub use hot_spots::{HotSpot, Site};
use totals::Totals;

use crate::{BlockCount, EntryPoint, Error, Work, shader::Parsed};

/// What was counted for one entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// The entry point, with the specialization that it ran with.
    pub entry: EntryPoint,
    /// Its counts, in any order. Those of one block add up, and those of no block are ignored.
    pub blocks: Vec<BlockCount>,
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The file's name, as the compiler was given it.
    pub file: Arc<str>,
    /// The number of the line, from 1.
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.file {
            "" => write!(f, "line {}", self.line),
            file => write!(f, "{file}:{}", self.line),
        }
    }
}

/// A line of source, or an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Where it is in the source, if the module tells.
    pub place: Option<Place>,
    /// Its text, with no control characters but tabs.
    pub text: String,
    /// How often its most frequent instruction ran. `None` if it has no code that was profiled.
    pub executions: Option<u64>,
    /// The work of all its executions.
    pub work: Work,
}

/// A module's text with its counts. The work of the lines adds up to that of the profiles.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// The lines. After the source come lines for any work that lies outside it.
    pub lines: Vec<Line>,
    /// Whether they are source, and not disassembly.
    pub has_source: bool,
    hot_spots: Vec<HotSpot>,
}

impl Listing {
    /// The lines that did work, and the blocks that did and have no line, by falling
    /// [`Work::weight`].
    pub fn hot_spots(&self) -> Vec<HotSpot> {
        self.hot_spots.clone()
    }
}

/// Lists a module with the sum of its profiles.
pub fn listing(code: &[u32], profiles: &[Profile]) -> Result<Listing, Error> {
    let parsed = Parsed::new(code)?;
    let totals = Totals::new(&parsed, profiles)?;
    let debug_info = DebugInfo::new(&parsed);
    let mut sites = hot_spots::by_site(&parsed, &debug_info, &totals);
    let mut lines = source::lines(&debug_info.files);
    for line in &mut lines {
        if let Some(spot) = line.place.clone().and_then(|place| sites.get_mut(&Site::Line(place))) {
            (line.executions, line.work) = (Some(spot.executions), spot.work);
            spot.text = Some(line.text.trim().to_owned());
        }
    }
    // Text is of no use without line numbers, which some compilers leave out.
    let has_source = !lines.is_empty() && debug_info.locations.iter().any(Option::is_some);
    if has_source {
        lines.extend(outside_source(&sites));
    } else {
        lines = disassemble(&parsed, &debug_info, &totals);
    }
    let mut hot_spots: Vec<_> = sites.into_values().filter(|it| it.work.weight() > 0).collect();
    hot_spots.sort_by_key(|spot| std::cmp::Reverse(spot.work.weight()));
    Ok(Listing { lines, has_source, hot_spots })
}

fn outside_source(sites: &BTreeMap<Site, HotSpot>) -> impl Iterator<Item = Line> {
    sites.values().filter(|spot| spot.text.is_none() && spot.work.weight() > 0).map(|spot| Line {
        place: match &spot.site {
            Site::Line(place) => Some(place.clone()),
            Site::Block(_) => None,
        },
        text: format!("// {spot}"),
        executions: Some(spot.executions),
        work: spot.work,
    })
}

fn disassemble(parsed: &Parsed<'_>, debug_info: &DebugInfo, totals: &Totals) -> Vec<Line> {
    let mut disassembler = Disassembler::new(parsed.module.code);
    let lines = parsed.instructions.iter().enumerate().map(|(at, &instruction)| Line {
        place: debug_info.locations[at].as_ref().map(|location| location.place.clone()),
        text: printable(&disassembler.text(instruction)),
        executions: totals.0[at].map(|total| total.executions),
        work: totals.0[at].map(|total| total.work).unwrap_or_default(),
    });
    lines.collect()
}

/// A module's strings must not act on the terminal that shows them.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}
