//! From a trigger to a table of hardware counters, on a GPU that has a sampler.

use std::{env, fs};

use crate::{Figure, replay::trigger, subject::LARGE_TARGETS};

/// Five passes on an H100.
const COUNTERS: &str = "smsp__inst_executed_shader_ps.sum,smsp__inst_executed_shader_vs.sum,\
    smsp__thread_inst_executed_pipe_xu_pred_on.sum,l1tex__t_sectors.sum,smsp__warps_launched.sum,\
    sm__threads_launched_shader_vs.sum,smsp__inst_executed_shader_cs.sum,DRAMBytesRead";

pub(crate) fn measure() -> Vec<Figure> {
    if !env::var("GPA_TEST_DEVICE").is_ok_and(|name| name.contains("NVIDIA")) {
        println!("GPA_TEST_DEVICE does not name an NVIDIA GPU, so its sampler is not measured.");
        return Vec::new();
    }
    let [plain, sampled] = ["GPUTime,IAVertices", COUNTERS].map(|counters| {
        let mut most = 0.0;
        let (time, results) = trigger(LARGE_TARGETS, &format!("--counters {counters}"), |run| {
            most = most_memory(run)
        });
        (time.as_secs_f64() * 1e3, most, results.passes.len())
    });
    let what = format!("from a trigger to {} sampled passes of 2,000 draws, ms", sampled.2);
    vec![
        Figure::new(
            "sampled_ms",
            &what,
            sampled.0,
            format!("{:.0} for a time and a count", plain.0),
        ),
        Figure::new(
            "sampled_mib",
            "the most memory that they take, MiB",
            sampled.1,
            format!("{:.0} for those", plain.1),
        ),
    ]
}

/// The sum of the most MiB that a process and each of its descendants have held.
fn most_memory(process: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let parent = format!("\nPPid:\t{process}\n");
    let all = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let children = all.filter(|id: &u32| {
        fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(|one| one.contains(&parent))
    });
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
        + children.map(most_memory).sum::<f64>()
}
