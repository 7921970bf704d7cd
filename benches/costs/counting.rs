//! What the pass that counts `ShaderWork` takes, beside the frame itself.

use std::env;

use crate::{
    Figure,
    replay::{frame_time, trigger},
    subject::{HEAVY_SHADERS, LARGE_TARGETS},
};

const REPEATS: u32 = 100;

/// Milliseconds for one more run of a pass, from recording it to saving its values.
fn one_more_run(subject: &str, counter: &str) -> f64 {
    let time = |repeats| {
        trigger(subject, &format!("--counters {counter} --repeat {repeats}"), drop).0.as_secs_f64()
            * 1e3
    };
    let [few, many] = [2, 2 + REPEATS].map(time);
    (many - few) / f64::from(REPEATS)
}

pub(crate) fn measure() -> Vec<Figure> {
    if env::var("GPA_TEST_DEVICE").ok().is_none_or(|name| name.contains("llvm")) {
        println!("GPA_TEST_DEVICE does not name a GPU, so the counting pass is not measured.");
        return Vec::new();
    }
    let figure = |(key, subject, what): (_, _, &str)| {
        // This also fills the driver's cache of shaders.
        let frame = frame_time(&trigger(subject, "--counters GPUTime,ALUOps --repeat 9", drop).1);
        let [counting, timing] =
            ["ALUOps", "GPUTime"].map(|counter| one_more_run(subject, counter));
        let beside = format!(
            "{counting:.2} ms a run, {timing:.2} for a timed one, {frame:.2} of that on the GPU"
        );
        Figure::new(
            key,
            &format!("the counting pass over the frame's time, {what}"),
            (counting - timing + frame) / frame,
            beside,
        )
    };
    [("counting_ratio", HEAVY_SHADERS, "heavy shaders"), ("", LARGE_TARGETS, "2,000 tiny draws")]
        .map(figure)
        .into()
}
