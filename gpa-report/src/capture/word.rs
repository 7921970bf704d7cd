//! Stores an enum as the word that its own table gives it.

use gpa_counters::words::Words;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A variant, stored as its word.
#[derive(Clone, Copy)]
pub(crate) struct Word<T>(pub(crate) T);

impl<T: Words> Serialize for Word<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.word())
    }
}

impl<'de, T: Words> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = super::schema::Text::deserialize(deserializer)?.0;
        T::from_word(&text).map(Self).ok_or_else(|| {
            de::Error::custom(format_args!("{text:?} is not one of {}", T::word_list()))
        })
    }
}
