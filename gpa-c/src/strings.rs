//! Strings that C may keep pointers to.

use std::{
    collections::HashMap,
    ffi::{CString, c_char},
    ptr,
    sync::atomic::AtomicPtr,
};

use gpa_core::Missing;

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{FFFD}")).unwrap_or_default()
}

/// Each string and array stays where it is until this is dropped.
#[derive(Default)]
pub(crate) struct Strings {
    kept: HashMap<String, CString>,
    /// By the addresses that they hold. An atomic has a pointer's layout, and is `Send`.
    arrays: HashMap<Vec<usize>, Vec<AtomicPtr<c_char>>>,
}

impl Strings {
    pub(crate) fn keep(&mut self, text: &str) -> *const c_char {
        match self.kept.get(text) {
            Some(kept) => kept.as_ptr(),
            None => self.kept.entry(text.to_owned()).or_insert(c_string(text)).as_ptr(),
        }
    }

    /// The number of pairs, and an array of a key, its value, the next key and so on, or null.
    pub(crate) fn attributes<'a>(
        &mut self,
        pairs: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> (u32, *const *const c_char) {
        let texts: Vec<_> = pairs.flat_map(<[&str; 2]>::from).map(|text| self.keep(text)).collect();
        if texts.is_empty() {
            return (0, ptr::null());
        }
        let array = self.arrays.entry(texts.iter().map(|text| text.addr()).collect());
        let array =
            array.or_insert_with(|| texts.iter().map(|text| text.cast_mut().into()).collect());
        (array.len() as u32 / 2, array.as_ptr().cast())
    }

    /// Null where nothing is missing.
    pub(crate) fn reason(&mut self, missing: Option<&Missing>) -> *const c_char {
        missing.map_or(ptr::null(), |missing| self.keep(missing.reason()))
    }
}

/// An object, and the strings that were handed out about it.
pub(crate) struct Described<T> {
    pub(crate) object: T,
    pub(crate) strings: Strings,
}

impl<T> From<T> for Described<T> {
    fn from(object: T) -> Self {
        Self { object, strings: Strings::default() }
    }
}
