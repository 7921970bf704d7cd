//! Which parts need a counter, and how the counts of the others follow from those.
//!
//! Take each part as an edge between two junctions, where a junction joins the ends of parts to the
//! starts of their successors. As much enters a junction as leaves it, so the edges of a spanning
//! tree follow from the rest (Knuth and Stevenson's method). No branch has to be split for that.

use std::cmp::Reverse;

use crate::{
    shader::{Function, Part},
    work::Amounts,
};

/// Adds one value to another, or subtracts it.
#[derive(Clone, Copy, Debug)]
struct Step {
    to: usize,
    from: usize,
    sign: i8,
}

impl Step {
    fn apply(self, sum: &mut u64, value: u64) {
        *sum = sum.wrapping_add(value.wrapping_mul(self.sign as u64));
    }
}

/// Steps over a list of values: the count of each part, then the surplus of each junction.
#[derive(Clone, Debug)]
pub(super) struct Flow {
    /// The parts that have a counter, in ascending order.
    pub(super) counted: Vec<usize>,
    steps: Vec<Step>,
    values: usize,
}

impl Flow {
    pub(super) fn new(functions: &[Function], parts: &[Part<'_>]) -> Self {
        let mut flow = Self { counted: Vec::new(), steps: Vec::new(), values: parts.len() };
        functions.iter().for_each(|function| flow.add(function, parts));
        flow.counted.sort_unstable();
        flow
    }

    fn add(&mut self, function: &Function, all: &[Part<'_>]) {
        let (first, parts) = (function.parts.start, &all[function.parts.clone()]);
        let (edges, outside) = junctions(function, parts);
        let base = self.values;
        self.values += 2 * parts.len() + 1;

        // The deepest loops go into the tree first, so that counters land where they run least.
        let mut order = Vec::from_iter(0..parts.len());
        order.sort_by_key(|&at| Reverse((parts[at].loop_depth, at)));
        let mut joined = Sets::new(2 * parts.len() + 1);
        let mut tree = vec![Vec::new(); 2 * parts.len() + 1];
        for at in order {
            let [start, end] = edges[at];
            if joined.join(start, end) {
                tree[start].push((at, end));
                tree[end].push((at, start));
            } else {
                self.counted.push(first + at);
                self.steps.push(Step { to: base + start, from: first + at, sign: -1 });
                self.steps.push(Step { to: base + end, from: first + at, sign: 1 });
            }
        }
        let call = |&from| Step { to: base + edges[0][0], from, sign: 1 };
        self.steps.extend(function.callers.iter().map(call));

        // The outside is a root, since nothing is known of its balance.
        let (mut is_seen, mut descent) = (vec![false; tree.len()], Vec::new());
        for root in [outside].into_iter().chain(0..tree.len()) {
            let mut pending = vec![root];
            while let Some(parent) = pending.pop() {
                is_seen[parent] = true;
                for &(at, child) in tree[parent].iter().filter(|&&(_, child)| !is_seen[child]) {
                    descent.push((at, parent, child));
                    pending.push(child);
                }
            }
        }
        for (at, parent, child) in descent.into_iter().rev() {
            let sign = if edges[at][0] == child { 1 } else { -1 };
            self.steps.push(Step { to: first + at, from: base + child, sign });
            self.steps.push(Step { to: base + parent, from: base + child, sign: 1 });
        }
    }

    /// A list that starts with the count of each part, modulo 2⁶⁴.
    pub(super) fn solve(&self, counters: &[u64]) -> Vec<u64> {
        let mut values = vec![0; self.values];
        self.counted.iter().zip(counters).for_each(|(&part, &count)| values[part] = count);
        for &step in &self.steps {
            let value = values[step.from];
            step.apply(&mut values[step.to], value);
        }
        values
    }

    /// What one count on each counter adds to the total work, modulo 2⁶⁴, given each part's work.
    pub(super) fn weights(&self, mut work: Vec<Amounts>) -> Vec<Amounts> {
        // The steps are linear, so running them backwards gives their coefficients.
        work.resize(self.values, Amounts::default());
        for &step in self.steps.iter().rev() {
            let amounts = work[step.to];
            work[step.from].iter_mut().zip(amounts).for_each(|(sum, it)| step.apply(sum, it));
        }
        self.counted.iter().map(|&part| work[part]).collect()
    }
}

/// The junctions at the start and end of each part, and the one that stands for the outside.
fn junctions(function: &Function, parts: &[Part<'_>]) -> (Vec<[usize; 2]>, usize) {
    let (start, end, outside) = (|at| 2 * at, |at| 2 * at + 1, 2 * parts.len());
    let mut sets = Sets::new(outside + 1);
    // A function with callers runs as often as its calls, which are known by then.
    if function.callers.is_empty() {
        sets.join(outside, start(0));
    }
    for (at, part) in parts.iter().enumerate() {
        for successor in &part.successors {
            sets.join(end(at), start(successor - function.parts.start));
        }
        if part.leaves_function {
            sets.join(end(at), outside);
        }
    }
    let edges = (0..parts.len()).map(|at| [sets.find(start(at)), sets.find(end(at))]).collect();
    (edges, sets.find(outside))
}

/// Disjoint sets, as the parent of each element.
struct Sets(Vec<usize>);

impl Sets {
    fn new(elements: usize) -> Self {
        Self((0..elements).collect())
    }

    fn find(&mut self, mut at: usize) -> usize {
        while self.0[at] != at {
            self.0[at] = self.0[self.0[at]];
            at = self.0[at];
        }
        at
    }

    /// Whether they were apart.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a] = b;
        a != b
    }
}
