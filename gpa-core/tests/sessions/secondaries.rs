use gpa_core::{Contents, Error, Execution, ListOptions, MissingKind, RenderPass, Subpass};

use crate::support::*;

const AREA: fn() -> RenderPass = || RenderPass::new(2, 2).contents(Contents::Secondaries);

#[test]
fn secondary_samples_are_copied_to_new_ids_in_recording_order() {
    let results = replay(&mut session(&BOTH), |primary, pass| {
        let options = ListOptions::secondary_in(Subpass::new()).repeated();
        let mut secondary = Recorder::with(pass, options);
        secondary.draw(1, 10).work(4).begin(2).draw(3, 30).close();
        let (buffer, ended) = (secondary.commands.clone(), secondary.end());
        let commands = primary.commands.clone();
        primary.begin(100);
        for (id, execution) in
            [(7, Execution::new(&ended)), (8, Execution::copied(&ended, &[11, 12, 13]))]
        {
            primary.list.begin_render_pass(AREA(), || ()).unwrap();
            primary.begin(id).list.execute(&[execution], || commands.execute(&buffer)).unwrap();
            let again = [Execution::copied(&ended, &[21, 22, 23])];
            assert_error!(primary.list.execute(&again, || ()), Error::TwiceInRenderPass { .. });
            primary.close().list.end_render_pass(|| ()).unwrap();
        }
        primary.close();
    });
    assert_eq!(ids(&results), [100, 7, 1, 2, 3, 8, 11, 12, 13]);
    assert_both(&results, &[88, 44, 10, 30, 30, 44, 10, 30, 30]);
    assert_eq!(parents(&results)[6..], [Some(8), Some(8), Some(12)]);
    assert_eq!(results.sample(13).unwrap().label(), "sample 3");
}

#[test]
fn a_parent_is_missing_where_an_unsampled_secondary_could_not_be_counted() {
    let results = replay(&mut session(&BOTH), |primary, _| {
        let (commands, buffer) = (primary.commands.clone(), gpa_core::testing::Commands::new());
        buffer.work(gpa_core::testing::Work::lasting(6).counts(|_| 6));
        primary.begin(1).draw(2, 1);
        primary.list.execute(&[Execution::unsampled()], || commands.execute(&buffer)).unwrap();
        primary.close().begin(3);
        primary.list.execute(&[Execution::inheriting()], || commands.execute(&buffer)).unwrap();
        primary.close();
    });
    assert_eq!(counts(&results, "GPUTime"), [7, 1, 6]);
    assert_eq!(column(&results, "IAVertices"), [Err(MissingKind::Unmeasurable), Ok(1), Ok(6)]);
}

#[test]
fn each_misuse_of_a_secondary_has_its_own_error_and_changes_nothing() {
    let session = session(&BOTH);
    let pass = session.pass(0).unwrap();
    let record = |pass: &SimPass, options, id| {
        let mut list = Recorder::with(pass, options);
        list.draw(id, 1);
        list.end()
    };
    let once = record(&pass, ListOptions::secondary(), 1);
    let repeated = record(&pass, ListOptions::secondary().repeated(), 2);
    let not_secondary = record(&pass, ListOptions::primary(), 3);
    let foreign = record(&session.pass(1).unwrap(), ListOptions::secondary(), 1);
    let mut list = Recorder::new(&pass).list;
    let mut execute = |executions: &[Execution<'_, _>]| list.execute(executions, || ());

    assert_error!(execute(&[Execution::new(&not_secondary)]), Error::NotSecondary { .. });
    assert_error!(execute(&[Execution::new(&foreign)]), Error::WrongPass { pass: 0, .. });
    assert_error!(execute(&[Execution::copied(&once, &[])]), Error::WrongIdCount { .. });
    let clash = [Execution::copied(&once, &[9]), Execution::copied(&repeated, &[3])];
    assert_error!(execute(&clash), Error::DuplicateSample { id: 3, .. });
    execute(&[Execution::copied(&once, &[9]), Execution::new(&repeated)]).unwrap();
    assert_error!(execute(&[Execution::copied(&once, &[10])]), Error::NotRepeated { .. });
    assert_error!(execute(&[Execution::new(&repeated)]), Error::DuplicateSample { id: 2, .. });
    assert_error!(pass.submission([&once]), Error::NotPrimary { .. });
    assert_error!(repeated.discard(), Error::AlreadyUsed { .. });

    list.discard();
    Recorder::new(&pass).list.execute(&[Execution::copied(&once, &[9])], || ()).unwrap();
}

#[test]
fn a_secondary_of_an_earlier_frame_is_refused_with_both_frames() {
    let mut profiler = context().session(["GPUTime"]).frame_profiler().unwrap();
    let stale = Recorder::with(&profiler.begin_frame(), ListOptions::secondary()).end();
    let mut list = Recorder::new(&profiler.begin_frame()).list;
    let error = list.execute(&[Execution::new(&stale)], || ()).unwrap_err().to_string();
    assert!(error.contains("of frame 0 cannot be used in pass 0 of frame 1"), "{error}");
}
