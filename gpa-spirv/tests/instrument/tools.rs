//! The compilers and the validator. The programs come from Debian's glslang-tools and spirv-tools.

use std::{fs, process::Command};

use naga::{back::spv, valid};

/// Runs a program on one file in an empty folder, and returns the `out.spv` that it may write.
fn run(program: &str, arguments: &[&str], name: &str, input: &[u8]) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), input).unwrap();
    let output = Command::new(program).current_dir(&folder).args(arguments).arg(name).output();
    let output = output.unwrap_or_else(|_| panic!("{program} is missing; `make test` installs it"));
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{program} {arguments:?} {name}: {text}");
    let bytes = fs::read(folder.path().join("out.spv")).unwrap_or_default();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Compiles GLSL that lacks its `#version`. The end of `name` tells the stage.
pub(crate) fn glsl_with(name: &str, flags: &[&str], source: &str) -> Vec<u32> {
    let source = format!("#version 460\n{source}");
    run("glslangValidator", &[&["-V", "-o", "out.spv"], flags].concat(), name, source.as_bytes())
}

pub(crate) fn glsl(name: &str, source: &str) -> Vec<u32> {
    glsl_with(name, &["--target-env", "vulkan1.1"], source)
}

pub(crate) fn wgsl(source: &str, lang_version: (u8, u8)) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let info = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all())
        .validate(&module);
    let options = spv::Options { lang_version, ..Default::default() };
    spv::write_vec(&module, &info.unwrap(), &options, None).unwrap()
}

/// Ids that are numbers stay as they are.
pub(crate) fn assemble(text: &str) -> Vec<u32> {
    let flags = ["--target-env", "vulkan1.3", "--preserve-numeric-ids"];
    run("spirv-as", &flags, "in.spvasm", text.as_bytes())
}

fn bytes(code: &[u32]) -> Vec<u8> {
    code.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Inlines calls and turns variables into `OpPhi`, as release builds of shaders do.
pub(crate) fn optimize(code: &[u32]) -> Vec<u32> {
    run("spirv-opt", &["-O", "-o", "out.spv"], "in.spv", &bytes(code))
}

/// Holds the code to the rules of the oldest Vulkan from 1.1 on that takes its version.
pub(crate) fn assert_valid(code: &[u32]) {
    let environment = match code[1] >> 8 & 0xff {
        ..=3 => "vulkan1.1",
        4 | 5 => "vulkan1.2",
        _ => "vulkan1.3",
    };
    run("spirv-val", &["--target-env", environment], "in.spv", &bytes(code));
}
