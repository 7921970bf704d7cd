//! What each of CUPTI's ratios divides by, which only its name tells.

use super::unit;

/// The only L2 hit rate that fits one pass before Blackwell. It divides by a coarser copy of its count.
pub(super) const L2_HIT_RATE: &str = "lts__average_t_sector_hit_rate_srcunit_tex_realtime";

/// The end of a ratio's name, and the count of the same unit that it divides by.
const ENDINGS: [(&str, &str); 5] = [
    ("_per_inst_executed", "inst_executed"),
    ("_per_inst_issued", "inst_issued"),
    ("_per_issue_active", "issue_active"),
    ("_per_warp_active", "warps_active"),
    ("_per_warp", "warps_launched"),
];

pub(super) fn denominator(ratio: &str) -> Option<String> {
    let own = ratio.split_once("__")?.1;
    let count = if let Some((_, count)) = ENDINGS.iter().find(|(ending, _)| own.ends_with(ending)) {
        (*count).to_owned()
    } else if let Some((_, stage)) = own.split_once("_per_warp_") {
        format!("warps_launched_{stage}")
    } else if let Some((_, kind)) = own.split_once("t_sectors_per_request") {
        format!("t_requests{kind}")
    } else if let Some(counted) = own.strip_suffix("_hit_rate") {
        // `t_sector_op_read` stands for `t_sectors_op_read`.
        let counted = counted.strip_prefix("average_").unwrap_or(counted);
        counted.replacen("sector", "sectors", 1).replacen("request", "requests", 1)
    } else if ratio.ends_with(L2_HIT_RATE) {
        "t_sectors_srcunit_tex".to_owned()
    } else if own.contains("hit_rate") {
        return None;
    } else {
        let whole = ["t_sector", "t_request"]
            .into_iter()
            .find(|one| own.starts_with(&format!("average_{one}_")))?;
        format!("{whole}s")
    };
    Some(format!("{}__{count}", unit(ratio)))
}

/// The count that a ratio divides, from one report. If that is no whole number, the ratio has
/// another denominator than its name suggests, and it is unknown.
pub(super) fn numerator(ratio: f64, denominator: f64, is_coarse: bool) -> f64 {
    let product = if denominator == 0.0 { 0.0 } else { ratio * denominator };
    if is_coarse {
        return product;
    }
    if (product - product.round()).abs() < 1e-3 { product.round() } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratios_name_gives_its_denominator() {
        for (ratio, count) in [
            ("lts__t_sector_hit_rate", Some("lts__t_sectors")),
            ("l1tex__t_sector_pipe_tex_hit_rate", Some("l1tex__t_sectors_pipe_tex")),
            (
                "gcc__average_cache_request_type_constant_hit_rate",
                Some("gcc__cache_requests_type_constant"),
            ),
            ("lts__average_t_sector_srcnode_gpc_lookup_hit", Some("lts__t_sectors")),
            ("smsp__thread_inst_executed_per_inst_executed", Some("smsp__inst_executed")),
            (
                "sm__average_threads_launched_per_warp_shader_vs",
                Some("sm__warps_launched_shader_vs"),
            ),
            (&format!("LTS.TriageCompute.{L2_HIT_RATE}"), Some("lts__t_sectors_srcunit_tex")),
            ("lts__average_t_sector_hit_rate_realtime", None),
            ("tpc__average_cta_latency", None),
        ] {
            assert_eq!(denominator(ratio).as_deref(), count, "{ratio}");
        }
    }

    #[test]
    fn a_numerator_is_whole_or_unknown() {
        assert_eq!(numerator(0.5, 7.0, true), 3.5);
        let numerator = |ratio, denominator| numerator(ratio, denominator, false);
        assert_eq!([numerator(5.0 / 7.0, 7.0), numerator(f64::NAN, 0.0)], [5.0, 0.0]);
        assert!(numerator(5.0 / 7.0, 9.0).is_nan() && numerator(f64::NAN, 3.0).is_nan());
    }
}
