use std::time::Duration;

use gpa_core::{
    Error, ListState, MissingKind,
    testing::{Commands, Simulator},
};

use crate::support::*;

#[test]
fn passes_with_different_ids_are_an_error_that_names_both_and_the_rest_can_be_read() {
    let mut session = session(&BOTH);
    for pass in session.passes() {
        let mut list = Recorder::new(&pass);
        list.draw(7 + pass.index() as u32, 1).draw(1, 5);
        list.run(&pass);
    }
    let error = session.end().unwrap_err().to_string();
    assert!(
        error.starts_with("pass 0 has samples [7] that pass 1 lacks, and pass 1 has samples [8]")
    );
    assert_error!(session.wait(NOW), Error::SessionNotEnded);
    let results = session.partial(NOW);
    let absent = Err(MissingKind::NotRecorded);
    assert_eq!(ids(&results), [7, 1, 8]);
    assert_eq!(column(&results, "GPUTime"), [Ok(1), Ok(5), absent]);
    assert_eq!(column(&results, "IAVertices"), [absent, Ok(5), Ok(1)]);
    assert_eq!(results.sample(8).unwrap().label(), "sample 8");
}

#[test]
fn the_same_command_buffer_is_recorded_again_for_the_next_pass() {
    let (mut session, commands) = (session(&BOTH), Commands::new());
    for pass in session.passes().rev() {
        commands.reset();
        let list = pass.begin_list(commands.clone()).unwrap();
        let mut recorder = Recorder { list, commands: commands.clone() };
        recorder.draw(1, 6);
        recorder.run(&pass);
    }
    assert_both(&session.end().unwrap().wait(NOW).unwrap(), &[6]);
}

#[test]
fn a_list_that_is_never_submitted_is_not_ready_and_others_can_be_read() {
    let mut session = session(&["GPUTime"]);
    let pass = session.pass(0).unwrap();
    let (mut late, mut prompt) = (Recorder::new(&pass), Recorder::new(&pass));
    late.draw(1, 3);
    prompt.draw(2, 4);
    prompt.run(&pass);
    let late = late.end();
    let error = session.end().unwrap().wait(Duration::from_millis(10)).unwrap_err();
    assert!(matches!(&error, Error::NotReady { list } if list == late.name()), "{error}");
    assert_eq!(column(&session.partial(NOW), "GPUTime"), [Ok(4), Err(MissingKind::NotReady)]);

    let submission = pass.submission([&late]).unwrap();
    assert_error!(pass.submission([&late]), Error::AlreadyUsed { .. });
    assert!(session.poll().unwrap().is_none());
    assert_error!(session.wait(Duration::from_millis(10)), Error::NotReady { .. });
    submission.run();
    assert_eq!(counts(&session.poll().unwrap().unwrap(), "GPUTime"), [4, 3]);
}

#[test]
fn results_collected_twice_are_the_same_and_the_next_frame_has_its_own() {
    let mut session = session(&BOTH);
    let first = replay(&mut session, |list, _| _ = list.draw(1, 3));
    assert_eq!(session.wait(NOW).unwrap(), first);
    let old_pass = session.pass(0).unwrap();
    assert_error!(old_pass.begin_list(Commands::new()), Error::PassClosed { pass: 0 });
    session.restart();
    let second = replay(&mut session, |list, _| _ = list.draw(1, 8));
    assert_both(&second, &[8]);
    assert_eq!(second.row(0).unwrap().frame(), 1);
    assert_eq!(first.row(0).unwrap().flat(), [3u64.to_ne_bytes(); 2].concat());
}

#[test]
fn a_pass_says_whether_it_is_complete_ready_and_collected() {
    let mut session = session(&BOTH);
    let pass = session.pass(1).unwrap();
    let state = || (pass.is_complete(), pass.is_ready(), pass.is_collected());
    let mut list = Recorder::new(&pass);
    list.draw(5, 2).draw(4, 3);
    assert_eq!((state(), pass.lists()[0].1), ((false, false, false), ListState::Recording));
    assert_error!(session.end(), Error::PassNotRecorded { pass: 0 });
    let submission = pass.submission([list.end()]).unwrap();
    assert_eq!((state(), pass.lists()[0].1), ((true, false, false), ListState::Used));
    submission.run();
    assert_eq!(state(), (true, true, false));
    let samples = pass.samples();
    assert_eq!(state(), (true, true, true));
    assert_eq!((samples.sample(4).unwrap().index(), samples.row(0).unwrap().id()), (1, 5));
    assert_eq!(counts(&samples, "IAVertices"), [2, 3]);
    assert!(pass.has_sample(4) && !pass.has_sample(6));
}

#[test]
fn an_unended_list_is_reported_and_an_aborted_session_starts_afresh() {
    let mut session = session(&["GPUTime"]);
    let pass = session.pass(0).unwrap();
    let mut list = Recorder::new(&pass);
    list.draw(1, 1);
    assert_error!(session.end(), Error::ListNotEnded { .. });
    session.abort();
    list.run(&pass);
    assert_error!(session.end(), Error::PassClosed { .. });
    assert!(session.partial(NOW).is_empty());
    session.restart();
    assert_eq!(counts(&replay(&mut session, |list, _| _ = list.draw(1, 2)), "GPUTime"), [2]);
}

#[test]
fn a_timestamp_that_wraps_inside_a_sample_gives_the_right_duration() {
    for bits in [32, 36, 64] {
        let context = Simulator::new().unwrap().timestamp_bits(bits).context();
        let results = replay(&mut context.session(["Timing"]).begin().unwrap(), |list, _| {
            list.commands.set_clock((u64::MAX >> (64 - bits)) - 50);
            list.draw(1, 20).draw(2, 100).draw(3, 5);
        });
        assert_eq!(counts(&results, "GPUTime"), [20, 100, 5]);
        assert_eq!(counts(&results, "ExecutionStart"), [0, 20, 120]);
    }
}

#[test]
fn an_end_timestamp_before_its_begin_is_invalid() {
    let results = replay(&mut session(&["GPUTime"]), |list, _| {
        list.work(500).begin(1).commands.set_clock(400);
        list.close().draw(2, 3);
    });
    assert_eq!(column(&results, "GPUTime"), [Err(MissingKind::Invalid), Ok(3)]);
}

#[test]
fn repeats_keep_the_median_minimum_and_range_but_not_the_warm_up() {
    let request = context().session(BOTH).repeats(3, 1);
    assert_eq!(request.pass_count().unwrap(), 8);
    let results = replay(&mut request.begin().unwrap(), |list, pass| {
        list.draw(1, pass.repeat().map_or(1000, |repeat| [30, 10, 14][repeat as usize]));
    });
    assert_both(&results, &[14]);
    let spread = results.spread(0).unwrap();
    assert_eq!(
        (results.repeats, spread.minimum.bits(), spread.range.bits()),
        (3, &[10][..], &[20][..])
    );
    assert_error!(context().session(BOTH).repeats(0, 1).begin(), Error::BadRepeats { .. });
}

#[test]
fn columns_are_found_replaced_and_kept_by_name_in_any_case_among_few_or_many() {
    use gpa_core::{Column, CounterInfo, DeviceInfo, Results, RowDesc, SampleKind, ValueType};
    for count in [4, 100] {
        let mut results = Results::new(DeviceInfo::default());
        results.push_row(RowDesc::new(0, SampleKind::Draw, "")).unwrap();
        let all = (0..count).map(|number| (format!("Zähler{number}"), number));
        for (name, value) in all.chain([("ZÄHLER1".into(), 7)]) {
            let values = Column::from_bits(ValueType::U64, vec![value]);
            results.push_column(CounterInfo::new(name, ValueType::U64), values, None).unwrap();
        }
        assert_eq!(results.counters().len() as u64, count);
        let backwards: Vec<_> = (1..=count).rev().map(|number| format!("zähler{number}")).collect();
        results.keep_columns(&[&backwards[..], &backwards].concat());
        assert_eq!(results.counters().len() as u64, count - 1);
        assert_eq!(results.counter_index("zähler0"), None);
        assert_eq!(results.counter_index(" zähler1 "), results.counter_index("zähler1"));
        assert_eq!(results.counter_index("Zähler1"), Some(count as usize - 2));
        assert_eq!([counts(&results, "zähler1"), counts(&results, "ZÄHLER3")], [[7], [3]]);
    }
}

#[test]
fn a_million_samples_in_one_pass() {
    let results = replay(&mut session(&["GPUTime"]), |recorder, _| {
        let work = gpa_core::testing::Work::lasting(2);
        let mut all = recorder.list.region(u32::MAX, "all").unwrap();
        for id in 0..1_000_000 {
            let _draw = all.draw(id, "").unwrap();
            recorder.commands.work(work.clone());
        }
    });
    let times = results.columns()[0].bits();
    assert_eq!((times.len(), times[0]), (1_000_001, 2_000_000));
    assert!(times[1..].iter().all(|&time| time == 2));
}
