//! Captures of several frames: choosing frames, summing by them, and naming their render passes.

use gpa_core::{Picture, Results, SampleKind, Spread};
use gpa_report::{Capture, DiffOptions, GroupBy, TableOptions, diff, write_csv, write_table};

use crate::{scene::*, support::*};

fn csv(results: &Results, options: TableOptions) -> Vec<String> {
    let options = options.counters(["GPUTime"]);
    text(|out| write_csv(results, &options, out)).lines().map(String::from).collect()
}

/// Two frames of a labelled render pass between two without a label, the first in a region.
fn mixed(time: u64) -> Capture {
    let mut results = empty();
    for frame in [1, 2] {
        let region = push(&mut results, frame, None, (SampleKind::Region, "scene"), &[]);
        push(&mut results, frame, Some(region), PASS, &[]);
        push(&mut results, frame, None, (SampleKind::RenderPass, "shadows"), &[]);
        push(&mut results, frame, None, (SampleKind::RenderPass, ""), &[]);
    }
    Capture::new(with(results, "GPUTime", &[1, 1, 2, time].repeat(2)))
}

#[test]
fn an_unlabelled_render_pass_has_one_name_in_every_report() {
    let (capture, old) = (mixed(9), mixed(4));
    let (results, all) = (&capture.results, TableOptions::new);
    let changes = diff(&old.results, results, &DiffOptions::new().counters(["GPUTime"])).unwrap();
    for report in [
        text(|out| write_table(results, &all(), out)),
        text(|out| write_table(results, &all().top(1), out)),
        text(|out| gpa_report::write_trace(&capture, out)),
        text(|out| changes.write_table(out)),
        text(|out| changes.write_json(out)),
        text(|out| changes.write_html("old", "new", out)),
    ] {
        assert!(report.contains("render pass 3") && !report.contains("render pass 2"), "{report}");
    }
    let groups = |key| {
        let lines = csv(results, all().group_by(key)).into_iter().skip(1);
        Vec::from_iter(lines.map(|line| line.split(',').next().unwrap().to_owned()))
    };
    assert_eq!(groups(GroupBy::RenderPass), ["render pass 3", "shadows", "scene / render pass 1"]);
    assert_eq!(groups(GroupBy::Label), ["(no label)", "shadows", "scene"]);
}

#[test]
fn stored_labels_stay_and_the_name_is_a_further_field() {
    let mut capture = mixed(9);
    let expected = [
        "frame,sample,parent,kind,label,GPUTime,name",
        "1,1,0,render-pass,render pass,1,render pass 1",
        "2,1,0,render-pass,render pass,1,render pass 1",
    ];
    assert_eq!(csv(&capture.results, TableOptions::new().filter("label=pass 1")), expected);
    let report = json(|out| gpa_report::write_json(&capture, &TableOptions::new(), out));
    let last = &report["samples"][7];
    assert_eq!([&last["label"], &last["name"]], ["", "render pass 3"]);
    capture.results.set_attribute("name", |_| Some("own"));
    assert!(csv(&capture.results, TableOptions::new())[0].ends_with(",name,sample:name"));
}

#[test]
fn a_render_pass_added_later_gets_the_next_number() {
    let mut results = empty();
    for number in [1, 2] {
        let row = push(&mut results, 0, None, PASS, &[]);
        assert_eq!(results.row(row).unwrap().render_pass_number(), Some(number));
    }
}

#[test]
fn frames_are_groups_even_if_empty() {
    let mut results = mixed(7).results;
    results.empty_frames = vec![3];
    let groups = csv(&results, TableOptions::new().group_by(GroupBy::Frame));
    assert_eq!(groups[1..], ["frame 1,0,0,0.5,10", "frame 2,0,0,0.5,10", "frame 3,0,0,0,0"]);
}

#[test]
fn chosen_frames_keep_their_own_rows_spreads_and_pictures() {
    let mut capture = mixed(9);
    let results = &mut capture.results;
    let spread = Spread::new(column(&[0, 1, 2, 3, 4, 5, 6, 7]), column(&[8; 8]));
    results.push_column(counter("IAVertices"), column(&[9; 8]), Some(spread)).unwrap();
    let mut pictures = [0, 1, 2, 3].map(|hash| png(hash, [1, 1], |_, _| 255));
    (pictures[0].frames, pictures[3].frames) = (vec![1, 2], vec![1]);
    results.add_pictures(&pictures);
    results.set_attribute(Picture::TARGET, |row| Some(format!("{:016x}", row.frame())));
    (results.empty_frames, results.incomplete) = (vec![0, 3, 9], vec!["it ended".into()]);

    for (frames, wanted) in [(4..=8, "in 4..8"), (5..=5, "5")] {
        let error = capture.keep_frames(frames).unwrap_err().to_string();
        assert_eq!(error, format!("the capture has no frame {wanted}; it has 0..3, 9"));
    }
    capture.keep_frames(2..=3).unwrap();
    let kept = &capture.results;
    let parents = kept.rows().map(|row| (row.frame(), row.parent().map(|it| it.index())));
    assert_eq!(Vec::from_iter(parents), [(2, None), (2, Some(0)), (2, None), (2, None)]);
    assert_eq!(kept.spread(1).unwrap().minimum, column(&[4, 5, 6, 7]));
    let pictures = kept.pictures.iter().map(|picture| (picture.hash, picture.frames.clone()));
    assert_eq!(Vec::from_iter(pictures), [(0, vec![2]), (2, vec![])]);
    assert_eq!((&kept.empty_frames[..], kept.incomplete.len()), (&[3][..], 1));
}
