//! Hardware counters that have the same name and meaning on every vendor's GPUs.
//!
//! Each is a formula over a vendor's own counters, and is offered only where those mean the same.

use std::collections::HashMap;

use crate::{CatalogBuilder, CounterDesc, CounterInfo, Missing, RawDesc, Source, ValueType};

/// The group that they form.
pub const GROUP: &str = "Portable";

/// Whose counters a catalog has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vendor {
    /// CUPTI's metrics.
    Nvidia,
    /// Those of Mesa's driver for AMD's GPUs.
    Radv,
    /// Intel's metrics, as Level Zero or ANV names them.
    Intel,
    /// Those of AMD's catalogs.
    Amd,
}

struct Portable {
    name: &'static str,
    unit: &'static str,
    description: &'static str,
    /// The first whose counters all exist is used. Those stand in backticks.
    formulas: &'static [(Vendor, &'static str)],
}

const COUNTERS: [Portable; 6] = {
    use Vendor::*;
    [
        Portable {
            name: "DRAMBytesRead",
            unit: "bytes",
            description: "Bytes read from the GPU's memory",
            formulas: &[
                (Nvidia, "`dram__bytes_read.sum`"),
                (Nvidia, "`dram__bytes_op_read.sum`"),
                (Radv, "`VRAM read size`"),
                (Amd, "`FetchSize`"),
                (Intel, "`GPU_MEMORY_BYTE_READ`"),
            ],
        },
        Portable {
            name: "DRAMBytesWritten",
            unit: "bytes",
            description: "Bytes written to the GPU's memory",
            formulas: &[
                (Nvidia, "`dram__bytes_write.sum`"),
                (Nvidia, "`dram__bytes_op_write.sum`"),
                (Radv, "`VRAM write size`"),
                (Amd, "`WriteSize`"),
                (Intel, "`GPU_MEMORY_BYTE_WRITE`"),
            ],
        },
        Portable {
            name: "L2HitRate",
            unit: "percent",
            description: "Share of hits in the cache that all shader cores have in common",
            formulas: &[
                // Of the shaders' own requests. Others are mostly those of the timestamps around a sample.
                (Nvidia, "`lts__average_t_sector_hit_rate_srcunit_tex_realtime.pct`"),
                (
                    Nvidia,
                    "`LTS.TriageCompute.lts__average_t_sector_hit_rate_srcunit_tex_realtime.pct`",
                ),
                (Radv, "`L2 cache hit ratio`"),
                // `L2CacheHit` is 0 where there are no requests.
                (Amd, "100 * `L2CacheHitCount` / `L2CacheRequestCount`"),
                (Intel, "100 * `L3_HIT` / (`L3_HIT` + `L3_MISS`)"),
            ],
        },
        Portable {
            name: "ShaderBusy",
            unit: "percent",
            description: "Share of the time in which a shader core executes, rather than waits or idles",
            formulas: &[
                (Nvidia, "`smsp__issue_active.avg.pct_of_peak_sustained_elapsed`"),
                (Intel, "`XVE_ACTIVE`"),
                (Intel, "`EuActive`"),
            ],
        },
        Portable {
            name: "TextureBusy",
            unit: "percent",
            description: "Share of the time in which a texture unit works",
            formulas: &[
                (Nvidia, "`l1tex__f_cycles_active.avg.pct_of_peak_sustained_elapsed`"),
                (Intel, "`SamplersBusy`"),
            ],
        },
        Portable {
            name: "Occupancy",
            unit: "percent",
            description: "Share of the shader cores' thread slots that are taken, over the whole time",
            formulas: &[
                (Nvidia, "`sm__warps_active.avg.pct_of_peak_sustained_elapsed`"),
                (Intel, "`XVE_THREADS_OCCUPANCY_ALL`"),
                (Intel, "`XveThreadOccupancy`"),
                (Intel, "`EuThreadOccupancy`"),
            ],
        },
    ]
};

impl Portable {
    fn info(&self) -> CounterInfo {
        let is_count = self.unit == "bytes";
        CounterInfo {
            group: GROUP.into(),
            unit: self.unit.into(),
            description: self.description.into(),
            additive: is_count,
            ..CounterInfo::new(self.name, if is_count { ValueType::U64 } else { ValueType::F64 })
        }
    }
}

/// Drivers spell one metric `EuActive` and `EU Active`.
fn key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|one| one.to_ascii_lowercase()).collect()
}

/// Each raw counter's and counter's name, by its [`key`].
fn names(builder: &CatalogBuilder) -> HashMap<String, String> {
    let counters = builder.counters.iter().map(|counter| &counter.info.name);
    let all = counters.chain(builder.raw.iter().map(|raw| &raw.name));
    // Of several with one key, the first counts.
    all.rev().map(|name| (key(name), name.clone())).collect()
}

/// Adds those that the vendor's counters in `builder` can give. One whose name is taken is left out.
pub fn add(builder: &mut CatalogBuilder, vendor: Vendor) {
    let names = names(builder);
    let resolve = |formula: &str| {
        let parts = formula.split('`').enumerate().map(|(position, part)| match position % 2 {
            0 => Some(part),
            _ => names.get(&key(part)).map(String::as_str),
        });
        Some(parts.collect::<Option<Vec<_>>>()?.join("`"))
    };
    for counter in COUNTERS.iter().filter(|counter| !names.contains_key(&key(counter.name))) {
        let mut own = counter.formulas.iter().filter(|(whose, _)| *whose == vendor);
        if let Some(formula) = own.find_map(|(_, formula)| resolve(formula)) {
            builder.counter(CounterDesc::new(counter.info()).formula(formula));
        }
    }
}

/// Lists the rest as unavailable and on request, so that a request for the group says why.
pub fn add_missing(builder: &mut CatalogBuilder, reason: &Missing) {
    let names = names(builder);
    for counter in COUNTERS.iter().filter(|counter| !names.contains_key(&key(counter.name))) {
        let info = counter.info();
        let raw = RawDesc::new(counter.name, Source::Hardware).value_type(info.value_type);
        builder.raw(raw.unavailable(reason.clone()).family(GROUP));
        builder.counter(CounterDesc::new(info).raw([counter.name]).on_request());
    }
}
