//! The catalog file. Format 2 adds block types, which a reader of format 1 would plan without.

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Number, value::RawValue};

use super::{BlockDesc, Catalog, CatalogBuilder, CounterDesc, RawDesc, whole::Whole};
use crate::{
    Accuracy, CounterInfo, Error, Source, ValueType,
    error::excerpt,
    formula::Constant,
    limits,
    text::{self, Pairs, fold},
    words::Words,
};

impl Catalog {
    /// Reads and checks a catalog file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        parse(&text::read(path.as_ref())?)
    }

    /// Checks the contents of a catalog file. An error names the entry at fault.
    pub fn from_json(bytes: &[u8]) -> Result<Self, Error> {
        Error::check_size(bytes.len(), limits::FILE_BYTES, "bytes in a catalog")?;
        parse(&text::decode(bytes).map_err(Error::Syntax)?)
    }
}

#[derive(Deserialize)]
struct Header {
    format: Whole<u64>,
}

/// Entries stay text at first, so that an error in one can name it.
#[derive(Deserialize)]
struct File<'a> {
    name: Option<String>,
    constants: Option<Pairs<Number>>,
    selector_pools: Option<Pairs<Whole<u32>>>,
    max_per_pass: Option<Whole<u32>>,
    #[serde(borrow)]
    blocks: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    sets: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    raw: Vec<&'a RawValue>,
    #[serde(borrow)]
    counters: Vec<&'a RawValue>,
}

/// Read apart, since a file of format 1 may have fields of these names, with any meaning.
#[derive(Deserialize)]
struct Format2 {
    block_types: Option<Pairs<Whole<u32>>>,
}

#[derive(Deserialize)]
struct Format2Block {
    block_type: Option<String>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Block {
    name: String,
    slots: Whole<u32>,
    modes: Option<BTreeMap<String, String>>,
    selector_pool: Option<String>,
    instance_of: Option<String>,
}

#[derive(Deserialize)]
struct Set {
    name: String,
    domain: Whole<u32>,
    raw: Vec<String>,
}

#[derive(Deserialize)]
struct Raw {
    name: String,
    block: Option<String>,
    event: Option<Whole<u64>>,
    modes: Option<BTreeMap<String, String>>,
    combine: Option<String>,
    r#type: Option<String>,
    source: Option<String>,
}

#[derive(Deserialize)]
struct Counter {
    name: String,
    r#type: String,
    unit: Option<String>,
    group: Option<String>,
    description: Option<String>,
    accuracy: Option<String>,
    additive: Option<bool>,
    raw: Option<Vec<String>>,
    rpn: Option<String>,
    formula: Option<String>,
}

fn parse(json: &str) -> Result<Catalog, Error> {
    if !json.trim_start().starts_with('{') {
        let problem = if json.trim().is_empty() {
            "it is empty"
        } else {
            "it does not start with `{`, as a JSON object does"
        };
        return Err(Error::Syntax(problem.to_owned()));
    }
    let syntax = |error: serde_json::Error| {
        let place = format!("at line {} column {}", error.line(), error.column());
        Error::Syntax(format!("{} {place}", brief(&error)))
    };
    // The version comes first: a later format may have changed anything else.
    let format_2 = match serde_json::from_str::<Header>(json).map_err(syntax)?.format.0 {
        1 => None,
        2 => Some(serde_json::from_str::<Format2>(json).map_err(syntax)?),
        0 => return Err(Error::Syntax("there is no format 0".to_owned())),
        newer => return Err(Error::NewerFormat(newer)),
    };
    let file: File = serde_json::from_str(json).map_err(syntax)?;

    let mut builder = CatalogBuilder::new(file.name.unwrap_or_default());
    builder.max_per_pass = file.max_per_pass.map(|size| size.0);
    for (name, Whole(events)) in file.selector_pools.unwrap_or_default().0 {
        builder.selector_pool(name, events);
    }
    for (name, number) in file.constants.unwrap_or_default().0 {
        let real = || Constant::real(number.as_f64().unwrap_or(f64::NAN));
        builder.constants.push((name, number.as_u64().map_or_else(real, Constant::count)));
    }
    let blocks = file.blocks.unwrap_or_default();
    builder.blocks = entries("block", &blocks, |block: Block| {
        let Block { name, slots: Whole(slots), modes, selector_pool, instance_of } = block;
        let modes = modes.unwrap_or_default();
        Ok(BlockDesc { modes, selector_pool, instance_of, ..BlockDesc::new(name, slots) })
    })?;
    if let Some(Format2 { block_types }) = format_2 {
        for (name, Whole(events)) in block_types.unwrap_or_default().0 {
            builder.block_type(name, events);
        }
        let types = entries("block", &blocks, |block: Format2Block| Ok(block.block_type))?;
        builder.blocks.iter_mut().zip(types).for_each(|(block, name)| block.block_type = name);
    }
    for set in entries("set", &file.sets.unwrap_or_default(), Ok::<Set, _>)? {
        builder.set(set.name, set.domain.0, set.raw);
    }
    builder.raw = entries("raw counter", &file.raw, raw_counter)?;
    builder.counters = entries("counter", &file.counters, counter)?;
    recognise_timing(&mut builder);
    builder.into_catalog()
}

fn entries<T: DeserializeOwned, D>(
    kind: &str,
    list: &[&RawValue],
    convert: impl Fn(T) -> Result<D, String>,
) -> Result<Vec<D>, Error> {
    Error::check_size(list.len(), limits::ENTRIES, "entries in a list of a catalog")?;
    let entry = |(json, number): (&&RawValue, usize)| {
        let parsed = match json.get().starts_with('{') {
            true => serde_json::from_str(json.get()).map_err(|error| brief(&error)),
            false => Err("expected a JSON object".to_owned()),
        };
        parsed.and_then(&convert).map_err(|problem| match serde_json::from_str(json.get()) {
            Ok(Named { name }) => Error::entry(kind, &name, problem),
            Err(_) => Error::Entry { entry: format!("{kind} number {number}"), problem },
        })
    };
    list.iter().zip(1..).map(entry).collect()
}

fn brief(error: &serde_json::Error) -> String {
    excerpt(&text::without_position(error))
}

fn raw_counter(raw: Raw) -> Result<RawDesc, String> {
    let source = word("source", raw.source)?.unwrap_or(Source::Hardware);
    Ok(RawDesc {
        block: raw.block,
        event: raw.event.map(|event| event.0),
        modes: raw.modes.unwrap_or_default(),
        combine: word("combine", raw.combine)?.unwrap_or_default(),
        value_type: word("type", raw.r#type)?.unwrap_or(ValueType::U64),
        ..RawDesc::new(raw.name, source)
    })
}

fn counter(counter: Counter) -> Result<CounterDesc, String> {
    let info = CounterInfo {
        name: counter.name,
        group: counter.group.unwrap_or_default(),
        unit: counter.unit.unwrap_or_default(),
        description: counter.description.unwrap_or_default(),
        value_type: word("type", Some(counter.r#type))?.unwrap_or(ValueType::U64),
        accuracy: word("accuracy", counter.accuracy)?.unwrap_or(Accuracy::Varies),
        additive: counter.additive.unwrap_or(false),
    };
    let raw = counter.raw.unwrap_or_default();
    Ok(CounterDesc { raw, rpn: counter.rpn, formula: counter.formula, ..CounterDesc::new(info) })
}

fn word<T: Words>(field: &str, text: Option<String>) -> Result<Option<T>, String> {
    let Some(text) = text else { return Ok(None) };
    let unknown = || format!("`{field}` is `{}`, not one of {}", excerpt(&text), T::word_list());
    T::from_word(&text.trim().to_ascii_lowercase()).map(Some).ok_or_else(unknown)
}

/// AMD's catalogs name no sources, but keep timestamps apart with the mode `timing`. Where every
/// raw counter has that mode, calling them timing changes only the order of the passes.
fn recognise_timing(builder: &mut CatalogBuilder) {
    let blocks: BTreeMap<_, _> =
        builder.blocks.iter().map(|block| (fold(&block.name), block)).collect();
    let is_timing = |raw: &RawDesc| {
        let inherited = || blocks.get(&fold(raw.block.as_ref()?))?.modes.get("timing");
        let mode = raw.modes.get("timing").or_else(inherited)?;
        (raw.source == Source::Hardware).then_some(mode != "off")
    };
    let Some(timing) = builder.raw.iter().map(is_timing).collect::<Option<Vec<_>>>() else {
        return;
    };
    for (raw, _) in builder.raw.iter_mut().zip(timing).filter(|&(_, is_timing)| is_timing) {
        raw.source = Source::Timing;
    }
}
