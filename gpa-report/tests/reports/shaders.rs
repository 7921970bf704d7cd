//! Shaders in a capture, and their counters in the gate and the ranking.

use gpa_core::{
    Accuracy, BlockCount, CounterInfo, DeviceKind, Results, Shader, ShaderUse, ValueType,
};
use gpa_report::{
    Capture, DiffOptions, ShaderChoice, TableOptions,
    Verdict::{self, Fail, Pass},
    diff,
};

use crate::support::*;

fn with_work(mut results: Results, name: &str, counts: &[u64]) -> Results {
    let accuracy = match name {
        "CSALUOps" => Accuracy::Exact,
        "DivergentBranches" => Accuracy::Varies,
        _ => Accuracy::DriverDependent,
    };
    let mut info = CounterInfo::new(name, ValueType::U64);
    (info.group, info.accuracy, info.additive) = ("ShaderWork".into(), accuracy, true);
    results.push_column(info, column(counts), None).unwrap();
    results
}

/// Its code is no module, as in a file that was edited.
fn with_shader() -> Capture {
    let (mut results, mut shader) = (draws([("mesh", 3)]), Shader::new(u64::MAX - 1));
    shader.code = Some([0x0723_0203, u32::MAX, 0].into());
    let own = shader.uses.push_mut(ShaderUse::default());
    (own.pipeline, own.stage, own.entry_point) = (1 << 63, "fragment".into(), ODD_LABELS[5].into());
    (own.specialization, own.subgroup_size) = (vec![(3, u64::MAX)], Some(8));
    let part = |offset| BlockCount { label: 5, offset, executions: u64::MAX, divergent: 7 };
    own.blocks = vec![part(0), part(2)];
    results.add_shaders([&shader]);
    Capture::new(results)
}

#[test]
fn shaders_survive_a_file_bit_for_bit() {
    let capture = with_shader();
    let read = Capture::read(text(|out| capture.write(out)).as_bytes()).unwrap();
    assert_eq!(read.results.shaders, capture.results.shaders);
}

#[test]
fn a_damaged_shader_is_named() {
    for (field, value, cause) in [
        ("/shaders/0/spirv", "AAA=", "not words"),
        ("/shaders/0/spirv", "?", "not words"),
        ("/shaders/0/hash", "xyz", "not hexadecimal"),
        ("/shaders/0/uses/0/pipeline", "", "not hexadecimal"),
    ] {
        let mut file = json(|out| with_shader().write(out));
        *file.pointer_mut(field).unwrap() = value.into();
        let error = Capture::read(file.to_string().as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{field}: {error}");
    }
}

#[test]
fn code_that_is_no_module_gives_an_error_and_a_listing_has_no_control_character() {
    let mut results = with_shader().results;
    let refused = ShaderChoice::find(&results, "ffff").unwrap().write_listing(Vec::new());
    assert!(refused.unwrap_err().to_string().contains("fffffffffffffffe cannot be read"));
    results.shaders[0].code = None;
    let choice = ShaderChoice::find(&results, "ffff").unwrap();
    let listing = text(|out| choice.write_listing(out));
    assert!(listing.contains("18,446,744,073,709,551,615"), "{listing}");
    assert!(!listing.contains(['\x1b', '\u{9b}', '\u{202e}']), "{listing:?}");
}

#[test]
fn shader_work_is_gated_where_it_is_comparable() {
    let verdict = |name: &str, driver: &str| -> Verdict {
        let [old, mut new] = [10, 90].map(|n| with_work(draws([("mesh", 3)]), name, &[n]));
        new.device.driver = driver.into();
        diff(&old, &new, &DiffOptions::new().fail_above(5.0)).unwrap().verdict()
    };
    let names = ["CSALUOps", "ALUOps", "DivergentBranches"];
    assert_eq!(names.map(|name| verdict(name, "1.0")), [Fail, Fail, Pass]);
    assert_eq!(names.map(|name| verdict(name, "2.0")), [Fail, Pass, Pass]);
}

#[test]
fn a_capture_without_shader_work_is_compared_by_the_rest() {
    let plain = draws([("mesh", 3)]);
    let counted = with_work(with_work(plain.clone(), "CSALUOps", &[9]), "ALUOps", &[9]);
    for (old, new) in [(&plain, &counted), (&counted, &plain)] {
        assert_eq!(diff(old, new, &DiffOptions::new().fail_above(5.0)).unwrap().verdict(), Pass);
    }
}

#[test]
fn a_cpu_device_ranks_kernels_of_one_size_by_their_work() {
    let results = with(tree(&[("trivial", None), ("heavy", None)]), "CSInvocations", &[64, 64]);
    let mut results = with_work(with(results, "GPUTime", &[9, 1]), "ALUOps", &[10, 50]);
    results.device.kind = DeviceKind::Cpu;
    let table = text(|out| gpa_report::write_table(&results, &TableOptions::new().top(1), out));
    assert!(
        table.contains("heavy") && !table.contains("trivial") && table.contains("by ALUOps"),
        "{table}"
    );
}
