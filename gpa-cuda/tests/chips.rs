//! Listing and planning with NVIDIA's own CUPTI, which needs no GPU for that.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::sync::{LazyLock, Once};

use gpa_counters::{Catalog, Combine, Plan, Source, ValueType};
use gpa_cuda::{DEFAULT_COUNTERS, Error};

/// Where `make test` installs it.
const INSTALLED: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../cupti/nvidia/cu13/lib");

const NINE: [&str; 9] = [
    "gpu__time_duration.sum",
    "sm__inst_executed.sum",
    "sm__warps_launched.sum",
    "sm__ctas_launched.sum",
    "dram__bytes_read.sum",
    "lts__t_sectors.sum",
    "lts__t_sector_hit_rate.pct",
    "l1tex__t_sectors.sum",
    "sm__throughput.avg.pct_of_peak_sustained_elapsed",
];

static H100: LazyLock<Catalog> = LazyLock::new(|| catalog("gh100").unwrap());

fn point_at_cupti() {
    static POINTED: Once = Once::new();
    POINTED.call_once(|| {
        if std::env::var_os("GPA_CUPTI").is_none() {
            // SAFETY: every test waits here before it runs any code that is not Rust's.
            unsafe { std::env::set_var("GPA_CUPTI", INSTALLED) };
        }
    });
}

fn catalog(chip: &str) -> Result<Catalog, Error> {
    point_at_cupti();
    gpa_cuda::chip_catalog(chip)
}

fn sampler_catalog(chip: &str) -> Result<Catalog, Error> {
    point_at_cupti();
    gpa_cuda::sampler_catalog(chip)
}

fn plan(catalog: &Catalog, counters: &[&str], depth: u32) -> Plan {
    catalog.plan_nested(&catalog.select(counters).unwrap(), depth).unwrap()
}

#[test]
fn metrics_have_units_and_descriptions_and_only_counts_add_up() {
    use {Combine::*, ValueType::*};
    for (name, unit, value_type, combine) in [
        ("dram__bytes_read.sum", "bytes", U64, Sum),
        ("dram__bytes_read.avg", "bytes", F64, Sum),
        ("dram__bytes_read.max", "bytes", U64, None),
        ("dram__bytes_read.sum.per_second", "bytes/s", F64, None),
        ("gpu__time_duration.sum", "ns", U64, Sum),
        ("gpu__time_start.sum", "ns", U64, None),
        ("lts__t_sector_hit_rate.pct", "percent", F64, None),
        ("lts__t_sector_hit_rate.ratio", "ratio", F64, None),
        ("ComputeThroughput", "percent", F64, None),
    ] {
        let counter = H100.counter(H100.find(name).unwrap());
        let (info, raw) = (counter.info(), H100.raw(counter.inputs()[0]));
        assert_eq!((&*info.unit, info.value_type, raw.combine()), (unit, value_type, combine));
        assert_eq!(info.additive, combine == Sum, "{name}");
    }
    let read = H100.counter(H100.find("dram__bytes_read.sum").unwrap()).info();
    assert_eq!(read.description, "# of bytes read from DRAM (sum of all units)");
    assert_eq!(read.group, "dram");
}

#[test]
fn nine_metrics_are_one_group_of_nine_passes_for_each_level_and_time_has_its_own() {
    let counters = [&["GPUTime"][..], &NINE].concat();
    for depth in [1, 3] {
        let plan = plan(&H100, &counters, depth);
        let (time, group) = plan.passes().split_first().unwrap();
        assert_eq!((time.source(), time.group()), (Source::Timing, None));
        assert_eq!((group.len(), plan.lower_bound()), (9 * depth as usize, 1 + group.len()));
        assert!(group.iter().all(|pass| pass.group().unwrap().count == 9 * depth));
    }
    assert!(H100.plan_nested(&H100.select(NINE).unwrap(), u32::MAX).is_err());
}

#[test]
fn cupti_accepts_every_suffix_that_is_listed() {
    for metric in ["sm__inst_executed.*", "lts__t_sector_hit_rate.*", "dram__throughput.*"] {
        assert!(plan(&H100, &[metric], 1).passes()[0].enabled().len() >= 2, "{metric}");
    }
}

#[test]
fn the_default_counters_can_be_planned_on_each_generation() {
    for chip in ["TU102", "GA100", "AD102", "GH100", "GB202"] {
        let plan = plan(&catalog(chip).unwrap(), DEFAULT_COUNTERS, 1);
        assert_eq!(plan.passes().last().unwrap().enabled().len(), 3, "{chip}");
    }
}

#[test]
fn an_unknown_chip_is_refused_with_those_that_are_known() {
    let message = catalog("H100\0").unwrap_err().to_string();
    assert!(message.contains("does not know the chip") && message.contains("GH100"), "{message}");
}

#[test]
fn a_samplers_request_is_split_into_passes_that_stand_alone() {
    let catalog = sampler_catalog("GH100").unwrap();
    let together =
        ["sm__inst_executed.sum", "sm__ctas_launched.sum", "sm__threads_launched_shader_vs.sum"];
    assert_eq!(plan(&catalog, &together, 1).passes().len(), 1);
    let more =
        ["smsp__inst_executed_shader_ps.sum", "smsp__inst_executed_shader_vs.sum", "Portable"];
    let plan = plan(&catalog, &[together, more].concat(), 3);
    assert!(plan.passes().len() > 1 && plan.passes().iter().all(|pass| pass.group().is_none()));
}

#[test]
fn a_samplers_ratios_are_formulas_over_counts_and_its_rates_join_by_their_mean() {
    let catalog = sampler_catalog("GH100").unwrap();
    let inputs = |name| {
        let raw = catalog
            .counter(catalog.find(name).unwrap())
            .inputs()
            .iter()
            .map(|&raw| catalog.raw(raw));
        raw.map(|raw| raw.combine()).collect::<Vec<_>>()
    };
    assert_eq!(inputs("lts__t_sector_hit_rate.pct"), [Combine::Sum; 2]);
    assert_eq!(inputs("dram__bytes_read.sum.per_second"), [Combine::Mean]);
    assert_eq!(catalog.find("dram__bytes_read.max"), None);
    let description = |name| &catalog.counter(catalog.find(name).unwrap()).info().description;
    assert!(description("dram__bytes_read.sum").ends_with("has an idle background"));
    assert!(!description("sm__inst_executed.sum").contains("background"));
}

#[test]
fn each_chip_has_the_portable_counters_and_geforce_chips_every_units_throughput() {
    for (chip, throughputs) in [("GH100", 4), ("GA102", 10), ("AD102", 10), ("GB202", 10)] {
        let catalog = sampler_catalog(chip).unwrap();
        for (group, count) in [("Portable", 6), ("Throughput", throughputs), ("all", 6)] {
            let ids = catalog.select([group]).unwrap();
            assert_eq!(ids.len(), count, "{group} of {chip}");
            assert!(catalog.narrowed_for(&ids).is_none(), "{group} of {chip}");
            assert!(catalog.plan(&ids).unwrap().passes().len() <= 4, "{group} of {chip}");
        }
        assert!(catalog.note_on_all([" All"]).unwrap().starts_with("`all` leaves out"));
        assert_eq!(catalog.note_on_all(["Portable"]), None);
    }
}

#[test]
fn a_count_that_needs_several_passes_of_the_sampler_is_unavailable_and_says_why() {
    let catalog = sampler_catalog("GH100").unwrap();
    let ids = catalog.select(["smsp__thread_inst_executed*.sum"]).unwrap();
    let narrowed = catalog.narrowed_for(&ids).unwrap();
    let reasons: Vec<_> = ids.iter().filter_map(|&id| narrowed.unavailable(id)).collect();
    assert!(
        reasons.len() < ids.len()
            && reasons.iter().all(|why| why.reason().contains("passes by itself"))
    );
}

#[test]
fn an_older_chip_has_no_sampler() {
    assert!(sampler_catalog("TU102").unwrap_err().to_string().contains("too old"));
}
