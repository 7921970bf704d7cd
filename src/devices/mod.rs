//! `gpa devices`, and the numbering that `--device` uses.

pub(crate) mod cuda;
pub(crate) mod level_zero;
mod opencl;
mod vulkan;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::bail;
use gpa_core::{Catalog, DeviceInfo, Error, Source};
use gpa_counters::words::Words;
use gpa_report::escape_controls;
use serde_json::json;

use crate::output;

/// A name, and the function that lists its devices.
type Api = (&'static str, fn() -> Listing);

/// In the order in which devices are numbered.
const APIS: &[Api] = &[
    // One API a line.
    ("Vulkan", vulkan::list),
    ("Level Zero", level_zero::list),
    ("OpenCL", opencl::list),
    ("CUDA", cuda::list),
];

/// The devices of one API. An error says why one of them, or the whole API, is unavailable.
type Listing = Vec<Result<Device, String>>;

/// What a backend's `adapters` returns.
type Adapters<A> = Result<Vec<Result<A, Error>>, Error>;

fn listing<A>(adapters: Adapters<A>, describe: fn(A) -> Result<Device, Error>) -> Listing {
    let adapters = adapters.unwrap_or_else(|error| vec![Err(error)]).into_iter();
    adapters.map(|adapter| adapter.and_then(describe).map_err(|error| error.to_string())).collect()
}

/// The adapter at this position among the usable ones.
fn usable<A>(adapters: Adapters<A>, position: usize) -> Result<A, Error> {
    let gone = || Error::Unavailable("the device is no longer listed; see `gpa devices`".into());
    adapters?.into_iter().flatten().nth(position).ok_or_else(gone)
}

pub(crate) struct Device {
    pub(crate) info: DeviceInfo,
    pub(crate) catalog: Catalog,
    /// What it does not offer beyond its catalog's unavailable counters, and why.
    pub(crate) notes: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A device with its API, and its position among that API's devices.
pub(crate) type Located = (&'static str, usize, Device);

/// The device with this number.
pub(crate) fn find(number: usize) -> anyhow::Result<Device> {
    locate(number).map(|(_, _, device)| device)
}

/// As [`find`]. APIs after the device's own are not loaded.
pub(crate) fn locate(number: usize) -> anyhow::Result<Located> {
    let mut devices = APIS.iter().flat_map(|&(api, list)| {
        list().into_iter().flatten().enumerate().map(move |(at, device)| (api, at, device))
    });
    match devices.nth(number) {
        Some(device) => Ok(device),
        None => bail!("there is no device {number}; see `gpa devices`, or use --catalog FILE"),
    }
}

/// The first device of the APIs that are `wanted`, or why each of them has none.
pub(crate) fn first_of(wanted: impl Fn(&str) -> bool) -> anyhow::Result<Located> {
    let mut reasons = Vec::new();
    for &(api, list) in APIS.iter().filter(|(api, _)| wanted(api)) {
        for listed in list() {
            match listed {
                Ok(device) => return Ok((api, 0, device)),
                Err(reason) => reasons.push(format!("{api}: {reason}")),
            }
        }
    }
    bail!("{}", reasons.join("; "))
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (mut devices, mut unavailable) = (Vec::new(), Vec::new());
    for (api, list) in APIS {
        for listed in list() {
            match listed {
                Ok(device) => devices.push(device),
                Err(reason) => unavailable.push((*api, reason)),
            }
        }
    }
    if args.json {
        let devices: Vec<_> = devices.iter().enumerate().map(|(n, d)| d.to_json(n)).collect();
        let reasons = unavailable.iter().map(|(api, why)| json!({"api": api, "reason": why}));
        let all = json!({"devices": devices, "unavailable": reasons.collect::<Vec<_>>()});
        return output::print_json(all).map(|()| ExitCode::SUCCESS);
    }
    output::print(|out| {
        devices.iter().enumerate().try_for_each(|(number, device)| device.write(number, out))?;
        unavailable
            .iter()
            .try_for_each(|(api, why)| writeln!(out, "-  {api}: {}", escape_controls(why)))
    })?;
    Ok(ExitCode::SUCCESS)
}

impl Device {
    /// Each source's word, with how many of the available counters it measures.
    fn offered(&self) -> Vec<(&'static str, usize)> {
        let catalog = &self.catalog;
        let available = catalog.counters().filter(|&(id, _)| catalog.unavailable(id).is_none());
        let source = |(_, counter): (_, &gpa_counters::Counter)| {
            counter.inputs().iter().map(|&raw| catalog.raw(raw).source()).max()
        };
        let sources: Vec<_> = available.filter_map(source).collect();
        let count = |wanted| sources.iter().filter(|&&source| source == wanted).count();
        Source::ALL.iter().map(|&source| (source.word(), count(source))).collect()
    }

    /// Each reason for which counters are unavailable, with their names.
    fn lacking(&self) -> Vec<(&str, Vec<&str>)> {
        let mut reasons: Vec<(&str, Vec<&str>)> = Vec::new();
        for (id, counter) in self.catalog.counters() {
            let Some(missing) = self.catalog.unavailable(id) else { continue };
            match reasons.iter_mut().find(|(reason, _)| *reason == missing.reason()) {
                Some((_, names)) => names.push(&counter.info().name),
                None => reasons.push((missing.reason(), vec![&counter.info().name])),
            }
        }
        reasons
    }

    fn write(&self, number: usize, out: &mut dyn Write) -> io::Result<()> {
        let DeviceInfo { api, name, driver, .. } = &self.info;
        let offered = self.offered().into_iter().map(|(source, count)| format!("{count} {source}"));
        let mut lines = vec![
            format!("{driver}; {}; clocks {}", self.info.kind.word(), self.info.clocks.word()),
            format!("counters: {}", offered.collect::<Vec<_>>().join(", ")),
        ];
        let lacking = self.lacking().into_iter();
        lines.extend(lacking.map(|(reason, names)| format!("no {}: {reason}", names.join(", "))));
        lines.extend(self.notes.iter().cloned());
        lines.extend(self.info.timing_warning().map(|warning| format!("warning: {warning}")));
        writeln!(out, "{number}  {api}: {}", escape_controls(name))?;
        lines.iter().try_for_each(|line| writeln!(out, "   {}", escape_controls(line)))
    }

    fn to_json(&self, number: usize) -> serde_json::Value {
        let lacking = self.lacking().into_iter();
        let lacking = lacking.map(|(reason, names)| json!({"counters": names, "reason": reason}));
        json!({
            "number": number,
            "api": self.info.api,
            "name": self.info.name,
            "driver": self.info.driver,
            "kind": self.info.kind.word(),
            "tile_based": self.info.tile_based,
            "clocks": self.info.clocks.word(),
            "counters": serde_json::Value::from_iter(self.offered()),
            "unavailable": lacking.collect::<Vec<_>>(),
            "notes": self.notes,
            "warning": self.info.timing_warning(),
        })
    }
}
