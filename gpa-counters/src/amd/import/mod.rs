//! Makes catalogs from the C++ tables in a checkout of GPUPerfAPI. Nothing is built or run.

mod cards;
mod catalog;
mod cpp;
mod tables;

use std::{collections::BTreeSet, fs, path::Path};

use cards::Card;
use cpp::fault;
use tables::Tables;

use super::Index;
use crate::{Catalog, Error};

const TABLES: [&str; 3] = ["source", "auto_generated", "gpu_perf_api_counter_generator"];

/// One catalog, which has passed the checks of [`Catalog::from_json`].
#[derive(Debug)]
pub struct Imported {
    /// That of a generation or of a variant, such as `gfx11` or `gfx1102`.
    pub name: String,
    /// The contents of its file.
    pub json: String,
    /// What that file holds.
    pub catalog: Catalog,
}

/// A catalog for each generation and each variant that differs from it, and which card has which.
/// `device_info` is a checkout of AMD's repository of that name.
pub fn import(checkout: &Path, device_info: &Path) -> Result<(Vec<Imported>, Index), Error> {
    let folder = TABLES.iter().fold(checkout.to_owned(), |path, part| path.join(part));
    let names = table_names(&folder);
    if names.is_empty() {
        let problem =
            format!("it is no checkout of GPUPerfAPI: {} has no tables", TABLES.join("/"));
        return Err(fault(checkout, problem));
    }
    if !device_info.join("DeviceInfo.cpp").is_file() {
        let problem = "AMD's list of cards is not there; clone \
            https://github.com/GPUOpen-Tools/device_info to that folder, or give --device-info";
        return Err(fault(device_info, problem));
    }
    let all_cards = cards::read(device_info)?;
    let (mut imported, mut index) = (Vec::new(), Vec::new());
    for generation in names.iter().filter(|name| !name.contains('_')) {
        let base = Tables::read(&folder, generation)?;
        let mut rest: Vec<_> = all_cards.iter().filter(|c| c.generation == *generation).collect();
        if rest.is_empty() {
            return Err(fault(device_info, format!("it lists no card of {generation}; update it")));
        }
        let (all, prefix) = (rest.clone(), format!("{generation}_"));
        let first = imported.len();
        for (full, name) in names.iter().filter_map(|n| Some((n, n.strip_prefix(&prefix)?))) {
            let (tables, chips) = base.variant(&folder, full)?;
            if tables != base {
                let own: Vec<_> = rest.extract_if(.., |c| chips.contains(&c.chip.name)).collect();
                imported.push(checked(name, &tables, if own.is_empty() { &all } else { &own })?);
                index.extend(own.iter().map(|card| (card.id, card.revision, name)));
            }
        }
        imported.insert(first, checked(generation, &base, &all)?);
        index.extend(rest.iter().map(|card| (card.id, card.revision, generation.as_str())));
    }
    Ok((imported, Index::new(&index)))
}

/// `gfx11`, `gfx11_gfx1102` and so on: what has public counters for Vulkan.
fn table_names(folder: &Path) -> BTreeSet<String> {
    let name = |entry: fs::DirEntry| {
        let file = entry.file_name().into_string().ok()?;
        Some(file.strip_prefix("public_counter_definitions_vk_")?.strip_suffix(".cc")?.to_owned())
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(name).collect()
}

fn checked(name: &str, tables: &Tables, cards: &[&Card]) -> Result<Imported, Error> {
    let invalid = |problem| Error::entry("the tables of", name, problem);
    let chips: Vec<_> = cards.iter().map(|card| &card.chip).collect();
    let json = catalog::to_json(name, tables, &chips).map_err(invalid)?.to_string() + "\n";
    let catalog =
        Catalog::from_json(json.as_bytes()).map_err(|error| invalid(error.to_string()))?;
    Ok(Imported { name: name.to_owned(), json, catalog })
}
