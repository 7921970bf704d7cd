//! Any words are refused, or give a module that reads back and counts that agree with each other.
#![no_main]

use gpa_spirv::{
    EntryPoint, FragmentMode, Options, Profile, Work, describe, entry_points, instrument, listing,
    reflect,
};

const EVERYTHING: Options =
    Options { subgroup_vote: true, subgroup_arithmetic: true, fragment: FragmentMode::CountOnly };

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let code: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    // Tables as long as a large bound on ids would take most of the time.
    if code.get(3).is_some_and(|bound| (1 << 14..1 << 22).contains(bound)) {
        return;
    }
    let _ = (reflect(&code), listing(&code, &[]));
    // The word that names the generator means nothing, so the fuzzer may choose values with it.
    let choice = code.get(2).map_or(0, |&word| u64::from(word));
    let specialization = vec![(0, choice), (1, choice.wrapping_neg())];
    for entry in entry_points(&code).unwrap_or_default().into_iter().take(2) {
        check(&code, &EntryPoint { specialization: specialization.clone(), ..entry }, choice);
    }
});

fn check(code: &[u32], entry: &EntryPoint, choice: u64) {
    _ = gpa_spirv::with_flat_colour(code, entry);
    _ = gpa_spirv::without_texture_reads(code, entry);
    _ = gpa_spirv::texture_bindings(code);
    let _ = describe(code, entry);
    let options = if choice % 2 == 1 { EVERYTHING } else { Options::default() };
    let Ok(shader) = instrument(code, entry, options) else { return };
    let written = shader.code(u64::MAX - 7);
    assert_eq!(entry_points(&written).unwrap()[0].stage, entry.stage);

    let mut random = fastrand::Rng::with_seed(choice);
    let garbage: Vec<_> = (0..shader.counters()).map(|_| random.u64(..)).collect();
    shader.work(&garbage);
    let profile = Profile { entry: entry.clone(), blocks: shader.blocks(&garbage) };
    let listing = listing(code, &[profile]).unwrap();
    let spots = listing.hot_spots();
    let total: Work = spots.iter().map(|spot| spot.work).sum();
    assert_eq!(total, listing.lines.iter().map(|line| line.work).sum());
    let texts = listing.lines.into_iter().map(|line| line.text);
    for text in texts.chain(spots.iter().map(ToString::to_string)) {
        assert!(!text.contains(|c: char| c.is_control() && c != '\t'), "{text:?}");
    }
}
