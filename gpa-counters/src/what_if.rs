//! What a command would take after one change to it, as found by replaying it so.

use crate::{
    Accuracy, CatalogBuilder, CounterDesc, CounterInfo, Missing, RawDesc, Source, ValueType,
};

/// The group that they form.
pub const GROUP: &str = "WhatIf";

/// One change to a draw or dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Experiment {
    /// Its scissor holds one pixel.
    WithoutPixels,
    /// Its fragment shader writes a constant.
    FlatShader,
    /// Every texture read of its fragment or compute shader is of the same texel.
    WithoutTextures,
}

impl Experiment {
    /// In the order of the group.
    pub const ALL: [Self; 3] = [Self::WithoutPixels, Self::FlatShader, Self::WithoutTextures];

    /// The name of its counter, which is also its own raw counter.
    pub fn counter(self) -> &'static str {
        match self {
            Self::WithoutPixels => "TimeWithoutPixels",
            Self::FlatShader => "TimeWithFlatShader",
            Self::WithoutTextures => "TimeWithoutTextures",
        }
    }

    /// The one that has this counter.
    pub fn of(counter: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|one| one.counter() == counter)
    }

    fn description(self) -> &'static str {
        match self {
            Self::WithoutPixels => "IsolatedTime of a costly draw if nothing is rasterised",
            Self::FlatShader => "IsolatedTime of a costly draw if it writes a constant colour",
            Self::WithoutTextures => {
                "IsolatedTime of a costly command if its texture reads cost almost nothing"
            }
        }
    }
}

/// Adds the group, which `all` leaves out. Each counter has a pass of its own.
pub fn add(builder: &mut CatalogBuilder, unavailable: Option<&Missing>) {
    for experiment in Experiment::ALL {
        let name = experiment.counter();
        let raw = RawDesc::new(name, Source::Timing).family(name);
        let info = CounterInfo {
            group: GROUP.into(),
            unit: "ns".into(),
            description: experiment.description().into(),
            accuracy: Accuracy::Varies,
            // Only some commands have a value, so a total would always be missing.
            additive: false,
            ..CounterInfo::new(name, ValueType::U64)
        };
        builder.raw(unavailable.cloned().into_iter().fold(raw, RawDesc::unavailable));
        builder.counter(CounterDesc::new(info).raw([name]).on_request());
    }
}

/// Whether any of these names, groups and patterns asks for one of the group.
pub fn is_among(items: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let mut builder = CatalogBuilder::new(GROUP);
    add(&mut builder, None);
    let selects = |own: &crate::Catalog, item| own.select([item]).is_ok_and(|ids| !ids.is_empty());
    builder.build().is_ok_and(|own| items.into_iter().any(|item| selects(&own, item)))
}
