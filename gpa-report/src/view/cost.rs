//! What "costliest" means when the user does not say.

use gpa_core::{DeviceKind, Results};
use gpa_counters::shader_work::ALU_OPS;

use super::isolation::{Isolation, is_isolated_time};
use crate::{numbers::finite, text::is_nanoseconds, tree::Tree};

/// The counter among `candidates` to rank by: time, or a count where time is absent or unreliable.
pub(super) fn cost_counter(results: &Results, tree: &Tree, candidates: &[usize]) -> Option<usize> {
    let (counters, columns) = (results.counters(), results.columns());
    let measured = || {
        let has_a_number =
            |&at: &usize| (0..results.len()).any(|row| finite(&columns[at], row).is_some());
        candidates.iter().copied().filter(has_a_number)
    };
    let named = |name| measured().find(|&at| counters[at].name.eq_ignore_ascii_case(name));
    let isolated = || {
        let at = measured().find(|&at| is_isolated_time(&counters[at]))?;
        Isolation::new(results, tree)?.can_rank().then_some(at)
    };
    let time = || isolated().or_else(|| named("GPUTime")).or_else(|| named("ExecutionDuration"));
    // Arithmetic is the best stand-in for time, and then the busiest stage. `CInvocations` is the clipper.
    let count = || {
        let weight = |at: usize| {
            let name = &counters[at].name;
            let amount: f64 = tree.roots().filter_map(|row| finite(&columns[at], row)).sum();
            let closeness = [name == ALU_OPS, name.ends_with("SInvocations")];
            (closeness.map(|is_so| is_so && amount > 0.0), amount as u64)
        };
        let counts =
            measured().filter(|&at| counters[at].additive && !is_nanoseconds(&counters[at]));
        counts.min_by_key(|&at| std::cmp::Reverse(weight(at)))
    };
    let best = match results.device.kind {
        DeviceKind::Cpu => count().or_else(time),
        _ => time().or_else(count),
    };
    best.or_else(|| measured().next())
}
