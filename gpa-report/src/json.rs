//! JSON that is also safe to print on a terminal and to embed in a page.

use std::io::{self, Write};

use gpa_core::Value;
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::text::acts_on_display;

/// Above this, readers that hold every number in a double lose digits.
pub(crate) const LARGEST_EXACT_DOUBLE: u64 = 1 << 53;

/// Writes `value` on one line, and ends the line.
pub(crate) fn write(value: &impl Serialize, mut out: impl Write) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, EscapingFormatter))?;
    out.write_all(b"\n")
}

/// Makes JSON text safe to print on a terminal. It still stands for the same data.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        // JSON has escaped the lower controls in its strings, so those that remain are layout.
        match character > ' ' && acts_on_display(character) {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped
}

/// Escapes more than JSON demands: `<`, which could end a script element, and terminal controls.
struct EscapingFormatter;

impl Formatter for EscapingFormatter {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        // Nearly all text is plain, and needs no decoding.
        if text
            .bytes()
            .fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b';' | b'='..=b'~'))
        {
            return out.write_all(text.as_bytes());
        }
        while let Some((at, found)) =
            text.char_indices().find(|&(_, c)| c == '<' || acts_on_display(c))
        {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(found))?;
            text = &text[at + found.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}

/// A value: `null` if it is missing, and a string where a JSON number would not survive.
pub(crate) struct Number(pub(crate) Value);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::U64(count) if count <= LARGEST_EXACT_DOUBLE => serializer.serialize_u64(count),
            Value::F64(real) if real.is_finite() => serializer.serialize_f64(real),
            Value::U64(_) | Value::F64(_) => serializer.collect_str(&self.0),
            Value::Missing(_) => serializer.serialize_none(),
        }
    }
}

/// An array that is produced while it is written, so that a large one is never held.
pub(crate) struct Array<F>(pub(crate) F);

impl<F: Fn() -> I, I: IntoIterator<Item: Serialize>> Serialize for Array<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An object that is produced while it is written, with its keys in the order given.
pub(crate) struct Object<F>(pub(crate) F);

impl<F: Fn() -> I, I: IntoIterator<Item = (K, V)>, K: Serialize, V: Serialize> Serialize
    for Object<F>
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0())
    }
}

/// An object with the given fields, in order. Unlike `serde_json::json!`, it builds no tree.
macro_rules! object {
    ($($field:ident: $value:expr),+ $(,)?) => {{
        // Each field's type is a parameter of the same name.
        #[allow(non_camel_case_types)]
        mod shape {
            #[derive(serde::Serialize)]
            pub(super) struct Fields<$($field),+> { $(pub(super) $field: $field),+ }
        }
        shape::Fields { $($field: $value),+ }
    }};
}
pub(crate) use object;
