//! The numbers that stand for gpa-core's enums in C.

pub(crate) use gpa_core::gpa_counters::words::Words;

/// A variant's number. Declare each table with the length of the enum's [`Words::ALL`], so that a
/// new variant does not compile until it has a number.
pub(crate) fn code_of<T: Words + PartialEq>(codes: &[(u32, T)], variant: T) -> u32 {
    codes.iter().find(|(_, known)| *known == variant).map_or(u32::MAX, |&(code, _)| code)
}
