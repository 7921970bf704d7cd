//! Depth, children, attributes, frame numbers and spreads, as a reader finds them.

use gpa_core::{FrameSample, SampleDesc};

use crate::support::*;

#[test]
fn a_row_has_its_depth_and_its_children_even_with_other_rows_between_them() {
    let mut session = session(&["GPUTime"]);
    let pass = session.pass(0).unwrap();
    let mut lists = [(); 3].map(|()| Recorder::new(&pass));
    lists[0].begin(1).begin(2).draw(3, 1).close();
    lists[1].draw(4, 1);
    lists[2].list.continue_sample(1).unwrap();
    lists[2].draw(5, 1).close();
    pass.submission(lists.map(Recorder::end)).unwrap().run();
    let results = session.end().unwrap().wait(NOW).unwrap();
    assert_eq!(Vec::from_iter(results.rows().map(|row| row.depth())), [0, 1, 2, 0, 1]);
    let children = results.rows().map(|row| Vec::from_iter(row.children().map(|row| row.id())));
    assert_eq!(Vec::from_iter(children), [&[2, 5][..], &[3], &[], &[], &[]]);
}

#[test]
fn a_frame_sample_has_the_children_and_attributes_of_the_latest_frame() {
    let mut profiler = context().session(["GPUTime"]).frame_profiler().unwrap();
    let frames = [&["bird", "rock"][..], &["tree"], &["rock", "bush"]];
    let [first, second, third] = frames.map(|draws| {
        let pass = profiler.begin_frame();
        let (mut list, frame) = (Recorder::new(&pass), pass.frame().to_string());
        list.begin(0);
        for (id, label) in (1..).zip(draws) {
            let attributes = [("frame", frame.as_str()), ("mesh", label)];
            list.list.begin_sample(SampleDesc::draw(id, label).attributes(&attributes)).unwrap();
            list.close();
        }
        list.close();
        pass.submission([list.end()]).unwrap()
    });
    // The last to finish is not the latest.
    for submission in [second, third, first] {
        submission.run();
        profiler.poll();
    }
    let scene = profiler.find(&["sample 0"]).unwrap();
    assert_eq!(Vec::from_iter(scene.children().map(|child| child.label())), ["rock", "bush"]);
    let [rock, tree] = ["rock", "tree"].map(|label| profiler.find(&["sample 0", label]).unwrap());
    assert_eq!([scene, rock, tree].each_ref().map(FrameSample::depth), [0, 1, 1]);
    assert_eq!([scene, rock, tree].each_ref().map(FrameSample::index), [Some(0), Some(1), None]);
    assert_eq!(Vec::from_iter(rock.attributes()), [("frame", "2"), ("mesh", "rock")]);
    assert_eq!([rock, tree].map(|sample| sample.attribute("mesh")), [Some("rock"), None]);
}

#[test]
fn a_pass_has_the_frame_number_of_its_rows() {
    let mut profiler = context().session(["GPUTime"]).frame_profiler().unwrap();
    profiler.set_enabled(false);
    assert_eq!([(); 2].map(|()| profiler.begin_frame().frame()), [0, 1]);
    profiler.set_enabled(true);
    assert_eq!(profiler.begin_frame().clone().frame(), 2);

    let mut session = session(&BOTH);
    session.restart();
    let results = replay(&mut session, |list, pass| _ = list.draw(pass.frame(), 1));
    assert_eq!(results.sample(1).map(|row| row.frame()), Some(1));
}

#[test]
fn a_spread_is_found_by_name() {
    let mut session = context().session(BOTH).repeats(3, 0).begin().unwrap();
    let results = replay(&mut session, |list, pass| {
        list.draw(1, [4, 9, 5][pass.repeat().unwrap() as usize] + 10 * pass.index() as u64);
    });
    let spread = results.spread_of("iavertices").unwrap();
    assert_eq!([spread.minimum.bits(), spread.range.bits()], [[14], [5]]);
    assert_eq!(results.spread_of("Overdraw"), None);
}
