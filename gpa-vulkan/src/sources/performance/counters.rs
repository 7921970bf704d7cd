//! The hardware counters that a device lists, and the passes that its driver needs for them.

use std::{
    any::Any,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use ash::{khr, vk};
use gpa_core::Source;
use gpa_counters::{
    CatalogBuilder, CounterDesc, DriverPasses, RawCounter, RawDesc, standard, text::fold,
};
use parking_lot::RwLock;

use super::HardwareCounter;
use crate::gpu::failure;

/// The hardware counters of all of a device's queue families.
pub(crate) struct Counters {
    pub(crate) all: Vec<HardwareCounter>,
    /// Why they were not listed.
    pub(crate) failure: Option<String>,
    positions: HashMap<String, usize>,
    functions: khr::performance_query::Instance,
    physical_device: vk::PhysicalDevice,
    /// `None` once the instance may have been destroyed. A clone of a catalog can outlive it.
    instance_owner: RwLock<Option<Arc<dyn Any + Send + Sync>>>,
}

impl Counters {
    pub(crate) fn new(
        functions: khr::performance_query::Instance,
        physical_device: vk::PhysicalDevice,
        instance_owner: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        let (all, positions) = Default::default();
        Self {
            all,
            failure: None,
            positions,
            functions,
            physical_device,
            instance_owner: RwLock::new(Some(instance_owner)),
        }
    }

    /// From now on, the driver is not asked again.
    pub(crate) fn release_instance(&self) {
        self.instance_owner.write().take();
    }

    /// # Safety
    /// The device supports the extension, and has `families` queue families.
    pub(crate) unsafe fn enumerate(&mut self, families: usize, vendor: u32) {
        let mut taken = standard_names();
        let mut known = HashMap::new();
        for family in 0..families as u32 {
            // SAFETY: the caller guarantees it.
            let listed = unsafe { self.list(family) }.unwrap_or_else(|result| {
                let call = "vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR";
                self.failure = Some(failure(call, result).to_string());
                Vec::new()
            });
            for (index, (counter, description)) in (0..).zip(&listed) {
                let Some(mut new) = HardwareCounter::new(counter, description) else { continue };
                let identity =
                    (counter.uuid, new.info.name.clone(), counter.scope, counter.storage);
                let position = *known.entry(identity).or_insert_with(|| {
                    new.info.name = unique_name(&new.info.name, vendor, &mut taken);
                    self.positions.insert(new.info.name.clone(), self.all.len());
                    self.all.push(new);
                    self.all.len() - 1
                });
                self.all[position].indexes.push((family, index));
            }
        }
    }

    /// # Safety
    /// The device supports the extension, and has this family.
    unsafe fn list(
        &self,
        family: u32,
    ) -> Result<Vec<(vk::PerformanceCounterKHR<'static>, Description)>, vk::Result> {
        let (functions, device) = (&self.functions, self.physical_device);
        // SAFETY: the caller guarantees it; both arrays have the length that the driver asked for.
        unsafe {
            let count = functions
                .enumerate_physical_device_queue_family_performance_query_counters_len(
                    device, family,
                )?;
            let mut counters = vec![Default::default(); count];
            let mut descriptions = vec![Default::default(); count];
            if count > 0 {
                functions.enumerate_physical_device_queue_family_performance_query_counters(
                    device,
                    family,
                    &mut counters,
                    &mut descriptions,
                )?;
            }
            Ok(counters.into_iter().zip(descriptions).collect())
        }
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub(super) fn add_to(self: &Arc<Self>, builder: &mut CatalogBuilder) {
        for counter in &self.all {
            let info = &counter.info;
            // Scopes put queries in different places, so each has passes of its own.
            let raw = RawDesc::new(&info.name, Source::Hardware)
                .value_type(info.value_type)
                .combine(counter.combine())
                .family(format!("{:?}", counter.scope))
                .driver_scheduled();
            builder.raw(raw).counter(CounterDesc::new(info.clone()).raw([&info.name]));
        }
        builder.driver(self.clone());
    }

    /// How many passes the driver needs for these of a family's counters; `None` once the instance
    /// is released.
    pub(super) fn pass_count(&self, family: u32, indexes: &[u32]) -> Option<u32> {
        let instance = self.instance_owner.read();
        instance.as_ref()?;
        let info = vk::QueryPoolPerformanceCreateInfoKHR::default()
            .queue_family_index(family)
            .counter_indices(indexes);
        // SAFETY: the family and its indexes were listed by this device, whose instance is alive.
        let passes = unsafe {
            self.functions.get_physical_device_queue_family_performance_query_passes(
                self.physical_device,
                &info,
            )
        };
        Some(passes.max(1))
    }
}

type Description = vk::PerformanceCounterDescriptionKHR<'static>;

impl DriverPasses for Counters {
    fn passes(&self, raw: &[&RawCounter]) -> Result<u32, String> {
        let mut by_family: HashMap<u32, Vec<u32>> = HashMap::new();
        let counters = raw.iter().filter_map(|raw| self.all.get(self.position(raw.name())?));
        for &(family, index) in counters.flat_map(|counter| &counter.indexes) {
            by_family.entry(family).or_default().push(index);
        }
        let most = by_family.iter().try_fold(1, |most, (&family, indexes)| {
            Some(self.pass_count(family, indexes)?.max(most))
        });
        most.ok_or_else(|| "the context that this catalog came from has been dropped".to_owned())
    }
}

/// The names that the standard counters and requests use, with their case folded.
fn standard_names() -> HashSet<String> {
    let mut builder = CatalogBuilder::new("");
    standard::add(&mut builder, |_| standard::Support::Offered);
    let mut names = HashSet::from(["all".to_owned()]);
    for catalog in builder.build().iter() {
        names.extend(catalog.counters().map(|(_, counter)| fold(&counter.info().name)));
        names.extend(catalog.raw_counters().map(|(_, raw)| fold(raw.name())));
    }
    names
}

fn unique_name(own: &str, vendor: u32, taken: &mut HashSet<String>) -> String {
    let prefix = match vendor {
        0x8086 => "intel",
        0x1002 => "amd",
        0x5143 => "qualcomm",
        0x14E4 => "broadcom",
        _ => "vulkan",
    };
    let numbered = (2..).map(|number| format!("{prefix}.{own}.{number}"));
    let mut names = [own.to_owned(), format!("{prefix}.{own}")].into_iter().chain(numbered);
    names.find(|name| !name.is_empty() && taken.insert(fold(name))).unwrap_or_default()
}
