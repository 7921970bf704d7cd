//! Set cover in which the cost is the most sets taken from any one domain.

use std::collections::{BTreeMap, BTreeSet};

/// Effort, in sets looked at (a few nanoseconds each).
const STEPS: usize = 10_000_000;
/// The search recurses once for each set that it takes.
const DEEPEST: usize = 512;

pub(super) struct Cover {
    pub(super) sets: Vec<u32>,
    /// No cover takes fewer from its fullest domain.
    pub(super) lower_bound: usize,
}

/// Takes at least one set from each of `needs`, none of which is empty.
pub(super) fn solve(needs: &BTreeSet<Vec<u32>>, domains: &[u32]) -> Cover {
    let mut numbers = BTreeMap::new();
    let number = |domain| {
        let next = numbers.len();
        *numbers.entry(domain).or_insert(next)
    };
    let domain_of: Vec<usize> = domains.iter().map(number).collect();
    let mut search = Search {
        taken: Vec::new(),
        load: vec![0; numbers.len()],
        barred: vec![false; domains.len()],
        marks: vec![0; domains.len()],
        mark: 0,
        steps: 0,
        domain_of,
    };
    let forced: BTreeSet<u32> = needs.iter().filter(|need| need.len() == 1).map(|n| n[0]).collect();
    forced.iter().for_each(|&set| search.take(set));
    let mut open: Vec<&[u32]> = needs.iter().map(Vec::as_slice).collect();
    open.retain(|need| !need.iter().any(|set| forced.contains(set)));
    open.sort_by_key(|need| need.len());

    let least = search.fullest();
    search.greedy(&open);
    let (mut best, mut most) = (search.taken.clone(), search.fullest());
    while most > least {
        search.rewind(forced.len());
        match search.complete(&open, most - 1, 0) {
            Some(true) => (best, most) = (search.taken.clone(), search.fullest()),
            Some(false) => break,
            None => {
                search.rewind(forced.len());
                let lower_bound = (least..most).find(|&quota| search.may_complete(&open, quota));
                return Cover { sets: best, lower_bound: lower_bound.unwrap_or(most) };
            }
        }
    }
    Cover { sets: best, lower_bound: most }
}

struct Search {
    domain_of: Vec<usize>,
    taken: Vec<u32>,
    /// Per domain, the sets taken.
    load: Vec<usize>,
    /// Per set, whether an earlier branch has tried every cover that holds it.
    barred: Vec<bool>,
    /// Per set, the last use of [`Self::may_complete`] that counted it.
    marks: Vec<usize>,
    mark: usize,
    steps: usize,
}

impl Search {
    fn take(&mut self, set: u32) {
        self.taken.push(set);
        self.load[self.domain_of[set as usize]] += 1;
    }

    fn rewind(&mut self, taken: usize) {
        self.taken.drain(taken..).for_each(|set| self.load[self.domain_of[set as usize]] -= 1);
    }

    fn fullest(&self) -> usize {
        self.load.iter().copied().max().unwrap_or(0)
    }

    fn choices(&self, need: &[u32], quota: usize) -> impl Iterator<Item = u32> {
        let has_room = move |set: u32| self.load[self.domain_of[set as usize]] < quota;
        need.iter().copied().filter(move |&set| !self.barred[set as usize] && has_room(set))
    }

    /// For the tightest need first, takes the set that meets most needs, from an emptier domain.
    fn greedy(&mut self, open: &[&[u32]]) {
        let mut meets = vec![Vec::new(); self.domain_of.len()];
        for (index, need) in open.iter().enumerate() {
            need.iter().for_each(|&set| meets[set as usize].push(index));
        }
        let mut gain: Vec<usize> = meets.iter().map(Vec::len).collect();
        let mut is_met = vec![false; open.len()];
        for (index, need) in open.iter().enumerate() {
            let rank = |set: &&u32| {
                (self.load[self.domain_of[**set as usize]], usize::MAX - gain[**set as usize])
            };
            let Some(&set) = need.iter().min_by_key(rank).filter(|_| !is_met[index]) else {
                continue;
            };
            self.take(set);
            for &met in &meets[set as usize] {
                if !std::mem::replace(&mut is_met[met], true) {
                    open[met].iter().for_each(|&other| gain[other as usize] -= 1);
                }
            }
        }
    }

    /// Needs that have no set in common each take one, from the room left in their domains.
    fn may_complete(&mut self, open: &[&[u32]], quota: usize) -> bool {
        self.mark += 1;
        let mut room: Vec<usize> =
            self.load.iter().map(|load| quota.saturating_sub(*load)).collect();
        let mut total: usize = room.iter().sum();
        self.steps += room.len();
        let mut choices = Vec::new();
        for need in open {
            self.steps += need.len();
            choices.clear();
            choices.extend(self.choices(need, quota).map(|set| set as usize));
            let Some(domain) = choices.first().map(|&set| self.domain_of[set]) else {
                return false;
            };
            if choices.iter().any(|&set| self.marks[set] == self.mark) {
                continue;
            }
            choices.iter().for_each(|&set| self.marks[set] = self.mark);
            let is_confined = choices.iter().all(|&set| self.domain_of[set] == domain);
            if total == 0 || (is_confined && room[domain] == 0) {
                return false;
            }
            total -= 1;
            room[domain] -= usize::from(is_confined);
        }
        true
    }

    /// Whether `open` can be met with `quota` sets a domain; `None` if the search gave up.
    fn complete(&mut self, open: &[&[u32]], quota: usize, depth: usize) -> Option<bool> {
        let Some(tightest) = open.iter().min_by_key(|need| self.choices(need, quota).count())
        else {
            return Some(true);
        };
        if self.steps > STEPS || depth > DEEPEST {
            return None;
        }
        if !self.may_complete(open, quota) {
            return Some(false);
        }
        let meets = |need: &[u32], set: u32| need.binary_search(&set).is_ok();
        let mut choices: Vec<u32> = self.choices(tightest, quota).collect();
        self.steps += 4 * choices.len() * open.len();
        choices.sort_by_cached_key(|&set| open.iter().filter(|need| !meets(need, set)).count());
        let (taken, mut outcome) = (self.taken.len(), Some(false));
        for &set in &choices {
            self.take(set);
            let rest: Vec<_> = open.iter().copied().filter(|need| !meets(need, set)).collect();
            outcome = self.complete(&rest, quota, depth + 1);
            if outcome != Some(false) {
                break;
            }
            self.rewind(taken);
            self.barred[set as usize] = true;
        }
        choices.iter().for_each(|&set| self.barred[set as usize] = false);
        outcome
    }
}
