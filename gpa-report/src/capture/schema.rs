//! The shape of a capture file. Its bulky parts are type parameters: borrowed text when reading,
//! and iterators when writing.

use std::borrow::Cow;

use gpa_core::{
    Accuracy, Clocks, CounterInfo, DeviceInfo, DeviceKind, Missing, MissingKind, PassSummary,
    Source, ValueType,
};
use serde::{Deserialize, Serialize};

use super::{pictures::PictureRecord, shaders::ShaderRecord, word::Word};

pub(super) const FORMAT: &str = "gpa-capture";
pub(super) const VERSION: u64 = 1;

/// A string that is copied only if it holds an escape.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

#[derive(Serialize, Deserialize)]
pub(super) struct Document<Samples, Values> {
    pub(super) format: String,
    pub(super) version: u64,
    pub(super) program: Vec<String>,
    pub(super) device: DeviceRecord,
    pub(super) passes: Vec<PassRecord>,
    pub(super) repeats: u32,
    pub(super) warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) incomplete: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) empty_frames: Vec<u32>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) process: String,
    pub(super) samples: Samples,
    pub(super) columns: Vec<ColumnRecord<Values>>,
    pub(super) streams: Vec<StreamRecord<Values>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) shaders: Vec<ShaderRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pictures: Vec<PictureRecord>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ColumnRecord<Values> {
    pub(super) counter: CounterRecord,
    pub(super) values: Values,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) spread: Option<SpreadRecord<Values>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SpreadRecord<Values> {
    pub(super) minimum: Values,
    pub(super) range: Values,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StreamRecord<Values> {
    pub(super) device: DeviceRecord,
    pub(super) period_ns: u64,
    pub(super) dropped: u64,
    pub(super) times_ns: Vec<u64>,
    pub(super) markers: Vec<(usize, u32)>,
    pub(super) columns: Vec<ColumnRecord<Values>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct MissingRecord {
    pub(super) kind: Word<MissingKind>,
    pub(super) reason: String,
    pub(super) rows: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DeviceRecord {
    api: String,
    name: String,
    driver: String,
    kind: Word<DeviceKind>,
    tile_based: bool,
    clocks: Word<Clocks>,
}

impl From<&DeviceInfo> for DeviceRecord {
    fn from(device: &DeviceInfo) -> Self {
        let DeviceInfo { api, name, driver, kind, tile_based, clocks, .. } = device.clone();
        Self { api, name, driver, kind: Word(kind), tile_based, clocks: Word(clocks) }
    }
}

impl From<DeviceRecord> for DeviceInfo {
    fn from(record: DeviceRecord) -> Self {
        let mut device = Self::new(record.api, record.name, record.driver);
        device.kind = record.kind.0;
        device.tile_based = record.tile_based;
        device.clocks = record.clocks.0;
        device
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CounterRecord {
    pub(super) name: String,
    group: String,
    unit: String,
    description: String,
    #[serde(rename = "type")]
    value_type: Word<ValueType>,
    accuracy: Word<Accuracy>,
    additive: bool,
}

impl From<&CounterInfo> for CounterRecord {
    fn from(counter: &CounterInfo) -> Self {
        let CounterInfo { name, group, unit, description, additive, .. } = counter.clone();
        let (value_type, accuracy) = (Word(counter.value_type), Word(counter.accuracy));
        Self { name, group, unit, description, value_type, accuracy, additive }
    }
}

impl From<CounterRecord> for CounterInfo {
    fn from(record: CounterRecord) -> Self {
        let mut counter = Self::new(record.name, record.value_type.0);
        counter.group = record.group;
        counter.unit = record.unit;
        counter.description = record.description;
        counter.accuracy = record.accuracy.0;
        counter.additive = record.additive;
        counter
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct PassRecord {
    source: Word<Source>,
    enabled: Vec<String>,
    skipped: Vec<SkipRecord>,
    sets: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct SkipRecord {
    name: String,
    kind: Word<MissingKind>,
    reason: String,
}

impl From<&PassSummary> for PassRecord {
    fn from(pass: &PassSummary) -> Self {
        let PassSummary { source, enabled, skipped, sets, .. } = pass.clone();
        let skip = |(name, why): (String, Missing)| SkipRecord {
            name,
            kind: Word(why.kind()),
            reason: why.reason().into(),
        };
        Self {
            source: Word(source),
            enabled,
            skipped: skipped.into_iter().map(skip).collect(),
            sets,
        }
    }
}

impl From<PassRecord> for PassSummary {
    fn from(record: PassRecord) -> Self {
        let skip = |skip: SkipRecord| (skip.name, Missing::new(skip.kind.0, skip.reason));
        let mut pass = Self::new(record.source.0);
        pass.enabled = record.enabled;
        pass.skipped = record.skipped.into_iter().map(skip).collect();
        pass.sets = record.sets;
        pass
    }
}
