//! Building the stand-ins for NVIDIA's driver and for the part of CUPTI that needs a GPU.

use std::{path::Path, process::Command};

/// Where `make test` installs it.
const CUPTI: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../cupti/nvidia/cu13/lib");

pub(crate) const DRIVER_FILE: &str = "libcuda.so.1";
pub(crate) const CUPTI_FILE: &str = "libcupti.so.12";

/// What makes them list a device with counters. CUPTI answers 26 while another profiler runs.
pub(crate) const SETTINGS: [(&str, &str); 2] = [("INIT_STATUS", "0"), ("COUNTER_STATUS", "26")];

pub(crate) fn build_in(folder: &Path) {
    let build = |source: &str, library: &str, links: &[String]| {
        std::fs::write(folder.join("source.c"), source).unwrap();
        let mut compiler = Command::new("cc");
        compiler.current_dir(folder).args(["-shared", "-fPIC", "-Wl,--no-as-needed", "source.c"]);
        compiler.args(["-o", library]).arg(format!("-Wl,-soname,{library}")).args(links);
        assert!(compiler.status().unwrap().success(), "`make cupti` installs CUPTI");
    };
    build(include_str!("driver.c"), DRIVER_FILE, &[]);
    let real = ["libcupti.so.13", "libnvperf_host.so"].map(|name| format!("{CUPTI}/{name}"));
    let links = [&real[..], &[DRIVER_FILE.into(), format!("-Wl,-rpath,{CUPTI}")]].concat();
    build(include_str!("cupti.c"), CUPTI_FILE, &links);
}
