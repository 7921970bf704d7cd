//! Compiles this crate's declarations against Level Zero's headers.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use gpa_intel::Nature;

use super::{Api, CONSTANTS, LAYOUTS, SIGNATURES};

/// `shape` reduces a type to what the ABI sees: a number's size, and what a pointer leads to.
const PRELUDE: &str = "
#include <cstddef>
#include <type_traits>
#include <level_zero/zet_api.h>
using u8 = uint8_t; using u32 = uint32_t; using u64 = uint64_t; using usize = size_t;
using Raw = void*;
template <class T, class = void> constexpr long shape = 0;
template <class T> constexpr long shape<T, std::enable_if_t<!std::is_pointer_v<T> && sizeof(T)>> = sizeof(T);
template <class T> constexpr long shape<T*> = 10000 + shape<std::remove_const_t<T>>;
template <class... Ours, class... Theirs> constexpr bool takes(ze_result_t (*)(Theirs...)) {
    return ((shape<Ours> == shape<Theirs>) && ...);
}
";

fn compile(assertions: &[String]) -> Result<(), String> {
    let mut compiler = Command::new("c++")
        .args(["-std=c++17", "-fsyntax-only", "-xc++", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("this test needs a C++ compiler and libze-dev");
    let lines: Vec<_> = assertions.iter().map(|line| format!("static_assert({line});")).collect();
    writeln!(compiler.stdin.take().unwrap(), "{PRELUDE}{}", lines.join("\n")).unwrap();
    let output = compiler.wait_with_output().unwrap();
    output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn constants_layouts_and_signatures_match_the_headers() {
    let mut all: Vec<_> = CONSTANTS.iter().map(|(name, is)| format!("{name} == {is}")).collect();
    for (name, size, fields) in LAYOUTS {
        all.push(format!("sizeof({name}) == {size}"));
        for (field, offset, size) in *fields {
            let field = field.trim_start_matches("r#");
            all.push(format!("offsetof({name}, {field}) == {offset}"));
            all.push(format!("sizeof({name}::{field}) == {size}"));
        }
    }
    for (name, arguments) in SIGNATURES {
        let in_c = |rust: &&str| match rust.split_once(' ') {
            Some((_, pointee)) => format!("{pointee}*"),
            None => (*rust).to_owned(),
        };
        let arguments: Vec<_> = arguments.iter().map(in_c).collect();
        all.push(format!("takes<{}>({name})", arguments.join(", ")));
    }
    use Nature::{Count, Flag, Level, Opaque, Timestamp};
    let natures = [Count, Count, Count, Count, Timestamp, Flag, Level, Opaque];
    let names = "DURATION EVENT EVENT_WITH_RANGE THROUGHPUT TIMESTAMP FLAG RATIO RAW".split(' ');
    for ((number, name), nature) in (0..).zip(names).zip(natures) {
        assert_eq!(Nature::of(number, "", ""), nature);
        all.push(format!("ZET_METRIC_TYPE_{name} == {number}"));
    }
    compile(&all).unwrap_or_else(|errors| panic!("{errors}"));
}

#[test]
fn a_wrong_signature_does_not_compile() {
    let errors = compile(&["takes<Raw, u32*, u8*>(zetMetricQueryGetData)".into()]).unwrap_err();
    assert!(errors.contains("static assertion failed"), "{errors}");
}

#[test]
fn a_missing_loader_is_named() {
    let error = Api::load("libze_loader.so.absent").err().unwrap().to_string();
    assert!(error.contains("loader cannot be loaded") && error.contains(".absent"), "{error}");
}
