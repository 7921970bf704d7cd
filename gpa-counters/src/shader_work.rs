//! What shaders do, as counted by instrumented copies of them.

use crate::{
    Accuracy::{self, DriverDependent, Exact, Varies},
    CatalogBuilder, CounterDesc, CounterInfo, Missing, RawDesc, Source, ValueType,
};

/// The group that they form.
pub const GROUP: &str = "ShaderWork";
/// Arithmetic of all stages, a vector counting once per component.
pub const ALU_OPS: &str = "ALUOps";
/// Executions of a branch at which a subgroup went several ways.
pub const DIVERGENT_BRANCHES: &str = "DivergentBranches";

/// Name, unit, accuracy and description. Drivers differ in how often they run a vertex or fragment
/// shader, and a GPU may form other subgroups in each run.
#[rustfmt::skip]
const COUNTERS: [(&str, &str, Accuracy, &str); 13] = [
    (ALU_OPS, "operations", DriverDependent, "Arithmetic in all shaders, a vector counting once per component"),
    ("VSALUOps", "operations", DriverDependent, "Arithmetic in vertex shaders"),
    ("PSALUOps", "operations", DriverDependent, "Arithmetic in fragment shaders"),
    ("CSALUOps", "operations", Exact, "Arithmetic in compute shaders"),
    ("TranscendentalOps", "operations", DriverDependent, "Sines, powers, logarithms, roots and the like, per component"),
    ("TextureSamples", "samples", DriverDependent, "Image samples, gathers, fetches and reads"),
    ("BufferBytesRead", "bytes", DriverDependent, "Bytes that shaders read from storage buffers and device addresses"),
    ("BufferBytesWritten", "bytes", DriverDependent, "Bytes that shaders write to storage buffers and device addresses"),
    ("AtomicOps", "operations", DriverDependent, "Atomic operations"),
    ("Branches", "branches", DriverDependent, "Conditional branches and switches that invocations executed"),
    (DIVERGENT_BRANCHES, "branches", Varies, "Those at which the invocation's subgroup went several ways"),
    ("Discards", "fragments", DriverDependent, "Fragments that a shader discarded or demoted"),
    ("ImageWrites", "texels", DriverDependent, "Texels that shaders store to images and texel buffers"),
];

/// How many counters the group has.
pub const COUNT: usize = COUNTERS.len();

/// A counter's position in the group. Each is also its own raw counter.
pub fn position(name: &str) -> Option<usize> {
    COUNTERS.iter().position(|counter| counter.0 == name)
}

/// Adds the group. If it is `unavailable`, it is also on request.
pub fn add(builder: &mut CatalogBuilder, unavailable: Option<&Missing>) {
    for (name, unit, accuracy, description) in COUNTERS {
        let raw = RawDesc::new(name, Source::Software).family(GROUP);
        let info = CounterInfo {
            group: GROUP.into(),
            unit: unit.into(),
            description: description.into(),
            accuracy,
            additive: true,
            ..CounterInfo::new(name, ValueType::U64)
        };
        let counter = CounterDesc::new(info).raw([name]);
        builder.raw(unavailable.cloned().into_iter().fold(raw, RawDesc::unavailable));
        builder.counter(if unavailable.is_some() { counter.on_request() } else { counter });
    }
}

/// Whether any of these names, groups and patterns asks for one of the group.
pub fn is_among(items: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let mut builder = CatalogBuilder::new(GROUP);
    add(&mut builder, None);
    builder.build().is_ok_and(|own| items.into_iter().any(|item| own.select([item]).is_ok()))
}
