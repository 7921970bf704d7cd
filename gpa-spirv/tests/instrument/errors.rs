//! Modules that cannot be instrumented, and counters that make no sense.

use gpa_spirv::{EntryPoint, Error, Options, Profile, Stage, Work, instrument, listing};

use crate::{only_entry, tools::assemble};

fn module(addressing: &str, body: &str) -> Vec<u32> {
    assemble(&format!(
        r#"OpCapability Shader OpMemoryModel {addressing} GLSL450 OpEntryPoint GLCompute %1 "main"
        %3 = OpTypeVoid %4 = OpTypeFunction %3 %5 = OpTypeBool %6 = OpUndef %5
        %1 = OpFunction %3 None %4 %2 = OpLabel {body} OpFunctionEnd"#
    ))
}

#[test]
fn each_fault_has_its_error() {
    let error = |code: &[u32]| instrument(code, &only_entry(code), Options::default()).unwrap_err();
    for (body, expected) in [
        ("%7 = OpFunctionCall %3 %1 OpReturn", Error::Recursion(1)),
        ("%7 = OpFunctionCall %3 %9 OpReturn", Error::Function(9)),
        ("OpBranch %9", Error::Label(9)),
        ("OpNop", Error::Terminator(2)),
    ] {
        assert_eq!(error(&module("Logical", body)), expected);
    }
    assert_eq!(
        error(&module("Physical64", "OpReturn")).to_string(),
        "the shader cannot be instrumented, because its addressing model is not one of Vulkan's"
    );
    let code = module("Logical", "OpReturn");
    let entry = EntryPoint { stage: Stage::Vertex, ..only_entry(&code) };
    assert_eq!(instrument(&code, &entry, Options::default()).unwrap_err(), Error::EntryPoint);
}

#[test]
fn an_instruction_that_is_newer_than_the_crate_is_kept() {
    let code = module("Logical", "!0x0002fff0 !77 %7 = OpLogicalNot %5 %6 OpReturn");
    let entry = only_entry(&code);
    let shader = instrument(&code, &entry, Options::default()).unwrap();
    assert!(shader.code(0).windows(2).any(|words| words == [0x0002_fff0, 77]));
    assert_eq!(shader.work(&[3]), Work { alu_ops: 3, ..Work::default() });
    let lines = listing(&code, &[Profile { entry, blocks: shader.blocks(&[3]) }]).unwrap().lines;
    assert!(lines.iter().any(|line| line.text == "Op65520 77" && line.executions == Some(3)));
}

#[test]
fn counters_from_no_real_run_give_no_negative_count() {
    let body = "OpSelectionMerge %8 None OpBranchConditional %6 %7 %8
        %7 = OpLabel %9 = OpLogicalNot %5 %6 OpBranch %8 %8 = OpLabel OpReturn";
    let code = module("Logical", body);
    let shader = instrument(&code, &only_entry(&code), Options::default()).unwrap();
    for counters in [&[][..], &[u64::MAX], &[u64::MAX; 9]] {
        assert_eq!(shader.work(counters), Work::default());
        assert!(shader.blocks(counters).iter().all(|block| block.executions == 0));
    }
}
