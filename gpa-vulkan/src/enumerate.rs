//! Listing the machine's devices, for tools that have no instance of their own.

use std::sync::Arc;

use ash::{khr, vk};
use gpa_core::Error;

use crate::{Adapter, gpu::failure};

struct OwnInstance {
    instance: ash::Instance,
    /// Keeps the loader loaded.
    entry: ash::Entry,
}

impl Drop for OwnInstance {
    fn drop(&mut self) {
        // SAFETY: no device was made from it, and its adapters are gone.
        unsafe { self.instance.destroy_instance(None) };
    }
}

/// Loads the Vulkan loader and lists its devices, each with why it cannot be used if it cannot.
pub fn adapters() -> Result<Vec<Result<Adapter, Error>>, Error> {
    // SAFETY: loading the system's loader runs its initialisers, as in any Vulkan program.
    let entry = unsafe { ash::Entry::load() }.map_err(|error| {
        Error::Unavailable(format!("the Vulkan loader (libvulkan) cannot be loaded: {error}"))
    })?;
    // SAFETY: the call takes no handle.
    let extensions = unsafe { entry.enumerate_instance_extension_properties(None) };
    let portability = extensions.unwrap_or_default().iter().any(|extension| {
        extension.extension_name_as_c_str() == Ok(khr::portability_enumeration::NAME)
    });
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
    let names = [khr::portability_enumeration::NAME.as_ptr()];
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    if portability {
        info.flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        info = info.enabled_extension_names(&names);
    }
    let no_driver = || Error::Unavailable("the Vulkan loader finds no driver with a device".into());
    // SAFETY: `info` points only at locals that outlive the call.
    let instance =
        unsafe { entry.create_instance(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => no_driver(),
            _ => failure("vkCreateInstance", result),
        })?;
    let own = Arc::new(OwnInstance { instance, entry });
    // SAFETY: the instance is alive.
    let devices = match unsafe { own.instance.enumerate_physical_devices() } {
        Ok(devices) if !devices.is_empty() => devices,
        Ok(_) | Err(vk::Result::ERROR_INITIALIZATION_FAILED) => return Err(no_driver()),
        Err(result) => return Err(failure("vkEnumeratePhysicalDevices", result)),
    };
    // SAFETY: each device is the instance's, which asked for 1.1 and which `own` keeps alive.
    let adapter = |device| unsafe { Adapter::new(&own.entry, &own.instance, device, own.clone()) };
    Ok(devices.into_iter().map(adapter).collect())
}
