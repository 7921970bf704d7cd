use gpa_counters::{
    Catalog, CatalogBuilder, RawDesc, Source,
    portable::{self, Vendor},
};

use crate::lacking;

fn catalog(vendor: Vendor, raw: &[&str]) -> Catalog {
    let mut builder = CatalogBuilder::new("chip");
    raw.iter().for_each(|&name| _ = builder.raw(RawDesc::new(name, Source::Hardware)));
    portable::add(&mut builder, vendor);
    portable::add_missing(&mut builder, &lacking());
    builder.build().unwrap()
}

/// Each counter that `request` selects, with its raw counters if it is available.
fn selected(catalog: &Catalog, request: &str) -> Vec<String> {
    let describe = |id| {
        let counter = catalog.counter(id);
        let raw = counter.inputs().iter().filter(|_| catalog.unavailable(id).is_none());
        raw.fold(counter.info().name.clone(), |text, &raw| {
            format!("{text}, {}", catalog.raw(raw).name())
        })
    };
    catalog.select([request]).unwrap().into_iter().map(describe).collect()
}

#[test]
fn a_name_is_offered_where_all_of_its_vendors_counters_exist_in_any_spelling() {
    let anv = catalog(Vendor::Intel, &["EU Active", "Samplers Busy", "L3_HIT", "VRAM read size"]);
    assert_eq!(selected(&anv, "all"), ["ShaderBusy, EU Active", "TextureBusy, Samplers Busy"]);
    let level_zero = catalog(Vendor::Intel, &["XVE_ACTIVE", "L3_HIT", "L3_MISS"]);
    assert_eq!(
        selected(&level_zero, "all"),
        ["L2HitRate, L3_HIT, L3_MISS", "ShaderBusy, XVE_ACTIVE"]
    );
}

#[test]
fn the_others_are_unavailable_and_match_only_their_group_or_a_pattern_that_nothing_else_does() {
    let radv = catalog(Vendor::Radv, &["VRAM read size"]);
    assert_eq!(selected(&radv, "Portable").len(), 6);
    assert_eq!(selected(&radv, "DRAM*"), ["DRAMBytesRead, VRAM read size"]);
    assert_eq!(selected(&radv, "*Busy"), ["ShaderBusy", "TextureBusy"]);
    assert_eq!(radv.unavailable(radv.find("Occupancy").unwrap()), Some(&lacking()));
    assert_eq!(radv.note_on_all(["all"]), None);
}
