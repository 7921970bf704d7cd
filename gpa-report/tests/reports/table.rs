//! The table and the options that choose its rows.

use gpa_core::{DeviceKind, Results, RowDesc, SampleKind};
use gpa_report::{DiffOptions, GroupBy, TableOptions, diff, write_csv, write_json, write_table};
use unicode_width::UnicodeWidthStr;

use crate::support::*;

fn table(results: &Results, options: TableOptions) -> String {
    text(|out| write_table(results, &options, out))
}

fn csv_lines(results: &Results, options: TableOptions) -> Vec<String> {
    text(|out| write_csv(results, &options, out)).lines().skip(1).map(String::from).collect()
}

fn ids(results: &Results, options: TableOptions) -> Vec<u32> {
    csv_lines(results, options)
        .iter()
        .map(|line| line.split(',').nth(1).unwrap().parse().unwrap())
        .collect()
}

#[test]
fn the_tree_has_units_shares_footnotes_and_a_total_that_counts_once() {
    let expected = "\
Example GPU, Vulkan, example 1.0
6 samples, frame 5, 2 passes, median of 3 repeats

sample  kind         label                           share  GPUTime  IAVertices  Overdraw
    10  region       scene                           80.0%  8.00 µs       9,003       [1]
    11  render-pass    opaque [1920x1080]            75.0%  7.50 µs       9,003      1.75
    12  draw             terrain [ground]            40.0%  4.00 µs       6,000     0.500
    13  draw             vkCmdDraw(3, 1, 0, 0) [b2]   5.0%   500 ns           3      1.00
    14  draw             Bäume [ground]              25.0%  2.50 µs       3,000     0.250
    15  dispatch     blur [c3]                       20.0%  2.00 µs           0       [1]
                     total                                  10.0 µs       9,003

[1] missing: the sample has no render area
share is of the total GPUTime
warning: this capture is made up
";
    assert_eq!(table(&fixture().results, TableOptions::new()), expected);
}

#[test]
fn a_total_is_missing_where_a_part_is_or_where_it_overflows() {
    for (count, reason) in [(LOST, "the query was lost"), (LOST - 1, "does not fit in 64 bits")] {
        let table = table(&draws([("a", 5), ("b", count)]), TableOptions::new());
        assert!(
            table.lines().any(|line| line.contains("total") && line.ends_with("[1]")),
            "{table}"
        );
        assert!(table.contains(reason) && !table.contains('%'), "{table}");
    }
}

#[test]
fn children_stand_under_their_parent_though_they_ran_later() {
    let rows = [("first", None), ("second", None), ("late", Some(0)), ("later", Some(0))];
    let results = with(tree(&rows), "GPUTime", &[3, 9, 1, 2]);
    let labels = |options| {
        let table = table(&results, options);
        Vec::from_iter(
            table
                .lines()
                .skip(4)
                .take(4)
                .map(|line| line.split_whitespace().nth(2).unwrap().to_owned()),
        )
    };
    assert_eq!(labels(TableOptions::new()), ["first", "late", "later", "second"]);
    assert_eq!(labels(TableOptions::new().sort("gputime")), ["second", "first", "later", "late"]);
}

#[test]
fn top_ranks_commands_by_time_and_on_a_cpu_by_a_count() {
    let rows = [("pass", None), ("slow", Some(0)), ("big", Some(0))];
    let results = with(tree(&rows), "GPUTime", &[10, 9, 1]);
    let mut results = with(with(results, "PSInvocations", &[8, 1, 7]), "IAVertices", &[0; 3]);
    assert_eq!(ids(&results, TableOptions::new().top(5)), [1, 2]);
    results.device.kind = DeviceKind::Cpu;
    assert_eq!(ids(&results, TableOptions::new().top(5)), [2, 1]);
    let table = table(&results, TableOptions::new().top(1));
    for part in
        ["1 of 2 samples, by PSInvocations", "device is a CPU", "0 in every sample: IAVertices"]
    {
        assert!(table.contains(part), "{table}");
    }
}

#[test]
fn sorting_is_exact_and_puts_missing_values_last() {
    let results = draws([("", LOST), ("", 1 << 60), ("", (1 << 60) + 1), ("", 0)]);
    let sorted = TableOptions::new().sort("IAVertices");
    assert_eq!(ids(&results, sorted.clone()), [2, 1, 3, 0]);
    assert_eq!(ids(&results, sorted.ascending(true)), [3, 1, 2, 0]);
}

#[test]
fn filters_keep_matches_and_what_is_inside_them() {
    let results = fixture().results;
    let filter = |text| TableOptions::new().filter(text);
    assert_eq!(ids(&results, filter("OPAQUE")), [11, 12, 13, 14]);
    assert_eq!(ids(&results, filter("bÄume")), [14]);
    assert_eq!(ids(&results, filter("ground")), [12, 14]);
    assert_eq!(ids(&results, filter("kind=draw").filter("pipeline=b2")), [13]);
    assert!(table(&results, filter("terrain")).contains("scene"));
}

#[test]
fn groups_count_each_piece_of_work_once() {
    let results = fixture().results;
    let groups = |key| csv_lines(&results, TableOptions::new().group_by(key));
    assert_eq!(
        groups(GroupBy::Pipeline),
        ["ground [a1],2,0,0.65,6500,9000", "c3,0,1,0.2,2000,0", "b2,1,0,0.05,500,3"]
    );
    assert_eq!(
        groups(GroupBy::RenderPass),
        ["scene / opaque [1920x1080],3,0,0.75,7500,9003", "(outside render passes),0,1,0.2,2000,0"]
    );
    assert_eq!(groups(GroupBy::Label)[3], "opaque,1,0,0.05,500,3");
    let filtered = TableOptions::new().group_by(GroupBy::RenderPass).filter("terrain");
    assert_eq!(csv_lines(&results, filtered), ["scene / opaque [1920x1080],1,0,0.4,4000,6000"]);
}

#[test]
fn frames_have_their_own_totals_and_share_their_render_passes() {
    let mut results = empty();
    for (frame, id) in [(1, 0), (1, 1), (2, 0), (2, 1)] {
        let mut row = RowDesc::new(id, SampleKind::RenderPass, "pass");
        row.frame = frame;
        results.push_row(row).unwrap();
    }
    let results = with(results, "GPUTime", &[1, 3, 5, 11]);
    let table = table(&results, TableOptions::new());
    let totals =
        table.lines().filter(|line| line.contains("  total")).flat_map(str::split_whitespace);
    assert_eq!(Vec::from_iter(totals), ["1", "total", "4", "ns", "2", "total", "16", "ns"]);
    assert!(
        table.contains("75.0%") && table.ends_with("of each frame's total GPUTime\n"),
        "{table}"
    );
    let grouped = self::table(&results, TableOptions::new().group_by(GroupBy::RenderPass));
    assert!(grouped.contains("70.0%") && grouped.ends_with("of the total GPUTime\n"), "{grouped}");
    let groups = csv_lines(&results, TableOptions::new().group_by(GroupBy::RenderPass));
    assert_eq!(groups, ["pass #2,0,0,0.7,14", "pass,0,0,0.3,6"]);
}

#[test]
fn counters_are_chosen_by_name_group_or_pattern() {
    let results = fixture().results;
    let options = TableOptions::new().counters(["over*", "timing", "GPUTIME"]);
    assert!(
        text(|out| write_csv(&results, &options, out)).contains("label,Overdraw,GPUTime,target")
    );
    let error = |options: TableOptions| options.check(&results).unwrap_err().to_string();
    assert!(
        error(TableOptions::new().sort("Time")).ends_with("it has GPUTime, IAVertices, Overdraw")
    );
    assert!(
        error(TableOptions::new().sort("Overdraw").group_by(GroupBy::Label))
            .contains("does not add up")
    );
}

#[test]
fn every_filtered_table_says_that_its_total_is_of_all_samples() {
    let filtered = || TableOptions::new().filter("terrain");
    for options in [filtered(), filtered().top(5), filtered().group_by(GroupBy::Pipeline)] {
        let table = text(|out| write_table(&fixture().results, &options, out));
        assert!(table.contains("the filter keeps 1 of 6 samples; totals are of all"), "{table}");
    }
}

#[test]
fn an_empty_frame_has_a_total_of_zero_in_its_place() {
    let mut capture = fixture();
    // A hand-made list may be out of order, repeat itself, or name a frame that has rows.
    capture.results.empty_frames = vec![6, 4, 5, 4];
    let report = json(|out| gpa_report::write_json(&capture, &TableOptions::new(), out));
    let frames = report["frames"].as_array().unwrap().iter();
    let totals = frames.map(|frame| format!("{}: {}", frame["frame"], frame["values"]["GPUTime"]));
    assert_eq!(Vec::from_iter(totals), ["4: 0", "5: 10000", "6: 0"]);
    assert!(table(&capture.results, TableOptions::new()).contains("3 frames (2 empty)"));
}

#[test]
fn a_capture_of_empty_frames_alone_gives_every_report() {
    let mut results = draws([]);
    results.empty_frames = vec![3];
    results.incomplete = vec!["game failed\x1b[2J".into()];
    let expected = r"Test GPU, Vulkan, 1.0
0 samples, frame 3

sample  kind  label  IAVertices
              total           0

incomplete: game failed\u{1b}[2J
";
    assert_eq!(table(&results, TableOptions::new()), expected);
    let reports = every_report(&results.clone().into(), &results);
    let json: serde_json::Value = serde_json::from_str(&reports[2]).unwrap();
    assert_eq!(json["incomplete"][0], results.incomplete[0]);
    assert_eq!(json["frames"][0]["values"]["IAVertices"], 0);
}

#[test]
fn long_labels_keep_the_columns_straight_and_stay_whole_in_csv_and_json() {
    for piece in ["long ", "影", "\x1b", "❤\u{fe0f}", "e\u{301}"] {
        let label = format!("start{}end", piece.repeat(300));
        let frame = |count| {
            let mut results = empty();
            let attributes = [("arguments", &*label), ("pipeline", &*label)];
            for id in 0..20_u32 {
                let kind = if id < 19 { SampleKind::Region } else { SampleKind::Draw };
                let mut row = RowDesc::new(id, kind, &label);
                (row.parent, row.attributes) = ((id as usize).checked_sub(1), &attributes);
                results.push_row(row).unwrap();
            }
            with(results, "IAVertices", &[count; 20])
        };
        let (results, all) = (frame(777), TableOptions::new);
        let options = [all(), all().top(5), all().group_by(GroupBy::Label)];
        let mut tables = Vec::from(options.map(|options| table(&results, options)));
        tables.push(text(|out| {
            diff(&results, &frame(888), &DiffOptions::new()).unwrap().write_table(out)
        }));
        for table in tables {
            let before_count = table.lines().filter_map(|line| Some(line.split_once("777")?.0));
            let widths = Vec::from_iter(before_count.map(|start| start.width()));
            let is_straight = widths.iter().all(|&width| width == widths[0] && width < 160);
            assert!(widths.len() > 1 && is_straight, "{table}");
            assert!(table.contains("sta") && table.contains("nd"), "{table}");
        }
        let csv = text(|out| write_csv(&results, &all(), out));
        assert!(csv.contains(&*gpa_report::escape_controls(&label)));
        let report = json(|out| write_json(&results.into(), &all(), out));
        assert_eq!(report["samples"][19]["label"], label);
    }
}
