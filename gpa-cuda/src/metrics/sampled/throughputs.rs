//! How close each unit is to its peak: the highest share of the peak among some of its counts.
//!
//! CUPTI has throughputs of its own, but a maximum cannot be put together from reports.

use gpa_core::{CounterInfo, ValueType};
use gpa_counters::{CatalogBuilder, CounterDesc};

use crate::metrics::catalog::{OF_ELAPSED, THROUGHPUT_GROUP};

/// Name, the unit's job, and its counts, in the order of the pipeline.
#[rustfmt::skip]
const UNITS: [(&str, &str, &[&str]); 10] = [
    ("PrimitiveThroughput", "fetching indexes and assembling primitives", &["pda__input_prims", "pda__input_verts"]),
    ("ClipThroughput", "culling and clipping", &["vpc__input_prims", "vpc__output_prims"]),
    ("RasterThroughput", "rasterising", &["raster__zcull_input_samples", "raster__frstr2tc_samples"]),
    ("ShaderThroughput", "issuing shader instructions", &["sm__inst_executed"]),
    ("RayThroughput", "tracing rays", &["rtcore__cycles_executed"]),
    ("TextureThroughput", "reading and filtering textures", &["l1tex__f_wavefronts", "l1tex__data_pipe_tex_wavefronts"]),
    ("DepthThroughput", "reading and writing depth", &["zrop__read_subpackets", "zrop__write_subpackets"]),
    ("ColorThroughput", "blending and writing colour", &["crop__read_subpackets", "crop__write_subpackets"]),
    ("L2Throughput", "the L2 cache", &["lts__t_sectors"]),
    ("DRAMThroughput", "device memory", &["dram__sectors"]),
];

/// Adds those whose counts the chip `has`.
pub(super) fn add(builder: &mut CatalogBuilder, has: impl Fn(&str) -> bool) {
    for (name, job, counts) in
        UNITS.into_iter().filter(|unit| unit.2.iter().all(|count| has(count)))
    {
        let mut info = CounterInfo::new(name, ValueType::F64);
        (info.group, info.unit) = (THROUGHPUT_GROUP.into(), "percent".into());
        info.description = format!("How close {job} is to its peak");
        let shares: Vec<_> = counts.iter().map(|count| [count, OF_ELAPSED.0].concat()).collect();
        builder.counter(
            CounterDesc::new(info).formula(format!("max(0, {})", shares.join(", "))).on_request(),
        );
    }
}
