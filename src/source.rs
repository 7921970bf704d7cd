//! The SOURCE argument: where a command's counters come from.

use std::path::{Path, PathBuf};

use anyhow::Context;
use gpa_counters::{Catalog, Error};

#[derive(clap::Args)]
pub(crate) struct Source {
    /// A device, as `gpa devices` numbers them [default: 0]
    #[arg(long, value_name = "N", conflicts_with = "catalog")]
    device: Option<usize>,
    /// A catalog file
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// An NVIDIA chip such as AD102, with the hardware counters that it has for Vulkan; needs CUPTI
    #[arg(long, value_name = "NAME", conflicts_with_all = ["catalog", "device"])]
    chip: Option<String>,
    #[command(flatten)]
    derived: Derived,
}

impl Source {
    /// The source's counters, and the user's own.
    pub(crate) fn catalog(&self) -> anyhow::Result<Catalog> {
        self.derived.add_to(match (&self.catalog, &self.chip) {
            (Some(path), _) => open_catalog(path)?,
            (_, Some(chip)) => gpa_cuda::sampler_catalog(chip)?,
            _ => crate::devices::find(self.device.unwrap_or(0))?.catalog,
        })
    }
}

pub(crate) fn open_catalog(path: &Path) -> anyhow::Result<Catalog> {
    Catalog::load(path).map_err(|error| match error {
        Error::Read { .. } => error.into(),
        _ => anyhow::Error::new(error).context(path.display().to_string()),
    })
}

#[derive(clap::Args)]
pub(crate) struct Derived {
    /// Define a counter, such as 'Overdraw = PSInvocations / 2073600'; may be repeated
    #[arg(long = "derive", value_name = "NAME = FORMULA")]
    definitions: Vec<String>,
}

impl Derived {
    pub(crate) fn add_to(&self, catalog: Catalog) -> anyhow::Result<Catalog> {
        self.definitions.iter().try_fold(catalog, |catalog, definition| {
            catalog.with_derived(definition).context("--derive")
        })
    }
}
