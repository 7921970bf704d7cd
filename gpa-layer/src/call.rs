//! A command that is recorded into a command buffer, as a value.
#![allow(non_snake_case, reason = "parameters have Vulkan's names")]

use std::{
    borrow::Cow,
    ffi::{CStr, c_char, c_void},
    mem::transmute,
    ptr,
};

use ash::vk;

use crate::{
    chain::array,
    copy::DeepCopy,
    generated::{for_each_command, layouts::*},
    layout::{U8, U32, U64, USIZE},
};

/// A Vulkan function of any type.
pub(crate) type Function = unsafe extern "system" fn();

/// A parameter that points at something. Whoever reads it names the type that Vulkan gives it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Pointer(pub(crate) *const c_void);

// SAFETY: a stored one points into the memory of its own command buffer, which is only read.
unsafe impl Send for Pointer {}

impl Pointer {
    pub(crate) fn to<T: ?Sized>(target: &T) -> Self {
        Self(ptr::from_ref(target).cast())
    }

    #[inline]
    pub(crate) unsafe fn get<'a, T>(self) -> &'a T {
        &*self.0.cast()
    }

    #[inline]
    pub(crate) unsafe fn array<'a, T>(self, count: u32) -> &'a [T] {
        array(self.0.cast(), count)
    }

    /// The element at `index` of an array with its own `stride`.
    pub(crate) unsafe fn strided<T>(self, index: u32, stride: u32) -> T {
        self.0.byte_add(index as usize * stride as usize).cast::<T>().read_unaligned()
    }
}

/// A label or name, which may be null.
pub(crate) unsafe fn text<'a>(name: *const c_char) -> Cow<'a, str> {
    if name.is_null() { Cow::default() } else { CStr::from_ptr(name).to_string_lossy() }
}

/// What a command does, by `vk.xml`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tasks {
    SetsState,
    /// It may change the layouts of images, itself or in the command buffers that it executes.
    Synchronises,
    Acts,
}

/// One of the names of a command, as its position in [`NAMES`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CommandName(pub(crate) u16);

impl CommandName {
    pub(crate) fn text(self) -> &'static str {
        NAMES[usize::from(self.0)].to_str().unwrap_or_default()
    }
}

/// A call, with the name under which it was made.
#[derive(Clone, Copy)]
pub(crate) struct Command {
    pub(crate) name: CommandName,
    pub(crate) call: Call,
}

macro_rules! copy_target {
    ($copy:ident, $pointer:ident, ?) => {
        $copy.borrow()
    };
    ($copy:ident, $pointer:ident, $layout:ident, $count:expr) => {
        $pointer.0 = $copy.array($pointer.0, &$layout, $count.to_owned() as usize)
    };
}

macro_rules! calls {
    ($($variant:ident $tasks:ident [$($number:literal $name:literal)+]
        ($($parameter:ident: $type:ty),*) {$($pointer:ident($($target:tt)*))*})*
    ) => {
        /// The arguments of a `vkCmd…` function, after the command buffer.
        #[derive(Clone, Copy)]
        pub(crate) enum Call {
            $($variant { $($parameter: $type),* },)*
        }

        pub(crate) const NAMES: &[&CStr] = &[$($($name,)+)*];

        impl Call {
            #[inline]
            pub(crate) fn tasks(&self) -> Tasks {
                match self { $(Self::$variant { .. } => Tasks::$tasks,)* }
            }

            fn names(&self) -> &'static [u16] {
                match self { $(Self::$variant { .. } => &[$($number),+],)* }
            }

            /// `function` has one of its names.
            unsafe fn invoke(&self, function: Function, handle: vk::CommandBuffer) {
                match *self {$(
                    Self::$variant { $($parameter),* } => {
                        type Signature = unsafe extern "system" fn(vk::CommandBuffer $(, $type)*);
                        transmute::<Function, Signature>(function)(handle $(, $parameter)*);
                    }
                )*}
            }

            /// Makes its pointers point at copies, as far as `vk.xml` describes them.
            #[allow(unused_variables, reason = "few parameters are pointers or lengths")]
            #[inline]
            pub(crate) unsafe fn copy_targets(&mut self, copy: &mut DeepCopy) {
                match self {$(
                    Self::$variant { $($parameter),* } => { $(copy_target!(copy, $pointer, $($target)*);)* }
                )*}
            }
        }
    };
}
for_each_command!(calls);

/// The next layer's function for each of [`NAMES`], if it has one.
pub(crate) struct CommandFunctions([Option<Function>; NAMES.len()]);

impl CommandFunctions {
    pub(crate) fn load(load: impl Fn(&CStr) -> Option<Function>) -> Self {
        Self(std::array::from_fn(|number| load(NAMES[number])))
    }

    #[inline(always)]
    pub(crate) fn get(&self, name: CommandName) -> Option<Function> {
        self.0[usize::from(name.0)]
    }

    /// Gives a call of the layer's own a name that the next layer has.
    pub(crate) fn name(&self, call: Call) -> Option<Command> {
        // An extension's name comes last, and is the one that works with any version of Vulkan.
        let mut names = call.names().iter().rev().map(|&number| CommandName(number));
        names.find(|&name| self.get(name).is_some()).map(|name| Command { name, call })
    }

    /// Records a command, unless the next layer lacks it.
    #[inline]
    pub(crate) unsafe fn record(&self, handle: vk::CommandBuffer, command: &Command) {
        self.get(command.name).inspect(|&function| command.call.invoke(function, handle));
    }
}
