//! Fits a catalog, which describes a generation's largest chip, to what one device reports.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::blocks::{BlockName, STAGE_MODE, TIMESTAMPS};
use crate::{
    BlockDesc, Catalog, CatalogBuilder, CounterDesc, Missing, MissingKind, RawDesc, Source,
    formula::Constant,
    portable::{self, Vendor},
    standard,
    text::fold,
};

/// The family of its raw counters, and the prefix of a name that the device's catalog has already.
const AMD: &str = "amd";
/// The one constant that is the same on every chip, and that no driver reports.
const CLOCKS_PER_PRIMITIVE: &str = "su_clocks_prim";

/// What the driver reports of one block type.
#[derive(Clone, Copy, Debug)]
pub struct BlockLimits {
    /// How many the chip has.
    pub instances: u32,
    /// The highest event that they can select.
    pub last_event: u64,
    /// How many distinct events all of them together can select in one sample.
    pub events: u32,
}

/// What the driver reports of a device.
#[derive(Debug, Default)]
pub struct Device {
    /// By `VkGpaPerfBlockAMD`.
    pub blocks: HashMap<u32, BlockLimits>,
    /// Those of the formulas' constants that it tells.
    pub constants: Vec<(&'static str, u64)>,
}

/// A raw counter, as the driver is asked for it.
#[derive(Clone, Copy, Debug)]
pub struct Selection {
    /// A `VkGpaPerfBlockAMD`.
    pub block_type: u32,
    /// Which of that type's blocks.
    pub instance: u32,
    /// What it counts.
    pub event: u32,
    /// The shader stages that its sample must be limited to, or 0.
    pub stage_mask: u32,
}

/// The hardware counters of one device.
#[derive(Debug)]
pub struct DeviceCounters {
    entries: CatalogBuilder,
    /// By name, the raw counters that the device has.
    selections: HashMap<String, Selection>,
}

fn lacks(reason: String) -> Missing {
    Missing::new(MissingKind::DeviceLacks, reason)
}

/// The standard raw counter that takes the place of one of AMD's timestamps.
fn standard_time(raw: &RawDesc) -> Option<&'static str> {
    match raw.event.filter(|_| raw.block.as_deref() == Some(TIMESTAMPS))? {
        0 => Some(standard::GPU_TIME),
        3 => Some(standard::EXECUTION_DURATION),
        4 => Some(standard::EXECUTION_START),
        5 => Some(standard::EXECUTION_END),
        _ => None,
    }
}

impl Device {
    /// `listed` is how many instances of each type the catalog has.
    fn select(&self, raw: &RawDesc, listed: &HashMap<u32, u32>) -> Result<Selection, String> {
        let (block, event) = raw.block.as_ref().zip(raw.event).ok_or("it has no block or event")?;
        let name = BlockName::new(block);
        let BlockName { block_type: kind, instance, .. } = name;
        let block_type = name.number().ok_or_else(|| format!("gpa knows no block {kind}"))?;
        let limits = self.blocks.get(&block_type).filter(|own| own.instances.min(own.events) > 0);
        let &BlockLimits { instances, last_event, .. } =
            limits.ok_or_else(|| format!("the device has no block {kind}"))?;
        let has = || format!("the device has {instances} of the block {kind}");
        match listed.get(&block_type).copied().unwrap_or(0) {
            // A sum over some of the instances would be too low.
            listed if listed < instances => Err(format!("{}, and its catalog {listed}", has())),
            _ if event > last_event => Err(format!("the device's {kind} has no event {event}")),
            _ if instance >= instances => Err(has()),
            _ => {
                let (event, stage_mask) = (event as u32, name.stage_mask());
                Ok(Selection { block_type, instance, event, stage_mask })
            }
        }
    }
}

impl DeviceCounters {
    /// What `device` has of `catalog`. The rest is unavailable, with the reason.
    pub fn new(catalog: &Catalog, device: &Device) -> Self {
        let mut own = Self { entries: catalog.to_builder(), selections: HashMap::new() };
        let listed = own.limit_block_types(device);
        own.use_standard_times();
        for raw in &mut own.entries.raw {
            (raw.source, raw.family) = (Source::Hardware, AMD.to_owned());
            raw.modes.remove(STAGE_MODE);
            match device.select(raw, &listed) {
                Ok(selection) => _ = own.selections.insert(raw.name.clone(), selection),
                Err(reason) => raw.unavailable = Some(lacks(reason)),
            }
        }
        own.replace_constants(device);
        own
    }

    /// Gives the blocks the driver's rules, whatever the catalog says. Returns how many instances
    /// of each type are listed.
    fn limit_block_types(&mut self, device: &Device) -> HashMap<u32, u32> {
        let (mut listed, mut types) = (HashMap::<u32, u32>::new(), BTreeMap::new());
        for BlockDesc { name, modes, block_type, .. } in &mut self.entries.blocks {
            let name = BlockName::new(name);
            modes.extend(name.stage().map(|stage| (STAGE_MODE.to_owned(), stage.to_owned())));
            *block_type = name.number().and_then(|number| {
                let count = listed.entry(number).or_default();
                *count = name.instance.saturating_add(1).max(*count);
                let limit = (name.block_type.to_owned(), device.blocks.get(&number)?.events);
                Some(types.entry(number).or_insert(limit).0.clone())
            });
        }
        self.entries.block_types = types.into_values().collect();
        listed
    }

    /// Makes formulas read timestamp queries, which mean the same and may nest.
    fn use_standard_times(&mut self) {
        let CatalogBuilder { raw, counters, .. } = &mut self.entries;
        let times = raw.iter().filter_map(|raw| Some((fold(&raw.name), standard_time(raw)?)));
        let times: HashMap<_, _> = times.collect();
        raw.retain(|raw| standard_time(raw).is_none());
        for input in counters.iter_mut().flat_map(|counter| &mut counter.raw) {
            times.get(&fold(input)).inspect(|&&standard| standard.clone_into(input));
        }
        counters.retain(|counter| {
            counter.raw != [counter.info.name.as_str()] || {
                !times.values().any(|&standard| standard == counter.info.name)
            }
        });
    }

    /// The catalog's constants are another card's, so a counter that needs one of them is unavailable.
    fn replace_constants(&mut self, device: &Device) {
        let CatalogBuilder { constants, raw, counters, .. } = &mut self.entries;
        let mut unknown: HashSet<_> = constants.iter().map(|(name, _)| fold(name)).collect();
        constants.retain(|(name, _)| fold(name) == CLOCKS_PER_PRIMITIVE);
        // The standard times are in nanoseconds.
        let reported = device.constants.iter().chain(&[("TS_FREQ", 1_000_000_000)]);
        constants.extend(reported.map(|&(name, value)| (name.to_owned(), Constant::count(value))));
        constants.iter().for_each(|(name, _)| _ = unknown.remove(&fold(name)));
        for counter in counters.iter_mut().filter(|_| !unknown.is_empty()) {
            let mut tokens = counter.rpn.iter().flat_map(|rpn| rpn.split([',', ' ']));
            if let Some(constant) = tokens.find(|token| unknown.contains(&fold(token))) {
                let reason = lacks(format!("the driver does not report {constant}"));
                let name = format!("{AMD}.{}", counter.info.name);
                raw.push(RawDesc::new(&name, Source::Hardware).family(AMD).unavailable(reason));
                *counter = CounterDesc::new(counter.info.clone()).raw([name]);
            }
        }
    }

    /// How the driver is asked for a raw counter, if it is one of these and the device has it.
    pub fn selection(&self, raw_counter: &str) -> Option<Selection> {
        self.selections.get(raw_counter).copied()
    }

    /// Adds them, with their portable names, to a catalog that has the standard counters.
    pub fn add_to(&self, builder: &mut CatalogBuilder) {
        let infos = builder.counters.iter().map(|counter| &counter.info);
        let taken: HashSet<_> =
            infos.flat_map(|info| [fold(&info.name), fold(&info.group)]).collect();
        let mut own = self.entries.clone();
        // Otherwise a request for the standard group `Timing` would take many more passes.
        for info in own.counters.iter_mut().map(|counter| &mut counter.info) {
            for name in [&mut info.name, &mut info.group] {
                if !name.is_empty() && taken.contains(&fold(name)) {
                    *name = format!("{AMD}.{name}");
                }
            }
        }
        builder.constants.append(&mut own.constants);
        builder.blocks.append(&mut own.blocks);
        builder.pools.append(&mut own.pools);
        builder.block_types.append(&mut own.block_types);
        builder.raw.append(&mut own.raw);
        builder.counters.append(&mut own.counters);
        builder.max_per_pass = own.max_per_pass;
        portable::add(builder, Vendor::Amd);
    }
}
