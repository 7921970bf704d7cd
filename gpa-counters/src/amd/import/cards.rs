//! The cards and chips that AMD's `device_info` lists.

use std::{collections::BTreeMap, path::Path};

use super::cpp::File;
use crate::Error;

/// The timestamps of every chip so far, in ticks a second.
const TIMESTAMP_FREQUENCY: u64 = 100_000_000;

pub(super) struct Card {
    pub(super) id: u32,
    /// `None` stands for all.
    pub(super) revision: Option<u32>,
    /// As in the names of GPUPerfAPI's files.
    pub(super) generation: String,
    pub(super) chip: Chip,
}

#[derive(Clone)]
pub(super) struct Chip {
    /// Its enumerator, such as `GDT_GFX11_0_2`.
    pub(super) name: String,
    pub(super) compute_units: u64,
    /// How many distinct events its shader blocks select.
    pub(super) shader_events: u64,
    pub(super) constants: BTreeMap<&'static str, u64>,
}

pub(super) fn read(folder: &Path) -> Result<Vec<Card>, Error> {
    let source = File::read(folder.join("DeviceInfo.cpp"))?;
    let chips = chips(&File::read(folder.join("DeviceInfo.h"))?, &source)?;
    let mut cards = Vec::new();
    for row in source.table("CardInfo")?.rows()? {
        let chip = chips.get(row.word(0)?).ok_or_else(|| row.fault("its chip is not listed"))?;
        let is_any = row.word(2)? == "REVISION_ID_ANY";
        cards.push(Card {
            id: row.number(1)?,
            revision: (!is_any).then(|| row.number(2)).transpose()?,
            generation: row.word(3)?.trim_start_matches("GDT_HW_GENERATION_").to_lowercase(),
            chip: chip.clone(),
        });
    }
    Ok(cards)
}

/// The table has a row for each enumerator from 0, and a column for each field.
fn chips(header: &File, source: &File) -> Result<BTreeMap<String, Chip>, Error> {
    let (names, fields) = (header.table("GDT_HW_ASIC_TYPE")?, header.table("GDT_DeviceInfo")?);
    let names = (0..names.len()).map(|at| names.word(at)).collect::<Result<Vec<_>, _>>()?;
    let names: Vec<_> = names
        .into_iter()
        .filter(|name| !matches!(*name, "GDT_ASIC_TYPE_NONE" | "GDT_LAST"))
        .collect();
    let table = source.table("kDeviceInfo")?;
    if table.len() != names.len() {
        return Err(table.fault(&format!("{} rows for {} chips", table.len(), names.len())));
    }
    let mut chips = BTreeMap::new();
    for (name, row) in names.into_iter().zip(table.rows()?) {
        let field = |name: &str| {
            let column = (0..fields.len()).find(|&at| fields.words(at).nth(1) == Some(name));
            row.number(column.ok_or_else(|| header.lacks(name))?).map(u64::from)
        };
        let (engines, compute_units) = (field("m_nNumShaderEngines")?, field("m_nNumCUs")?);
        let simds = compute_units * field("m_nNumSIMDPerCU")?;
        let constants = BTreeMap::from([
            ("num_shader_engines", engines),
            ("num_shader_arrays", engines * field("m_nNumSHPerSE")?),
            ("num_simds", simds),
            ("num_cus", compute_units),
            ("su_clocks_prim", field("m_suClocksPrim")?),
            ("num_prim_pipes", field("m_nNumPrimPipes")?),
            ("MAX_WAVES", simds.saturating_mul(field("m_nMaxWavePerSIMD")?)),
            ("TS_FREQ", TIMESTAMP_FREQUENCY),
        ]);
        let (name, shader_events) = (name.to_owned(), field("m_nNumSQMaxCounters")?);
        chips.insert(name.clone(), Chip { name, compute_units, shader_events, constants });
    }
    Ok(chips)
}
