//! Writes AMD's tables as a catalog file.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    cards::Chip,
    tables::{Block, Counter, Raw, Tables},
};
use crate::amd::blocks::{BlockName, STAGE_MODE, TIMESTAMPS};

/// GPUPerfAPI's limit on a pass. No driver is known to accept more.
const MAX_PER_PASS: u32 = 120;
const SHADER_POOL: &str = "sq";

/// It has the constants of the largest of `chips`, and limits that hold for all of them.
pub(super) fn to_json(name: &str, tables: &Tables, chips: &[&Chip]) -> Result<Value, String> {
    let (mut used, mut counters) = (BTreeSet::new(), Vec::new());
    for counter in &tables.counters {
        let unknown =
            |index| format!("`{}` reads {index}, which is no block's event", counter.name);
        let inputs = tables.inputs(counter).map_err(unknown)?;
        counters.push(json!({
            "name": counter.name,
            "group": counter.group,
            "description": counter.description,
            "type": counter.value_type,
            "unit": counter.unit,
            "additive": is_additive(counter),
            "raw": inputs.iter().map(|raw| &raw.name).collect::<Vec<_>>(),
            "rpn": counter.rpn,
        }));
        used.extend(inputs);
    }
    let blocks: BTreeSet<_> = used.iter().map(|raw| raw.block).collect();
    let mut types = BTreeMap::new();
    let blocks: Vec<_> =
        blocks.into_iter().map(|at| block(&tables.blocks[at], &mut types)).collect();
    Ok(json!({
        "format": 2,
        "name": format!("AMD {name}"),
        "source": "AMD GPUPerfAPI, MIT licence",
        "constants": chips.iter().rev().max_by_key(|chip| chip.compute_units).map(|c| &c.constants),
        "max_per_pass": MAX_PER_PASS,
        "selector_pools": {SHADER_POOL: chips.iter().map(|chip| chip.shader_events).min()},
        "block_types": types,
        "blocks": blocks,
        "raw": used.iter().map(|one| raw(one, &tables.blocks[one.block])).collect::<Vec<_>>(),
        "counters": counters,
    }))
}

/// Adds its type to `types`. The driver selects as many events of a type as a block has slots.
fn block<'a>(block: &'a Block, types: &mut BTreeMap<&'a str, u32>) -> Value {
    let mut entry = json!({"name": block.name, "slots": block.slots});
    if block.name == TIMESTAMPS {
        return entry;
    }
    let name = BlockName::new(&block.name);
    let events = types.entry(name.block_type).or_insert(block.slots);
    *events = block.slots.min(*events);
    (entry["block_type"], entry["modes"]) = (name.block_type.into(), json!({"timing": "off"}));
    if block.counts_shaders {
        entry["selector_pool"] = SHADER_POOL.into();
        entry["modes"][STAGE_MODE] = name.stage().unwrap_or("all").into();
    }
    if name.stage_mask() != 0 || block.avoids_masks {
        entry["modes"]["isolation"] = if block.avoids_masks { "texture" } else { "stage" }.into();
    }
    entry
}

fn raw(raw: &Raw, block: &Block) -> Value {
    let mut entry = json!({"name": raw.name, "block": block.name, "event": raw.event});
    if block.name == TIMESTAMPS {
        let from = if raw.name.contains("TOP_TO") { "top" } else { "bottom" };
        entry["modes"] = json!({"timing": format!("{from}-to-bottom")});
        for (_, rule) in
            [("_START", "first"), ("_END", "last")].iter().filter(|r| raw.name.ends_with(r.0))
        {
            entry["combine"] = (*rule).into();
        }
    }
    entry
}

/// Whether its formula only adds and subtracts inputs, and multiplies by numbers.
fn is_additive(counter: &Counter) -> bool {
    let mut tokens = counter.rpn.split(',').map(str::trim);
    while let Some(token) = tokens.next() {
        let is_linear = match token.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "" | "+" | "-" | "sum" => true,
            other => other.starts_with('(') && tokens.next() == Some("*"),
        };
        if !is_linear {
            return false;
        }
    }
    true
}
