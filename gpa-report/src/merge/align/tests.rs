use gpa_core::{DeviceInfo, RowDesc};

use super::*;

/// A row for each word. An upper-case one holds the lower-case ones after it, and a number is a
/// transfer.
fn rows<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> Results {
    let (mut results, mut parent) = (Results::new(DeviceInfo::default()), None);
    for (id, word) in (0..).zip(words) {
        let word = word.as_ref();
        let is_parent = word.starts_with(char::is_uppercase);
        let is_transfer = word.starts_with(char::is_numeric);
        let kind = if is_transfer { SampleKind::Transfer } else { SampleKind::Draw };
        let mut row = RowDesc::new(id, kind, word);
        row.parent = parent.filter(|_| !is_parent);
        let index = results.push_row(row).unwrap();
        parent = if is_parent { Some(index) } else { parent };
    }
    results
}

/// Each case is two frames of a letter per row, and each row's partner.
#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    for (base, other, expected) in cases {
        let [ours, theirs] = [base, other].map(|letters| rows(letters.chars().map(String::from)));
        let Alignment { rows, difference } = align(&ours, &theirs, true);
        let digit = |row: Option<usize>| row.map_or("-".into(), |row| row.to_string());
        assert_eq!(
            String::from_iter(rows.into_iter().map(digit)),
            *expected,
            "{base} with {other}"
        );
        let same = base.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
        assert_eq!(difference, (base != other).then_some(same), "{base} with {other}");
    }
}

#[test]
fn a_row_is_paired_only_if_it_holds_the_same_rows() {
    check(&[
        ("AabBc", "AabBc", "01234"),
        ("AabBc", "AaxbBc", "-1345"),
        ("AaxbBc", "AabBc", "-1-234"),
        ("AabBc", "AayBc", "-1-34"),
        ("Aa", "", "--"),
        ("AaAb", "Aab", "-1-2"),
        ("Aab", "AaAb", "-13"),
    ]);
}

#[test]
fn rows_between_two_differences_are_paired() {
    check(&[
        ("axxbc", "dxxbe", "-123-"),
        ("xyxyxy", "xyaxybxy", "013467"),
        ("xxxxx", "xaxbx", "0-2-4"),
        ("AaxAxxAb", "AcxAxxAd", "--2345--"),
    ]);
}

#[test]
fn reordered_rows_are_paired_and_so_is_their_parent() {
    check(&[
        ("abc", "cab", "120"),
        ("Aabc", "Acba", "0321"),
        ("Axxa", "Aaxx", "0--1"),
        ("AxxBxx", "BxxAxx", "345012"),
        ("AaxxAbxx", "AbxxAaxx", "45670123"),
    ]);
}

#[test]
fn uploads_in_another_order_leave_the_other_work_paired() {
    check(&[
        ("123Axx", "312Axx", "120345"),
        ("1121Axx", "1211Axx", "--1-456"),
        ("1xx", "xx1", "201"),
        ("1x2x", "2x1x", "2103"),
    ]);
}

#[test]
fn look_alikes_that_could_be_paired_either_way_are_not() {
    check(&[
        ("AaaaBc", "AaaBc", "----34"),
        ("xxa", "xb", "---"),
        ("xyxyxy", "xyxy", "------"),
        ("xaxxb", "xaxb", "01--3"),
        ("axbx", "bxax", "2-0-"),
        ("xax", "axx", "-0-"),
        ("AxAxAx", "AxAx", "------"),
        ("AaxAbx", "AbxyAaxy", "-5--1-"),
    ]);
}

#[test]
fn a_hundred_thousand_rows_are_paired_around_reordered_uploads_and_added_draws() {
    const UPLOADS: usize = 2000;
    let draws = || (0..100_000).map(|n| format!("mesh {}", n % 50));
    let upload = |n: usize| n.to_string();
    let base = rows((0..UPLOADS).map(upload).chain(draws()));
    let shuffled = (0..UPLOADS).map(|n| upload(n * 7 % UPLOADS));
    let more = draws().enumerate().flat_map(|(n, draw)| {
        (n % 1000 == 0).then(|| "extra".to_owned()).into_iter().chain([draw])
    });
    let partners = align(&base, &rows(shuffled.chain(more)), true).rows;
    for (row, partner) in partners.into_iter().enumerate() {
        match row.checked_sub(UPLOADS) {
            None => assert_eq!(partner.map(|partner| partner * 7 % UPLOADS), Some(row)),
            Some(draw) => assert_eq!(partner, Some(row + draw / 1000 + 1)),
        }
    }
}

#[test]
fn whichever_rows_a_pass_leaves_out_no_row_gets_a_wrong_partner() {
    const LENGTH: u32 = 5;
    let mut paired = 0;
    for number in 0..3_usize.pow(LENGTH) {
        let word = |at: usize| ["x", "y", "1"][number / 3_usize.pow(at as u32) % 3];
        let whole = rows((0..LENGTH as usize).map(word));
        for mask in 0..1 << LENGTH {
            let kept = Vec::from_iter((0..LENGTH as usize).filter(|at| mask >> at & 1 == 1));
            let part = rows(kept.iter().copied().map(word));
            for (row, partner) in align(&whole, &part, true).rows.into_iter().enumerate() {
                assert!(partner.is_none_or(|at| kept[at] == row), "{number}, {kept:?}: row {row}");
            }
            for (row, partner) in align(&part, &whole, true).rows.into_iter().enumerate() {
                assert!(partner.is_none_or(|at| kept[row] == at), "{number}, {kept:?}: row {row}");
                paired += usize::from(partner.is_some());
            }
        }
    }
    assert!(paired > 9000, "only {paired} of 19,440 rows were paired");
}
