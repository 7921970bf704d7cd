//! A device's catalog, gathered from the sources.

use gpa_core::{Catalog, Error, Missing, MissingKind};
use gpa_counters::{
    CatalogBuilder, portable,
    standard::{self, Support},
};

use crate::{Adapter, Features, sources};

/// The counters of a device that could have `features`.
pub(crate) fn build(adapter: &Adapter, features: Features) -> Result<Catalog, Error> {
    let sources = sources::all();
    let why_unavailable = |name: &str| {
        // The render area has no source: gpa-core takes it from the render pass.
        let source = sources.iter().find(|source| source.measures(adapter, name))?;
        if let Some(reason) = source.why_unavailable(adapter) {
            return Some(reason.to_owned());
        }
        let feature = source.missing_feature(name, features)?;
        Some(match source.missing_feature(name, adapter.supported) {
            Some(_) => format!("the device lacks {feature}"),
            None => "mesh shaders are not enabled on the device".to_owned(),
        })
    };
    let support = |name: &str| match why_unavailable(name) {
        Some(reason) => Support::Unavailable(Missing::new(MissingKind::DeviceLacks, reason)),
        None => Support::Offered,
    };
    let mut builder = CatalogBuilder::new(&adapter.info.name);
    standard::add(&mut builder, support);
    standard::add_isolated_time(&mut builder, support(standard::ISOLATED_TIME));
    sources.iter().for_each(|source| source.add_counters(adapter, &mut builder));
    let why =
        adapter.why_no_hardware_counters().unwrap_or("the driver has no counter of this meaning");
    portable::add_missing(&mut builder, &Missing::new(MissingKind::DeviceLacks, why));
    Ok(builder.build()?)
}
