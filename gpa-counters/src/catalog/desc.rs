//! The entries that a [`CatalogBuilder`](super::CatalogBuilder) takes.

use std::collections::BTreeMap;

use crate::{Combine, CounterInfo, Missing, Source, ValueType};

/// A unit of the chip that can count a fixed number of events at once.
#[derive(Clone, Debug)]
#[must_use]
pub struct BlockDesc {
    pub(crate) name: String,
    pub(crate) slots: u32,
    pub(crate) modes: BTreeMap<String, String>,
    pub(crate) selector_pool: Option<String>,
    pub(crate) block_type: Option<String>,
    pub(crate) instance_of: Option<String>,
}

impl BlockDesc {
    /// A block of which a pass holds at most `slots` raw counters.
    pub fn new(name: impl Into<String>, slots: u32) -> Self {
        let (name, modes) = (name.into(), BTreeMap::new());
        Self { name, slots, modes, selector_pool: None, block_type: None, instance_of: None }
    }

    /// Gives all its raw counters a mode. Those in a pass that have `key` agree on its value.
    pub fn mode(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.modes.insert(key.into(), value.into());
        self
    }

    /// The pool that limits the distinct events of this block and others.
    pub fn selector_pool(mut self, pool: impl Into<String>) -> Self {
        self.selector_pool = Some(pool.into());
        self
    }

    /// The [type](super::CatalogBuilder::block_type) whose limit on events it shares.
    pub fn block_type(mut self, block_type: impl Into<String>) -> Self {
        self.block_type = Some(block_type.into());
        self
    }

    /// The unit that this block is a copy of. The default is its name without the final digits.
    pub fn instance_of(mut self, unit: impl Into<String>) -> Self {
        self.instance_of = Some(unit.into());
        self
    }

    pub(crate) fn unit(&self) -> &str {
        let stem = self.name.trim_end_matches(|c: char| c.is_ascii_digit());
        self.instance_of.as_deref().unwrap_or(stem)
    }
}

/// Something that a device measures.
#[derive(Clone, Debug)]
#[must_use]
pub struct RawDesc {
    pub(crate) name: String,
    pub(crate) source: Source,
    pub(crate) combine: Combine,
    pub(crate) value_type: ValueType,
    pub(crate) unavailable: Option<Missing>,
    pub(crate) block: Option<String>,
    pub(crate) event: Option<u64>,
    pub(crate) modes: BTreeMap<String, String>,
    pub(crate) family: String,
    pub(crate) driver_scheduled: bool,
}

impl RawDesc {
    /// A count whose segments add up, and that can share a pass with any other of its source.
    pub fn new(name: impl Into<String>, source: Source) -> Self {
        Self {
            name: name.into(),
            source,
            combine: Combine::Sum,
            value_type: ValueType::U64,
            unavailable: None,
            block: None,
            event: None,
            modes: BTreeMap::new(),
            family: String::new(),
            driver_scheduled: false,
        }
    }

    /// How the segments of a sample are joined.
    pub fn combine(self, combine: Combine) -> Self {
        Self { combine, ..self }
    }

    /// The type of its numbers.
    pub fn value_type(self, value_type: ValueType) -> Self {
        Self { value_type, ..self }
    }

    /// Says that the device cannot measure it, and why.
    pub fn unavailable(self, missing: Missing) -> Self {
        Self { unavailable: Some(missing), ..self }
    }

    /// The block in which it takes a slot.
    pub fn block(self, block: impl Into<String>) -> Self {
        Self { block: Some(block.into()), ..self }
    }

    /// The event that its block selects. A block with a selector pool or a type needs it.
    pub fn event(self, event: u64) -> Self {
        Self { event: Some(event), ..self }
    }

    /// Gives it a mode, in place of any that its block has for the same `key`.
    pub fn mode(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.modes.insert(key.into(), value.into());
        self
    }

    /// Raw counters of different families never share a pass.
    pub fn family(self, family: impl Into<String>) -> Self {
        Self { family: family.into(), ..self }
    }

    /// Leaves it to the catalog's [driver](super::CatalogBuilder::driver) which raw counters can
    /// share a pass with this one. It then has no block, mode or set.
    pub fn driver_scheduled(self) -> Self {
        Self { driver_scheduled: true, ..self }
    }
}

/// Something that a user asks for: one raw counter, or a formula.
#[derive(Clone, Debug)]
#[must_use]
pub struct CounterDesc {
    pub(crate) info: CounterInfo,
    pub(crate) raw: Vec<String>,
    pub(crate) rpn: Option<String>,
    pub(crate) formula: Option<String>,
    pub(crate) is_on_request: bool,
}

impl CounterDesc {
    /// A counter that still needs its raw counter or its formula.
    pub fn new(info: CounterInfo) -> Self {
        Self { info, raw: Vec::new(), rpn: None, formula: None, is_on_request: false }
    }

    /// Its one raw counter, or those that its [`rpn`](Self::rpn) formula numbers from 0.
    pub fn raw(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { raw: names.into_iter().map(|name| name.as_ref().to_owned()).collect(), ..self }
    }

    /// A postfix formula, computed in the counter's type.
    pub fn rpn(self, rpn: impl Into<String>) -> Self {
        Self { rpn: Some(rpn.into()), ..self }
    }

    /// An infix formula over the names of counters, raw counters and constants, computed in `f64`.
    pub fn formula(self, formula: impl Into<String>) -> Self {
        Self { formula: Some(formula.into()), ..self }
    }

    /// Keeps it out of `all`, and out of patterns that match other counters too.
    pub fn on_request(self) -> Self {
        Self { is_on_request: true, ..self }
    }
}
