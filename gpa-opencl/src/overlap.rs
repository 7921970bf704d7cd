//! Sharing time among commands that ran at once.

use gpa_core::backend::Span;

/// For each span, how much of it overlaps no span that ended earlier. Together they make the time
/// in which any was running.
pub(crate) fn own_times(spans: &[Span]) -> Vec<u64> {
    let mut by_end: Vec<_> = spans.iter().enumerate().collect();
    by_end.sort_by_key(|(_, span)| span.end);
    let mut times = vec![0; spans.len()];
    // Disjoint, and in rising order.
    let mut covered: Vec<Span> = Vec::new();
    for (at, span) in by_end {
        let (mut joined, mut own) = (*span, span.end - span.begin);
        while let Some(earlier) = covered.pop_if(|earlier| earlier.end > span.begin) {
            own -= earlier.end - earlier.begin.max(span.begin);
            joined.begin = joined.begin.min(earlier.begin);
        }
        covered.push(joined);
        times[at] = own;
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(spans: &[(u64, u64)]) -> Vec<u64> {
        own_times(&spans.iter().map(|&(begin, end)| Span { begin, end }).collect::<Vec<_>>())
    }

    #[test]
    fn a_long_command_keeps_the_time_before_and_between_the_short_ones_inside_it() {
        assert_eq!(times(&[(0, 100), (40, 50)]), [90, 10]);
        assert_eq!(times(&[(20, 100), (10, 30), (40, 50), (45, 60)]), [50, 20, 10, 10]);
    }

    #[test]
    fn gaps_count_for_none_and_overlaps_for_one() {
        assert_eq!(times(&[(0, 10), (30, 50), (40, 70), (40, 70), (70, 70)]), [10, 20, 20, 0, 0]);
    }
}
