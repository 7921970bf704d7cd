//! The two extensions that programs use only if a tool offers them: `VK_EXT_frame_boundary` and
//! `VK_EXT_debug_marker`. The layer offers each where the driver does not.

use std::ffi::{CStr, c_char, c_void};

use ash::{
    ext::{debug_marker, frame_boundary},
    vk,
};

use super::{
    handles::{Allocator, Instance},
    hook::hooks,
};
use crate::{
    call::text,
    chain::{self, array, is_enabled},
    state::WINDOWS,
};

type BoundaryFeatures<'a> = vk::PhysicalDeviceFrameBoundaryFeaturesEXT<'a>;

const OFFERED: [(&CStr, u32); 2] = [
    (debug_marker::NAME, debug_marker::SPEC_VERSION),
    (frame_boundary::NAME, frame_boundary::SPEC_VERSION),
];

hooks! {
    static INSTANCE_HOOKS: Instance;

    PFN_vkEnumerateDeviceExtensionProperties(
        gpu: vk::PhysicalDevice, layer: *const c_char, count: *mut u32, out: *mut vk::ExtensionProperties,
    ) -> vk::Result = |instance, next| match layer.is_null() && next.exists() {
        true => list_extensions(instance, gpu, &mut *count, out),
        false => next.forward(),
    };
    PFN_vkGetPhysicalDeviceFeatures2 | PFN_vkGetPhysicalDeviceFeatures2KHR(
        gpu: vk::PhysicalDevice, features: *mut vk::PhysicalDeviceFeatures2<'_>,
    ) = |_, next| {
        next.forward();
        set_boundary_feature((*features).p_next, true);
    };
    PFN_vkDestroySurfaceKHR(handle: vk::Instance, surface: vk::SurfaceKHR, allocator: Allocator<'_>) = |_, next| {
        WINDOWS.lock().remove_surface(surface);
        next.forward();
    };
}

hooks! {
    static MARKER_HOOKS: DebugMarker;

    PFN_vkDebugMarkerSetObjectNameEXT(
        handle: vk::Device, info: *const vk::DebugMarkerObjectNameInfoEXT<'_>,
    ) -> vk::Result = |device, next| {
        // Both enumerations number the objects of Vulkan 1.0 alike, and no other's name is shown.
        let object_type = vk::ObjectType::from_raw((*info).object_type.as_raw());
        device.objects.set_name(object_type, (*info).object, &text((*info).p_object_name));
        if next.exists() { next.forward() } else { vk::Result::SUCCESS }
    };
    PFN_vkDebugMarkerSetObjectTagEXT(
        handle: vk::Device, info: *const vk::DebugMarkerObjectTagInfoEXT<'_>,
    ) -> vk::Result = |_, next| if next.exists() { next.forward() } else { vk::Result::SUCCESS };
}

fn has(all: &[vk::ExtensionProperties], name: &CStr) -> bool {
    all.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

unsafe fn next_layer_has(instance: &Instance, gpu: vk::PhysicalDevice, name: &CStr) -> bool {
    instance.functions.enumerate_device_extension_properties(gpu).is_ok_and(|all| has(&all, name))
}

unsafe fn list_extensions(
    instance: &Instance,
    gpu: vk::PhysicalDevice,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let mut all = match instance.functions.enumerate_device_extension_properties(gpu) {
        Ok(all) => all,
        Err(result) => return result,
    };
    for (name, version) in OFFERED {
        let offered = vk::ExtensionProperties::default().spec_version(version).extension_name(name);
        all.extend(offered.ok().filter(|_| !has(&all, name)));
    }
    let total = all.len() as u32;
    *count = if out.is_null() { total } else { total.min(*count) };
    if !out.is_null() {
        out.copy_from_nonoverlapping(all.as_ptr(), *count as usize);
    }
    if *count < total { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
}

/// `chain` is writable.
unsafe fn set_boundary_feature(chain: *const c_void, on: bool) {
    let s_type = <BoundaryFeatures<'_> as vk::TaggedStructure>::STRUCTURE_TYPE;
    for link in chain::links(chain).filter(|&link| (*link).s_type == s_type) {
        (*link.cast::<BoundaryFeatures<'_>>()).frame_boundary = on.into();
    }
}

/// Turns off, in a writable chain of a new device, the feature that only this layer has. Its
/// extension's name can stay: the loader takes out those that the driver lacks.
pub(super) unsafe fn hide_provided_features(
    instance: &Instance,
    gpu: vk::PhysicalDevice,
    chain: *const c_void,
) {
    let is_asked_for = chain::find::<BoundaryFeatures<'_>>(chain).is_some();
    if is_asked_for && !next_layer_has(instance, gpu, frame_boundary::NAME) {
        set_boundary_feature(chain, false);
    }
}

/// A new device's extensions for the next layer. A program may enable the markers just because this
/// layer offers them, without the instance extension that they depend on.
pub(super) unsafe fn without_provided_markers(
    instance: &Instance,
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
) -> Vec<*const c_char> {
    let is_provided = provides_markers(instance, gpu, info);
    let names =
        array(info.pp_enabled_extension_names, info.enabled_extension_count).iter().copied();
    names.filter(|&name| !is_provided || CStr::from_ptr(name) != debug_marker::NAME).collect()
}

pub(super) unsafe fn provides_markers(
    instance: &Instance,
    gpu: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
) -> bool {
    is_enabled(info, debug_marker::NAME) && !next_layer_has(instance, gpu, debug_marker::NAME)
}
