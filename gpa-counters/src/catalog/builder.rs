//! Catalogs made in code. The file loader goes through the same checks.

use std::{fmt, sync::Arc};

use super::{BlockDesc, Catalog, CounterDesc, RawDesc, link, names::Names, rules};
use crate::{DriverPasses, Error, formula::Constant};

#[derive(Clone, Debug)]
pub(crate) struct SetDesc {
    pub(crate) name: String,
    pub(crate) domain: u32,
    pub(crate) raw: Vec<String>,
}

/// Collects the entries of a [`Catalog`], in any order. [`build`](Self::build) checks them.
#[derive(Clone, Default)]
pub struct CatalogBuilder {
    pub(crate) name: String,
    pub(crate) constants: Vec<(String, Constant)>,
    pub(crate) blocks: Vec<BlockDesc>,
    pub(crate) pools: Vec<(String, u32)>,
    pub(crate) block_types: Vec<(String, u32)>,
    pub(crate) max_per_pass: Option<u32>,
    pub(crate) sets: Vec<SetDesc>,
    pub(crate) raw: Vec<RawDesc>,
    pub(crate) counters: Vec<CounterDesc>,
    pub(crate) driver: Option<Arc<dyn DriverPasses>>,
    /// Users' definitions, which apply in order after everything else.
    pub(crate) derived: Vec<String>,
}

impl CatalogBuilder {
    /// An empty catalog for the device called `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds a device value that formulas may name.
    pub fn constant(&mut self, name: impl Into<String>, value: f64) -> &mut Self {
        self.constants.push((name.into(), Constant::real(value)));
        self
    }

    /// Adds a block.
    pub fn block(&mut self, block: BlockDesc) -> &mut Self {
        self.blocks.push(block);
        self
    }

    /// Adds a pool: its blocks together select at most `events` distinct events in a pass.
    pub fn selector_pool(&mut self, name: impl Into<String>, events: u32) -> &mut Self {
        self.pools.push((name.into(), events));
        self
    }

    /// Adds a block type: its blocks together select at most `events` distinct events in a pass.
    /// A block may have both a type and a selector pool.
    pub fn block_type(&mut self, name: impl Into<String>, events: u32) -> &mut Self {
        self.block_types.push((name.into(), events));
        self
    }

    /// Limits the raw counters in a pass. A request's largest part raises the limit to its size.
    pub fn max_per_pass(&mut self, raw_counters: u32) -> &mut Self {
        self.max_per_pass = Some(raw_counters);
        self
    }

    /// Adds a fixed set of raw counters. A pass has at most one set of each domain.
    pub fn set(
        &mut self,
        name: impl Into<String>,
        domain: u32,
        raw: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> &mut Self {
        let raw = raw.into_iter().map(|name| name.as_ref().to_owned()).collect();
        self.sets.push(SetDesc { name: name.into(), domain, raw });
        self
    }

    /// Adds a raw counter. The n-th has the [`RawId`](super::RawId) of index n.
    pub fn raw(&mut self, raw: RawDesc) -> &mut Self {
        self.raw.push(raw);
        self
    }

    /// Adds a counter. The n-th has the [`CounterId`](super::CounterId) of index n.
    pub fn counter(&mut self, counter: CounterDesc) -> &mut Self {
        self.counters.push(counter);
        self
    }

    /// Who counts the passes of [driver-scheduled](RawDesc::driver_scheduled) raw counters.
    pub fn driver(&mut self, driver: Arc<dyn DriverPasses>) -> &mut Self {
        self.driver = Some(driver);
        self
    }

    /// Checks every entry and compiles every formula. An error names the entry at fault.
    pub fn build(&self) -> Result<Catalog, Error> {
        self.clone().into_catalog()
    }

    /// The kind, name and events of a pool. To the planner, block types are further pools.
    pub(crate) fn pool(&self, index: u32) -> (&'static str, &str, u32) {
        let (kind, (name, events)) = match (index as usize).checked_sub(self.pools.len()) {
            None => ("selector pool", &self.pools[index as usize]),
            Some(index) => ("block type", &self.block_types[index]),
        };
        (kind, name, *events)
    }

    pub(crate) fn into_catalog(mut self) -> Result<Catalog, Error> {
        let derived = std::mem::take(&mut self.derived);
        let raw_names = Names::of("raw counter", self.raw.iter().map(|raw| &raw.name))?;
        let constant_names = Names::of("constant", self.constants.iter().map(|(name, _)| name))?;
        if let Some((name, _)) = self.constants.iter().find(|(_, value)| !value.real.is_finite()) {
            return Err(Error::entry("constant", name, "not a finite number"));
        }
        let (rules, raw) = rules::compile(&self, &raw_names)?;
        let fixed = super::Fixed { entries: self, raw_names, constant_names, rules };
        let counters = link::all(&fixed)?;
        let mut contents = super::Contents { fixed: Arc::new(fixed), raw, counters, derived };
        for definition in &contents.derived {
            link::derive(&contents.fixed, &mut contents.counters, definition)?;
        }
        Ok(contents.into_catalog())
    }
}

impl fmt::Debug for CatalogBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CatalogBuilder").field("name", &self.name).finish_non_exhaustive()
    }
}
