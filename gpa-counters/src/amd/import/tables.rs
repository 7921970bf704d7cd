//! GPUPerfAPI's generated tables for Vulkan: blocks, their events, and the public counters.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
};

use super::cpp::{File, List};
use crate::Error;

#[derive(Clone, PartialEq)]
pub(super) struct Block {
    pub(super) name: String,
    pub(super) slots: u32,
    /// Whether it draws on the events that all shader blocks share.
    pub(super) counts_shaders: bool,
    /// Whether it counts wrongly under a shader-stage mask.
    pub(super) avoids_masks: bool,
    /// The number by which counters name its event 0.
    first_index: u64,
    /// The names of the events that are public.
    events: BTreeMap<u32, String>,
}

/// An event of a block, which is given by its position.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Raw {
    pub(super) block: usize,
    pub(super) event: u32,
    pub(super) name: String,
}

#[derive(Clone, PartialEq)]
pub(super) struct Counter {
    pub(super) name: String,
    pub(super) group: String,
    pub(super) description: String,
    pub(super) value_type: &'static str,
    pub(super) unit: String,
    /// Numbers that run through the events of all blocks.
    inputs: Vec<u32>,
    pub(super) rpn: String,
}

#[derive(Clone, PartialEq)]
pub(super) struct Tables {
    pub(super) blocks: Vec<Block>,
    pub(super) counters: Vec<Counter>,
}

impl Tables {
    /// Those of a generation, such as `gfx11`.
    pub(super) fn read(folder: &Path, generation: &str) -> Result<Self, Error> {
        let blocks =
            blocks(&File::read(folder.join(format!("gpa_hw_counter_vk_{generation}.cc")))?)?;
        let mut tables = Self { blocks, counters: Vec::new() };
        let definitions = tables.update(folder, generation)?;
        if tables.counters.is_empty() {
            return Err(definitions.lacks("DefineDerivedCounter"));
        }
        Ok(tables)
    }

    /// Those of a variant, such as `gfx11_gfx1102`, and the chips that it is for.
    pub(super) fn variant(&self, folder: &Path, name: &str) -> Result<(Self, Vec<String>), Error> {
        let header = File::read(folder.join(format!("gpa_hw_counter_{name}.h")))?;
        let chips = header.table("asics_supported")?;
        let chips = (0..chips.len()).map(|at| chips.word(at).map(str::to_owned));
        let mut tables = self.clone();
        tables.update(folder, name)?;
        Ok((tables, chips.collect::<Result<_, _>>()?))
    }

    /// Adds or replaces events and counters. Returns the file of the counters.
    fn update(&mut self, folder: &Path, name: &str) -> Result<File, Error> {
        self.replace_events(&File::read(folder.join(format!("gpa_hw_counter_{name}.cc")))?)?;
        let file = File::read(folder.join(format!("public_counter_definitions_vk_{name}.cc")))?;
        let mut inputs = None;
        let is_wanted =
            |name: &str| name == "kHardwareCounters" || name.ends_with("DerivedCounter");
        for list in file.lists(is_wanted) {
            let mut take = || inputs.take().ok_or_else(|| file.lacks("kHardwareCounters"));
            match list.name {
                "kHardwareCounters" => inputs = Some(list.numbers()?),
                "DefineDerivedCounter" => self.counters.extend(counter(&list, take()?)?),
                "UpdateAsicSpecificDerivedCounter" => {
                    let (name, inputs, rpn) = (list.text(0)?, take()?, list.text(2)?);
                    // One that can only be streamed was not kept.
                    let mut all = self.counters.iter_mut();
                    if let Some(counter) = all.find(|own| own.name.eq_ignore_ascii_case(name)) {
                        (counter.inputs, counter.rpn) = (inputs, rpn.to_owned());
                    }
                }
                _ => return Err(list.fault("gpa does not know this call")),
            }
        }
        Ok(file)
    }

    /// A block that has any event in `file` has only those.
    fn replace_events(&mut self, file: &File) -> Result<(), Error> {
        let mut events = HashMap::<_, BTreeMap<_, _>>::new();
        for event in file.lists(|name| name == "GpaHardwareCounterDesc") {
            let (number, name) = (event.number(0)?, event.text(1)?.to_owned());
            events.entry(event.text(2)?).or_default().insert(number, name);
        }
        for block in &mut self.blocks {
            if let Some(events) = events.remove(block.name.as_str()) {
                block.events = events;
            }
        }
        Ok(())
    }

    /// A counter's raw counters, or the number that names none.
    pub(super) fn inputs(&self, counter: &Counter) -> Result<Vec<Raw>, u32> {
        let raw = |index: u64| {
            let block = self.blocks.partition_point(|b| b.first_index <= index).checked_sub(1)?;
            let event = (index - self.blocks[block].first_index) as u32;
            Some(Raw { block, event, name: self.blocks[block].events.get(&event)?.clone() })
        };
        counter.inputs.iter().map(|&index| raw(index.into()).ok_or(index)).collect()
    }
}

fn blocks(file: &File) -> Result<Vec<Block>, Error> {
    let shaders = file.table("SqGroups")?.rows()?;
    let shaders = shaders.iter().map(|row| row.number(0)).collect::<Result<HashSet<_>, _>>()?;
    let avoiding = HashSet::<u32>::from_iter(file.table("SqIsolatedGroups")?.numbers()?);
    let (mut blocks, mut first_index) = (Vec::new(), 0);
    for group in file.lists(|name| name == "GpaCounterGroupDesc") {
        blocks.push(Block {
            name: group.text(1)?.to_owned(),
            slots: group.number(4)?,
            counts_shaders: shaders.contains(&group.number(0)?),
            avoids_masks: avoiding.contains(&group.number(0)?),
            first_index,
            events: BTreeMap::new(),
        });
        first_index += u64::from(group.number(3)?);
    }
    if blocks.is_empty() { Err(file.lacks("GpaCounterGroupDesc{…}")) } else { Ok(blocks) }
}

/// `None` for one that can only be streamed.
fn counter(call: &List<'_>, inputs: Vec<u32>) -> Result<Option<Counter>, Error> {
    let value_type = match call.word(3)? {
        "kGpaDataTypeFloat64" => "f64",
        "kGpaDataTypeUint64" => "u64",
        _ => return Err(call.fault("its data type is unknown")),
    };
    let unit = match call.word(4)?.trim_start_matches("kGpaUsageType") {
        "Percentage" => "percent".to_owned(),
        unit => unit.to_lowercase(),
    };
    let [name, group, description, rpn] = [0, 1, 2, 8].map(|at| call.text(at).map(str::to_owned));
    let (name, group, description, rpn) = (name?, group?, description?, rpn?);
    let counter = Counter { name, group, description, value_type, unit, inputs, rpn };
    Ok((call.word(5)? != "false").then_some(counter))
}
