//! The counters that have the same name and meaning on every backend.
//!
//! Each constant names both a counter and its raw counter.

use crate::{
    Accuracy::{self, DriverDependent, Exact, Varies},
    CatalogBuilder, Combine, CounterDesc, CounterInfo, Missing, RawDesc, Source, ValueType,
};

/// Nanoseconds from the end of earlier work to the end of the sample.
pub const GPU_TIME: &str = "GPUTime";
/// Nanoseconds that a command takes alone on the GPU, less the cost of isolating an empty one.
pub const ISOLATED_TIME: &str = "IsolatedTime";
/// Nanoseconds from the top of the pipe to the bottom.
pub const EXECUTION_DURATION: &str = "ExecutionDuration";
/// When the sample reached the top of the pipe, in nanoseconds from the pass's first timestamp.
pub const EXECUTION_START: &str = "ExecutionStart";
/// When the sample left the bottom of the pipe, in nanoseconds from the pass's first timestamp.
pub const EXECUTION_END: &str = "ExecutionEnd";
/// Vertices read by input assembly.
pub const IA_VERTICES: &str = "IAVertices";
/// Primitives read by input assembly.
pub const IA_PRIMITIVES: &str = "IAPrimitives";
/// Primitives that reached clipping.
pub const C_INVOCATIONS: &str = "CInvocations";
/// Primitives that left clipping.
pub const C_PRIMITIVES: &str = "CPrimitives";
/// Primitives written by geometry shaders.
pub const GS_PRIMITIVES: &str = "GSPrimitives";
/// Vertex shader invocations.
pub const VS_INVOCATIONS: &str = "VSInvocations";
/// Patches processed by tessellation control shaders.
pub const HS_INVOCATIONS: &str = "HSInvocations";
/// Tessellation evaluation shader invocations.
pub const DS_INVOCATIONS: &str = "DSInvocations";
/// Geometry shader invocations.
pub const GS_INVOCATIONS: &str = "GSInvocations";
/// Fragment shader invocations.
pub const PS_INVOCATIONS: &str = "PSInvocations";
/// Compute shader invocations.
pub const CS_INVOCATIONS: &str = "CSInvocations";
/// Task shader invocations.
pub const TS_INVOCATIONS: &str = "TSInvocations";
/// Mesh shader invocations.
pub const MS_INVOCATIONS: &str = "MSInvocations";
/// Samples that passed the depth and stencil tests.
pub const SAMPLES_PASSED: &str = "SamplesPassed";
/// 1 if any sample passed the depth and stencil tests, else 0.
pub const ANY_SAMPLES_PASSED: &str = "AnySamplesPassed";
/// The samples in the render area. Only a raw counter, which the session fills in.
pub const RENDER_AREA_SAMPLES: &str = "RenderAreaSamples";

/// What a backend can do about one standard raw counter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// It can be measured.
    Offered,
    /// The API has it but this device does not: it is listed, and its values are missing.
    Unavailable(Missing),
    /// The API has no such thing: it is not listed, nor is any counter that needs it.
    Omitted,
}

/// Adds the standard counters. `support` is asked once about each raw counter,
/// [`RENDER_AREA_SAMPLES`] included.
pub fn add(builder: &mut CatalogBuilder, mut support: impl FnMut(&str) -> Support) {
    let mut present = Vec::new();
    for name in MEASURED.iter().map(|row| row.0).chain([RENDER_AREA_SAMPLES]) {
        match support(name) {
            Support::Offered => builder.raw(raw_counter(name)),
            Support::Unavailable(missing) => builder.raw(raw_counter(name).unavailable(missing)),
            _ => continue,
        };
        present.push(name);
    }
    for row in MEASURED.iter().filter(|row| present.contains(&row.0)) {
        // The durations of samples that overlap add up to more than the time that passed.
        let additive = raw_counter(row.0).combine == Combine::Sum && row.0 != EXECUTION_DURATION;
        let info = CounterInfo { additive, ..info(row, ValueType::U64) };
        builder.counter(CounterDesc::new(info).raw([row.0]));
    }
    for (row, inputs, formula) in DERIVED {
        if inputs.iter().all(|input| present.contains(input)) {
            builder.counter(CounterDesc::new(info(row, ValueType::F64)).formula(*formula));
        }
    }
}

/// Adds [`ISOLATED_TIME`], for a backend that can keep other work away from a sample.
pub fn add_isolated_time(builder: &mut CatalogBuilder, support: Support) {
    let raw = raw_counter(ISOLATED_TIME);
    match support {
        Support::Offered => builder.raw(raw),
        Support::Unavailable(missing) => builder.raw(raw.unavailable(missing)),
        Support::Omitted => return,
    };
    let info = CounterInfo { additive: true, ..info(&ISOLATED, ValueType::U64) };
    builder.counter(CounterDesc::new(info).raw([ISOLATED_TIME]));
}

fn raw_counter(name: &str) -> RawDesc {
    let timing = |mode| RawDesc::new(name, Source::Timing).mode("timing", mode);
    match name {
        GPU_TIME => timing("bottom-to-bottom"),
        ISOLATED_TIME => timing("isolated"),
        EXECUTION_DURATION => timing("top-to-bottom"),
        EXECUTION_START => timing("top-to-bottom").combine(Combine::First),
        EXECUTION_END => timing("top-to-bottom").combine(Combine::Last),
        ANY_SAMPLES_PASSED | RENDER_AREA_SAMPLES => {
            RawDesc::new(name, Source::Software).combine(Combine::Max)
        }
        _ => RawDesc::new(name, Source::Software),
    }
}

/// Name, group, unit, accuracy and description.
type Row = (&'static str, &'static str, &'static str, Accuracy, &'static str);

fn info(&(name, group, unit, accuracy, description): &Row, value_type: ValueType) -> CounterInfo {
    CounterInfo {
        group: group.to_owned(),
        unit: unit.to_owned(),
        description: description.to_owned(),
        accuracy,
        ..CounterInfo::new(name, value_type)
    }
}

#[rustfmt::skip]
const MEASURED: &[Row] = &[
    (GPU_TIME, "Timing", "ns", Varies, "Time from the end of earlier work to the end of this sample"),
    (EXECUTION_DURATION, "Timing", "ns", Varies, "Time from top to bottom of the pipe; samples may overlap"),
    (EXECUTION_START, "Timing", "ns", Varies, "When the sample began, from the pass's first timestamp"),
    (EXECUTION_END, "Timing", "ns", Varies, "When the sample ended, from the pass's first timestamp"),
    (IA_VERTICES, "Geometry", "vertices", Exact, "Vertices read by input assembly (under multiview, as the driver counts)"),
    (IA_PRIMITIVES, "Geometry", "primitives", Exact, "Primitives read by input assembly"),
    (C_INVOCATIONS, "Geometry", "primitives", DriverDependent, "Primitives that reached clipping"),
    (C_PRIMITIVES, "Geometry", "primitives", DriverDependent, "Primitives that left clipping"),
    (GS_PRIMITIVES, "Geometry", "primitives", DriverDependent, "Primitives written by geometry shaders"),
    (VS_INVOCATIONS, "Shaders", "invocations", DriverDependent, "Vertex shader invocations"),
    (HS_INVOCATIONS, "Shaders", "patches", DriverDependent, "Patches processed by tessellation control shaders"),
    (DS_INVOCATIONS, "Shaders", "invocations", DriverDependent, "Tessellation evaluation shader invocations"),
    (GS_INVOCATIONS, "Shaders", "invocations", DriverDependent, "Geometry shader invocations"),
    (PS_INVOCATIONS, "Shaders", "invocations", DriverDependent, "Fragment shader invocations"),
    (CS_INVOCATIONS, "Shaders", "invocations", Exact, "Compute shader invocations"),
    (TS_INVOCATIONS, "Shaders", "invocations", DriverDependent, "Task shader invocations"),
    (MS_INVOCATIONS, "Shaders", "invocations", DriverDependent, "Mesh shader invocations"),
    (SAMPLES_PASSED, "Pixels", "samples", Exact, "Samples that passed the depth and stencil tests"),
    (ANY_SAMPLES_PASSED, "Pixels", "", Exact, "1 if any sample passed the depth and stencil tests, else 0"),
];

#[rustfmt::skip]
const ISOLATED: Row =
    (ISOLATED_TIME, "Isolation", "ns", Varies, "Time that the work takes alone on the GPU; it does not add up to the frame's");

#[rustfmt::skip]
const DERIVED: &[(Row, [&str; 2], &str)] = &[
    (
        ("Overdraw", "Pixels", "ratio", Exact, "Samples passed for each sample in the render area"),
        [SAMPLES_PASSED, RENDER_AREA_SAMPLES],
        "SamplesPassed / RenderAreaSamples",
    ),
    (
        ("VertexReuse", "Geometry", "ratio", DriverDependent, "Vertices read for each vertex shader invocation"),
        [IA_VERTICES, VS_INVOCATIONS],
        "IAVertices / VSInvocations",
    ),
    (
        ("PrimitivesCulled", "Geometry", "percent", DriverDependent, "Share of the primitives that reached clipping and did not leave it"),
        [C_INVOCATIONS, C_PRIMITIVES],
        // Clipping can cut one primitive into several.
        "max(0, 100 * (CInvocations - CPrimitives) / CInvocations)",
    ),
];
