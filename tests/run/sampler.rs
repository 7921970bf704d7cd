//! What becomes of a request for NVIDIA's counters that cannot be measured. The driver and the
//! device's half of CUPTI are stand-ins.

#[path = "../../gpa-cuda/tests/stand_in/libraries.rs"]
mod libraries;

use libraries::{CUPTI_FILE, SETTINGS, build_in};

use crate::support::*;

#[test]
fn no_permission_an_older_gpu_and_no_cupti_each_have_their_message_and_other_counters_work() {
    let folder = tempfile::tempdir().unwrap();
    build_in(folder.path());
    let inherited = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
    let check = |setting: (&str, &str), reason: &str| {
        let mut run = over_test_layer(
            "--counters IAPrimitives,Portable,sm__ctas_launched.sum",
            "script draw:1 go",
        );
        run.command.env("LD_LIBRARY_PATH", format!("{}:{inherited}", folder.path().display()));
        run.command
            .env("GPA_CUPTI", folder.path())
            .env("GPA_TEST_NVIDIA", "1")
            .envs(SETTINGS)
            .envs([setting]);
        let results = run.finish().expect(0, "sm__ctas_launched.sum cannot be measured").unwrap();
        assert!(
            results.warnings.iter().any(|warning| warning.contains(reason)),
            "{:?}",
            results.warnings
        );
        assert!(results.column("Occupancy").unwrap().missing(0).unwrap().reason().contains(reason));
        assert_eq!(draws(&results, "IAPrimitives"), [Ok(1)]);
    };
    check(("COUNTER_STATUS", "35"), "NVreg_RestrictProfilingToAdminUsers=0");
    check(("CHIP", "TU102"), "too old");
    std::fs::remove_file(folder.path().join(CUPTI_FILE)).unwrap();
    check(("CHIP", "GH100"), "set GPA_CUPTI");
}

#[test]
fn on_another_vendors_gpu_the_portable_counters_say_why_they_are_missing() {
    let results = over_test_layer("--counters IAPrimitives,Portable", "script draw:1 go")
        .finish()
        .expect(0, "")
        .unwrap();
    let why = results.column("DRAMBytesRead").unwrap().missing(0).unwrap();
    assert_eq!(why.reason(), "the driver has no counter of this meaning");
}
