//! Attribution, against a simulated device whose true counts are known.

mod device;
mod thread;

use std::ops::Range;

use device::{BACKGROUND, Conditions, Device, QUANTITIES, SKEW, Work};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{Attempt, Attribution, Reports, Separation, Timeline, Tuning};
use crate::{Value, backend::Reading};

const WORK: [Work; 3] = [
    Work { time: 500, count: 3 },
    Work { time: 90_000, count: 7_000 },
    Work { time: 9_000, count: 41 },
];
/// The stretch of the first gap, which follows those of the first marker.
const FIRST_GAP: usize = 7;

/// For each segment, its three values.
fn read(
    attempt: &Attempt,
    (conditions, reports, timeline): (&Conditions, &Reports, &Timeline),
    segments: &[Range<usize>],
) -> Vec<[Value; 3]> {
    let attribute = || Ok(Attribution::new(reports, timeline, &QUANTITIES, &conditions.limits()));
    let reading = attempt.read(attribute, &QUANTITIES, segments.iter().cloned());
    let Reading::Values { columns, .. } = reading else { panic!("{reading:?}") };
    let row = |row| [0, 1, 2].map(|column: usize| columns[column].iter().nth(row).unwrap());
    (0..segments.len()).map(row).collect()
}

/// Each piece of work by itself, and then all together.
fn segments(work: &[Work]) -> Vec<Range<usize>> {
    (0..work.len()).map(|gap| gap..gap + 1).chain(std::iter::once(0..work.len())).collect()
}

fn gap_time(conditions: &Conditions, tuning: &Tuning) -> u64 {
    u64::from(tuning.spacing().timestamps - 1) * conditions.limits().timestamp_time
}

fn measure(
    attempt: &Attempt,
    conditions: &Conditions,
    tuning: &mut Tuning,
    work: &[Work],
) -> Vec<[Value; 3]> {
    let device = Device::run(conditions, gap_time(conditions, tuning), work);
    let (reports, timeline) = (&device.reports(), &device.timeline);
    let attribution = Attribution::new(reports, timeline, &QUANTITIES, &conditions.limits());
    tuning.learn(reports, timeline, &attribution, tuning.spacing().timestamps);
    read(attempt, (conditions, reports, timeline), &segments(work))
}

/// Checks that each value is right or missing, and returns how many are missing.
fn missing(values: &[[Value; 3]], work: &[Work]) -> usize {
    for (segment, [count, rate, memory]) in segments(work).into_iter().zip(values) {
        let own = || work[segment.clone()].iter();
        let (expected, time) =
            own().fold((0, 0), |(count, time), one| (count + one.count, time + one.time));
        assert_eq!(count.as_u64().unwrap_or(expected), expected, "{segment:?}");
        // The background of the work's own time counts, and that of the gaps does not.
        if let Some(memory) = memory.as_f64() {
            assert!(
                (memory - expected as f64 - BACKGROUND * time as f64).abs() < 0.51,
                "{segment:?}: {memory}"
            );
        }
        if let Some(rate) = rate.as_f64() {
            assert!((rate * time as f64 - expected as f64).abs() < 1e-3, "{segment:?}: {rate}");
        }
    }
    values.iter().flatten().filter(|value| value.missing().is_some()).count()
}

fn work() -> impl Strategy<Value = Work> {
    let time = prop_oneof![2..3_000u64, 3_000..40_000u64, 40_000..300_000u64];
    (time, 1..100_000u64).prop_map(|(time, count)| Work { time, count })
}

fn quiet() -> impl Strategy<Value = Conditions> {
    let (offset, skew) =
        (prop_oneof![Just(0), -20_000..20_000i64, -900_000..900_000i64], SKEW as i64);
    let period = prop::sample::select(vec![2_000, 4_000, 8_000, 16_000]);
    (period, offset, 20_000..400_000u64, [-skew..=skew, -skew..=skew, -skew..=skew], any::<bool>())
        .prop_map(|(period, offset, lead, skews, shows_switches)| Conditions {
            period,
            offset,
            lead,
            skews,
            shows_switches,
            ..Conditions::quiet()
        })
}

fn disturbed() -> impl Strategy<Value = Conditions> {
    let intrusions = vec((0..40usize, 0..100u64, work()), 0..4);
    (quiet(), intrusions, vec((0..1000usize, 1..12usize), 0..3))
        .prop_map(|(quiet, intrusions, losses)| Conditions { intrusions, losses, ..quiet })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::with_cases(1000) })]

    /// An offset that is not 0 may need longer gaps, which the first runs teach.
    #[test]
    fn a_quiet_device_gives_every_value(conditions in quiet(), work in vec(work(), 1..12)) {
        let mut tuning = Tuning::new(conditions.limits());
        let mut run = || missing(&measure(&Attempt::default(), &conditions, &mut tuning, &work), &work);
        prop_assert!((0..3).any(|_| run() == 0));
    }

    #[test]
    fn each_value_is_right_or_missing_over_retries(
        runs in vec(disturbed(), 1..4),
        work in vec(work(), 1..12),
    ) {
        let (mut earlier, mut before) = (None, usize::MAX);
        for conditions in &runs {
            let (attempt, mut tuning) = (Attempt::default(), Tuning::new(conditions.limits()));
            earlier.iter().for_each(|earlier| attempt.follow(earlier));
            let lacking = missing(&measure(&attempt, conditions, &mut tuning, &work), &work);
            prop_assert!(lacking <= before);
            (earlier, before) = (Some(attempt), lacking);
        }
    }
}

/// Each segment's count, or its reason.
fn outcomes(values: &[[Value; 3]], column: usize) -> Vec<Result<u64, String>> {
    let outcome =
        |value: &Value| value.as_u64().ok_or_else(|| value.missing().unwrap().reason().to_owned());
    values.iter().map(|row| outcome(&row[column])).collect()
}

/// The outcomes of [`WORK`] on a quiet device, after a change to what is known of it.
fn changed(
    column: usize,
    change: impl FnOnce(&mut Reports, &mut Timeline),
) -> Vec<Result<u64, String>> {
    let conditions = &Conditions::quiet();
    let mut device = Device::run(conditions, 19_000, &WORK);
    let mut reports = device.reports();
    change(&mut reports, &mut device.timeline);
    outcomes(
        &read(&Attempt::default(), (conditions, &reports, &device.timeline), &segments(&WORK)),
        column,
    )
}

fn within(reports: &Reports, time: Range<u64>) -> Range<usize> {
    reports.within(time.start.into()..time.end.into())
}

#[test]
fn another_process_costs_only_the_work_that_it_interrupts_and_a_retry_finds_that() {
    for shows_switches in [true, false] {
        let run = |attempt: &Attempt, stretch: usize| {
            let intrusions = vec![(FIRST_GAP + stretch, 50, Work { time: 5_000, count: 99 })];
            let conditions = Conditions { shows_switches, intrusions, ..Conditions::quiet() };
            outcomes(
                &measure(attempt, &conditions, &mut Tuning::new(conditions.limits()), &WORK),
                0,
            )
        };
        let [first, second] = [(); 2].map(|()| Attempt::default());
        let why = || Err("another process used the GPU meanwhile".to_owned());
        assert_eq!(run(&first, 3), [Ok(3), why(), Ok(41), why()]);
        assert!(first.is_worth_repeating());
        second.follow(&first);
        assert_eq!(run(&second, 5), [Ok(3), Ok(7_000), Ok(41), Ok(7_044)]);
        assert!(!second.is_worth_repeating());
    }
}

#[test]
fn retries_end_when_they_gain_nothing() {
    let conditions =
        Conditions { intrusions: vec![(FIRST_GAP + 3, 50, WORK[0])], ..Conditions::quiet() };
    let attempts = std::iter::successors(Some(Attempt::default()), |earlier| {
        measure(earlier, &conditions, &mut Tuning::new(conditions.limits()), &WORK);
        let next = earlier.is_worth_repeating().then(Attempt::default)?;
        next.follow(earlier);
        Some(next)
    });
    assert_eq!(attempts.count(), 3);
}

#[test]
fn draws_that_run_together_are_both_missing_and_their_parent_is_not() {
    let why =
        || Err("its work cannot be told apart from its neighbour's in the render pass".to_owned());
    let overlapping = changed(0, |reports, timeline| {
        let gap = &mut timeline.gaps[1];
        gap.separation = Separation::Likely;
        let inner = within(reports, gap.begin + SKEW..gap.end - SKEW).start;
        let later = within(reports, gap.end..gap.end + 20_000).start;
        reports.activity[inner].shaders = true;
        reports.values[0].swap(inner, later);
    });
    let unseparated = changed(0, |_, timeline| timeline.gaps[1].separation = Separation::None);
    for outcomes in [overlapping, unseparated] {
        assert_eq!(outcomes, [why(), why(), Ok(41), Ok(7_044)]);
    }
}

#[test]
fn each_other_failure_has_its_reason() {
    let in_gap = |reports: &Reports, timeline: &Timeline| {
        within(reports, timeline.gaps[3].begin + SKEW..timeline.gaps[3].end - SKEW).start
    };
    type Change = fn(&mut Reports, &mut Timeline, usize);
    let cases: [(usize, Change, &str); 8] = [
        (0, |reports, _, at| reports.activity[at].shaders = true, "other work ran"),
        (0, |reports, _, at| reports.values[0][at] = 1.0, "went on counting"),
        (2, |reports, _, at| reports.activity[at - 1].transfers = true, "transfers of another"),
        (2, |reports, _, at| reports.values[2][at] = 1e6, "transfers of another"),
        (0, |reports, _, at| reports.values[0][at - 1] = f64::NAN, "no value"),
        (0, |_, timeline, _| timeline.gaps[3].end = timeline.gaps[3].begin + 2_000, "too short"),
        (0, |reports, _, at| reports.ends.truncate(at), "buffer was full"),
        (0, |reports, _, _| reports.activity.fill(Default::default()), "could not be matched"),
    ];
    for (column, change, reason) in cases {
        let outcomes = changed(column, |reports, timeline| {
            change(reports, timeline, in_gap(reports, timeline))
        });
        assert!(
            outcomes[2].as_ref().is_err_and(|why| why.contains(reason)),
            "{reason}: {outcomes:?}"
        );
    }
}

#[test]
fn long_work_gets_a_longer_period_and_room_for_all_of_its_reports() {
    let mut tuning = Tuning::new(Conditions::quiet().limits());
    let short = tuning.spacing();
    tuning.expect(Some(std::time::Duration::from_millis(400)));
    let long = tuning.spacing();
    assert_eq!([short.period, long.period], [8_000, 128_000]);
    assert!(u64::from(long.timestamps) * 600 > 2 * long.period);
    assert!(tuning.capacity(long.period, 100) * long.period > 400_000_000 + 100 * 2 * long.period);
}
