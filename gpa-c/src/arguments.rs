//! Reading and writing through the caller's pointers, with every check that can be made.

use std::{
    ffi::{CStr, c_char},
    ptr::NonNull,
    slice,
};

use crate::status::{Failure, GpaStatus, Result};

/// No version of a structure will be larger, so a `size` beyond this was never set.
const LARGEST_SIZE: usize = 1024;

/// A structure that can grow.
///
/// # Safety
/// It is `repr(C)`, starts with `size: usize`, and is valid when filled with zeros.
pub(crate) unsafe trait Growable: Copy {
    /// Its size in the first version that had it.
    const FIRST_SIZE: usize;
}

pub(crate) const fn size_of_field<T, Field>(_pick: fn(&T) -> &Field) -> usize {
    size_of::<Field>()
}

/// Declares that a `repr(C)` structure of numbers and pointers can grow. The field is the last of
/// its first version, and stays so when others follow.
macro_rules! growable {
    ($name:ident up to $last:ident) => {
        // SAFETY: numbers and pointers may be 0, and the assertion checks where the size is.
        unsafe impl $crate::arguments::Growable for $name {
            const FIRST_SIZE: usize = std::mem::offset_of!(Self, $last)
                + $crate::arguments::size_of_field(|this: &Self| &this.$last);
        }
        const _: () = assert!(std::mem::offset_of!($name, size) == 0);
    };
}
pub(crate) use growable;

pub(crate) fn invalid(message: impl Into<String>) -> Failure {
    GpaStatus::InvalidArgument.because(message)
}

fn present<T>(pointer: *const T, name: &str) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or_else(|| invalid(format!("{name} is null")))
}

pub(crate) fn not_null(handle: impl ash::vk::Handle, name: &str) -> Result {
    if handle.is_null() { Err(invalid(format!("{name} is null"))) } else { Ok(()) }
}

/// Refuses flags of a later version, which would otherwise be ignored in silence.
pub(crate) fn flags(given: u32, known: u32) -> Result<impl Fn(u32) -> bool> {
    match given & !known {
        0 => Ok(move |flag| given & flag != 0),
        unknown => Err(invalid(format!("the flags {unknown:#x} are unknown"))),
    }
}

/// Null stands for an empty string.
///
/// # Safety
/// `text` is null, or a C string that lasts for `'a`.
pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    if text.is_null() {
        return Ok("");
    }
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| invalid(format!("{name} is not UTF-8")))
}

/// # Safety
/// `first` is null, or points to `count` values that last for `'a`.
pub(crate) unsafe fn array<'a, T>(first: *const T, count: u32, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        // SAFETY: as the caller promises.
        _ => Ok(unsafe { slice::from_raw_parts(present(first, name)?.as_ptr(), count as usize) }),
    }
}

/// # Safety
/// `structure` is null, or points to at least its `size` field.
unsafe fn size<T: Growable>(structure: *const T, name: &str) -> Result<usize> {
    // SAFETY: as the caller promises.
    match unsafe { present(structure, name)?.cast::<usize>().read_unaligned() } {
        size if (T::FIRST_SIZE..=LARGEST_SIZE).contains(&size) => Ok(size),
        size => Err(invalid(format!("{name}->size is {size}; set it to the structure's sizeof"))),
    }
}

/// Reads a structure of any version. Fields that the caller's lacks are 0.
///
/// # Safety
/// `structure` is null, or points to as many bytes as its `size` says.
#[inline]
pub(crate) unsafe fn read<T: Growable>(structure: *const T, name: &str) -> Result<T> {
    // SAFETY: as the caller promises; zeros are a valid `T`, and no more than a `T` is copied.
    unsafe {
        let size = size(structure, name)?;
        let (bytes, shared) = (structure.cast::<u8>(), size.min(size_of::<T>()));
        if slice::from_raw_parts(bytes.add(shared), size - shared).iter().any(|&byte| byte != 0) {
            let message = format!("{name} sets fields that this version of the library lacks");
            return Err(GpaStatus::Unsupported.because(message));
        }
        let mut value: T = std::mem::zeroed();
        (&raw mut value).cast::<u8>().copy_from_nonoverlapping(bytes, shared);
        Ok(value)
    }
}

/// The element at `index` of an array whose first element's `size` is the stride.
///
/// # Safety
/// `first` is null, or points to more than `index` such elements.
pub(crate) unsafe fn element<T: Growable>(
    first: *const T,
    index: u32,
    name: &str,
) -> Result<*mut T> {
    // SAFETY: as the caller promises.
    unsafe { Ok(first.byte_add(size(first, name)? * index as usize).cast_mut()) }
}

/// Where a result goes. Making one first lets a call fail before it has changed anything.
pub(crate) struct Out<T> {
    to: NonNull<T>,
}

impl<T> Out<T> {
    /// # Safety
    /// `to` is null, or can be written until this is dropped.
    pub(crate) unsafe fn new(to: *mut T, name: &str) -> Result<Self> {
        Ok(Self { to: present(to, name)? })
    }

    pub(crate) fn set(self, value: T) -> Result {
        // SAFETY: as `new` was promised.
        unsafe { self.to.write_unaligned(value) };
        Ok(())
    }
}

/// Fills in a structure of any version, apart from its `size`. Fields that ours lacks become 0.
///
/// # Safety
/// `to` is null, or points to as many writable bytes as its `size` says.
pub(crate) unsafe fn fill<T: Growable>(to: *mut T, name: &str, value: T) -> Result {
    // SAFETY: as the caller promises.
    unsafe { fill_sized(to, size(to, name)?, value) };
    Ok(())
}

/// Fills in the element at `index` of an array whose first element's `size` is the stride.
///
/// # Safety
/// `first` is null, or points to more than `index` such elements, which can be written.
pub(crate) unsafe fn fill_element<T: Growable>(
    first: *mut T,
    index: u32,
    name: &str,
    value: T,
) -> Result {
    // SAFETY: as the caller promises.
    unsafe { fill_sized(element(first, index, name)?, size(first, name)?, value) };
    Ok(())
}

/// # Safety
/// `to` points to `size` writable bytes, which is at least [`Growable::FIRST_SIZE`].
unsafe fn fill_sized<T: Growable>(to: *mut T, size: usize, value: T) {
    let (bytes, shared) = (to.cast::<u8>(), size.min(size_of::<T>()));
    // SAFETY: as the caller promises; no more than a `T` is copied.
    unsafe {
        bytes.copy_from_nonoverlapping((&raw const value).cast(), shared);
        bytes.add(shared).write_bytes(0, size - shared);
        to.cast::<usize>().write_unaligned(size);
    }
}

/// The item at an index that the caller gave.
pub(crate) fn at<T>(item: Option<T>, what: &str, index: u32) -> Result<T> {
    item.ok_or_else(|| GpaStatus::NotFound.because(format!("there is no {what} {index}")))
}
