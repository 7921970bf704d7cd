//! Passes where the driver decides, and only tells how many it needs.

use std::collections::HashMap;

use super::{Bin, Part, Solution, check_passes, union};
use crate::{Catalog, Error, Missing, RawCounter, RawId};

/// A driver that schedules raw counters itself, as with `VK_KHR_performance_query` and CUPTI.
pub trait DriverPasses: Send + Sync {
    /// How many passes it needs for these raw counters, which are of one source and family and
    /// in the catalog's order. An error is the driver's own words.
    fn passes(&self, raw: &[&RawCounter]) -> Result<u32, String>;

    /// Whether a request may be cut into subsets of one pass each. If not, all of it forms one
    /// [`PassGroup`](super::PassGroup), even of one pass, and the driver is asked once.
    fn splittable(&self) -> bool {
        true
    }

    /// Whether it measures one level of nested samples at a time, so that a group takes its passes
    /// once for each level. Only a driver that cannot be [split](Self::splittable) is asked.
    fn replays_each_level(&self) -> bool {
        false
    }

    /// Why it cannot measure a raw counter after all. This is for drivers that take too long to
    /// say so of every counter that they list; see [`Catalog::narrowed_for`].
    fn why_unmeasurable(&self, _raw: &RawCounter) -> Option<Missing> {
        None
    }
}

/// Questions that the search may ask once first fit has given a plan.
const SEARCH_QUESTIONS: usize = 4000;
/// The search recurses once for each part.
const SEARCH_PARTS: usize = 500;

/// Answers are remembered until their questions hold this many raw counters together.
const REMEMBERED: usize = 1 << 20;

/// Asks the driver how many passes it needs, and caches the answers.
pub(super) struct DriverCache<'a> {
    catalog: &'a Catalog,
    answers: HashMap<Part, u32>,
    asked: usize,
    /// How often the driver's passes are replayed.
    levels: u32,
}

impl<'a> DriverCache<'a> {
    pub(super) fn new(catalog: &'a Catalog, depth: u32) -> Self {
        let driver = catalog.entries().driver.as_ref();
        let by_level = driver.is_some_and(|d| !d.splittable() && d.replays_each_level());
        let levels = if by_level { depth.max(1) } else { 1 };
        Self { catalog, answers: HashMap::new(), asked: 0, levels }
    }

    fn splittable(&self) -> bool {
        self.catalog.entries().driver.as_ref().is_some_and(|driver| driver.splittable())
    }

    fn passes<'p>(&mut self, parts: impl IntoIterator<Item = &'p Part>) -> Result<u32, Error> {
        let ids = union(parts);
        if let Some(&passes) = self.answers.get(&ids) {
            return Ok(passes);
        }
        let raw: Vec<&RawCounter> = ids.iter().map(|&id| self.catalog.raw(id)).collect();
        let driver = self.catalog.entries().driver.as_ref();
        let answer = driver.map_or(Err("there is none".to_owned()), |driver| driver.passes(&raw));
        // A counter that the driver knows without measuring still needs a pass to be read in.
        let passes = answer.map_err(Error::Driver)?.max(1).saturating_mul(self.levels);
        self.asked += ids.len();
        if self.asked <= REMEMBERED {
            self.answers.insert(ids, passes);
        }
        Ok(passes)
    }

    /// Cuts one counter's inputs into parts: each fits one pass, or is one raw counter that cannot.
    pub(super) fn split(&mut self, inputs: Vec<RawId>) -> Result<Vec<Part>, Error> {
        if inputs.len() == 1 || !self.splittable() || self.passes([&inputs])? == 1 {
            return Ok(vec![inputs]);
        }
        let singles: Vec<Part> = inputs.into_iter().map(|raw| vec![raw]).collect();
        let singles: Vec<&Part> = singles.iter().collect();
        let (fitting, grouped) = self.partition(&singles)?;
        let bins = self.first_fit(&singles, &fitting)?.into_iter();
        let bins = bins.chain(grouped.into_iter().map(|single| vec![single]));
        Ok(bins.map(|bin| union(bin.iter().map(|&single| singles[single]))).collect())
    }

    /// The parts that fit one pass, and the others.
    fn partition(&mut self, parts: &[&Part]) -> Result<(Vec<usize>, Vec<usize>), Error> {
        let (mut fitting, mut grouped) = (Vec::new(), Vec::new());
        for (index, &part) in parts.iter().enumerate() {
            let fits = self.splittable() && self.passes([part])? == 1;
            if fits { &mut fitting } else { &mut grouped }.push(index);
        }
        Ok((fitting, grouped))
    }

    fn fits(&mut self, parts: &[&Part], bin: &[usize], part: usize) -> Result<bool, Error> {
        Ok(self.passes(bin.iter().chain([&part]).map(|&index| parts[index]))? == 1)
    }

    fn first_fit(&mut self, parts: &[&Part], order: &[usize]) -> Result<Vec<Vec<usize>>, Error> {
        let mut bins: Vec<Vec<usize>> = Vec::new();
        'parts: for &part in order {
            for bin in &mut bins {
                if self.fits(parts, bin, part)? {
                    bin.push(part);
                    continue 'parts;
                }
            }
            bins.push(vec![part]);
            check_passes(bins.len())?;
        }
        Ok(bins)
    }
}

pub(super) fn solve(driver_cache: &mut DriverCache, parts: &[&Part]) -> Result<Solution, Error> {
    let all = driver_cache.passes(parts.iter().copied())? as usize;
    let (mut fitting, grouped) = match all == 1 && driver_cache.splittable() {
        true => ((0..parts.len()).collect(), Vec::new()),
        false => driver_cache.partition(parts)?,
    };
    fitting.sort_by_key(|&part| std::cmp::Reverse(parts[part].len()));
    let subsets = subsets(driver_cache, parts, fitting)?;
    let mut bins: Vec<Bin> =
        subsets.into_iter().map(|parts| Bin { parts, ..Bin::default() }).collect();
    if !grouped.is_empty() {
        let group = Some(driver_cache.passes(grouped.iter().map(|&part| parts[part]))?);
        bins.push(Bin { parts: grouped, group, ..Bin::default() });
    }
    // A driver that schedules greedily can be beaten.
    let planned: usize = bins.iter().map(|bin| bin.group.unwrap_or(1) as usize).sum();
    let reason = format!("the driver needs {all} for these raw counters together");
    Ok(Solution { bins, bound: (all.min(planned), reason) })
}

/// The fewest one-pass subsets that the search finds.
fn subsets(
    driver_cache: &mut DriverCache,
    parts: &[&Part],
    order: Vec<usize>,
) -> Result<Vec<Vec<usize>>, Error> {
    if order.is_empty() {
        return Ok(Vec::new());
    }
    let goal = driver_cache.passes(order.iter().map(|&part| parts[part]))? as usize;
    if goal == 1 {
        return Ok(vec![order]);
    }
    let mut best = driver_cache.first_fit(parts, &order)?;
    let mut search = Search { driver_cache, parts, questions: SEARCH_QUESTIONS };
    while best.len() > goal && order.len() <= SEARCH_PARTS {
        // What first fit placed last is hardest to place, so it goes first.
        let order: Vec<usize> = best.iter().rev().flatten().copied().collect();
        let mut bins = Vec::new();
        if !search.place(&order, &mut bins, best.len() - 1)? {
            break;
        }
        best = bins;
    }
    Ok(best)
}

struct Search<'a, 'c> {
    driver_cache: &'a mut DriverCache<'c>,
    parts: &'a [&'a Part],
    questions: usize,
}

impl Search<'_, '_> {
    fn place(
        &mut self,
        order: &[usize],
        bins: &mut Vec<Vec<usize>>,
        most: usize,
    ) -> Result<bool, Error> {
        let Some((&part, rest)) = order.split_first() else { return Ok(true) };
        for bin in 0..most.min(bins.len() + 1) {
            let Some(left) = self.questions.checked_sub(1) else { return Ok(false) };
            self.questions = left;
            if bin == bins.len() {
                bins.push(Vec::new());
            } else if !self.driver_cache.fits(self.parts, &bins[bin], part)? {
                continue;
            }
            bins[bin].push(part);
            if self.place(rest, bins, most)? {
                return Ok(true);
            }
            bins[bin].pop();
            bins.pop_if(|last| last.is_empty());
        }
        Ok(false)
    }
}
