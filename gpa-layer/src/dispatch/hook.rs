//! The way to intercept a call that is not a recorded command.
//!
//! A hook's body gets what the layer keeps for the call's first handle, and [`Next`]. It may act
//! before and after the call, and forward it, change its arguments or skip it. Whatever the body
//! does, two things hold: a function that the next layer lacks is never called, and after a panic
//! the program's call is still made once.

use std::{cell::Cell, ffi::CStr};

use ash::vk;

pub(super) use crate::call::Function;
use crate::measure::launcher::guarded;

/// The name of each use of [`hooks!`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    InstanceDestruction,
    DeviceDestruction,
    Objects,
    Pipelines,
    CommandBuffers,
    Resources,
    Descriptors,
    Queues,
    Instance,
    DebugMarker,
}

const GROUPS: usize = Group::DebugMarker as usize + 1;

pub(super) struct Hook {
    pub(super) name: &'static CStr,
    pub(super) function: fn() -> Function,
    /// Calls it with a handle of this address, and with other arguments that are or point at zeros.
    #[cfg(test)]
    pub(super) call_with_zeros: unsafe fn(u64) -> Option<vk::Result>,
}

pub(super) struct Hooks {
    pub(super) group: Group,
    pub(super) all: &'static [Hook],
}

/// For each hook, the next layer's function of that name, if it has one.
#[derive(Default)]
pub(super) struct NextFunctions([Vec<Option<Function>>; GROUPS]);

impl NextFunctions {
    pub(super) fn load(groups: &[&Hooks], load: impl Fn(&CStr) -> Option<Function>) -> Self {
        let mut functions = Self::default();
        for Hooks { group, all } in groups {
            functions.0[*group as usize] = all.iter().map(|hook| load(hook.name)).collect();
        }
        functions
    }
}

/// A handle that a call starts with.
pub(super) trait Dispatchable: Copy {
    /// What the layer keeps for it.
    type Owner;

    /// `None` for a null handle, or one that was not made through this layer.
    unsafe fn owner(self) -> Option<Self::Owner>;
    fn next_functions(owner: &Self::Owner) -> &NextFunctions;
}

/// What a Vulkan function returns.
pub(super) trait Returned: Copy {
    /// What a function gives that the next layer lacks.
    const LACKING: Self;
}

impl Returned for () {
    const LACKING: Self = ();
}

impl Returned for vk::DeviceAddress {
    const LACKING: Self = 0;
}

impl Returned for vk::Result {
    const LACKING: Self = Self::ERROR_EXTENSION_NOT_PRESENT;
}

/// The call to the next layer. `A` is the tuple of its arguments.
pub(super) struct Next<A, R> {
    function: Option<Function>,
    invoke: unsafe fn(Function, A) -> R,
    arguments: A,
    returned: Cell<Option<R>>,
}

impl<A: Copy, R: Returned> Next<A, R> {
    /// Makes the call as the program made it.
    #[inline(always)]
    pub(super) unsafe fn forward(&self) -> R {
        self.call(self.arguments)
    }

    /// Makes the call with other arguments.
    #[inline(always)]
    pub(super) unsafe fn call(&self, arguments: A) -> R {
        let returned = self.function.map_or(R::LACKING, |next| (self.invoke)(next, arguments));
        self.returned.set(Some(returned));
        returned
    }

    pub(super) fn exists(&self) -> bool {
        self.function.is_some()
    }
}

/// Runs the `body` of the hook at `position` in its `group`.
#[inline(always)]
pub(super) unsafe fn run<H: Dispatchable, A: Copy, R: Returned>(
    (group, position): (Group, usize),
    handle: H,
    arguments: A,
    invoke: unsafe fn(Function, A) -> R,
    body: impl FnOnce(&H::Owner, &Next<A, R>) -> R,
) -> R {
    let Some(Some(owner)) = guarded(|| handle.owner()) else { return R::LACKING };
    let function = H::next_functions(&owner).0[group as usize].get(position).copied().flatten();
    let next = Next { function, invoke, arguments, returned: Cell::new(None) };
    let returned = guarded(|| body(&owner, &next)).or_else(|| next.returned.get());
    returned.unwrap_or_else(|| next.forward())
}

/// Declares a static list of hooks. Each entry has the types of the functions that share a body,
/// their parameters, and the body. A hook whose parameters differ from its type's does not compile.
///
/// ```text
/// PFN_vkDestroyBuffer(handle: vk::Device, object: vk::Buffer, allocator: Allocator<'_>)
///     = |device, next| { device.objects.remove(object); next.forward() };
/// ```
///
/// `device` is the layer's record of the first handle, and `next` the call to the next layer.
macro_rules! hooks {
    (static $list:ident: $group:ident;
        $($($type:ident)|+ ($($parameters:tt)*) $(-> $returned:ty)? = |$owner:pat_param, $next:pat_param| $body:expr;)*
    ) => {
        hooks!(@list $list $group $([$($type)+] { ($($parameters)*) ($($returned)?) $owner, $next, $body })*);
    };
    (@list $list:ident $group:ident $([$($type:ident)+] $details:tt)*) => {
        pub(super) static $list: $crate::dispatch::hook::Hooks = {
            use $crate::dispatch::hook::{self, Group};
            #[allow(non_camel_case_types, clippy::enum_variant_names, reason = "they are Vulkan's names")]
            enum Position { $($($type,)+)* }
            hook::Hooks { group: Group::$group, all: &[$($(hooks!(@one $group $type $details),)+)*] }
        };
    };
    (@one $group:ident $type:ident {
        ($handle:ident: $handle_type:ty $(, $parameter:ident: $parameter_type:ty)* $(,)?)
        ($($returned:ty)?) $owner:pat_param, $next:pat_param, $body:expr
    }) => {{
        type Signature = $crate::dispatch::signatures::$type;
        const C_NAME: &std::ffi::CStr = hook::name_of(concat!(stringify!($type), "\0"));

        unsafe extern "system" fn intercept(
            $handle: $handle_type $(, $parameter: $parameter_type)*
        ) $(-> $returned)? {
            hook::run(
                (Group::$group, Position::$type as usize),
                $handle,
                ($handle, $($parameter,)*),
                |next, ($handle, $($parameter,)*)| {
                    std::mem::transmute::<hook::Function, Signature>(next)($handle $(, $parameter)*)
                },
                |$owner, $next| $body,
            )
        }
        hook::Hook {
            name: C_NAME,
            // SAFETY: the loader calls it with the signature of its name.
            function: || unsafe { std::mem::transmute::<Signature, hook::Function>(intercept) },
            #[cfg(test)]
            call_with_zeros: |handle| {
                use $crate::dispatch::tests;
                // SAFETY: the test's driver reads no argument.
                unsafe { tests::result(intercept(ash::vk::Handle::from_raw(handle) $(, tests::zeros::<$parameter_type>())*)) }
            },
        }
    }};
}
pub(super) use hooks;

/// `vkName` from `PFN_vkName` and a NUL.
pub(super) const fn name_of(type_name: &'static str) -> &'static CStr {
    match CStr::from_bytes_until_nul(type_name.split_at("PFN_".len()).1.as_bytes()) {
        Ok(name) => name,
        Err(_) => c"",
    }
}
