//! The name of an object, as the commands that use the object see it.

use std::sync::{Arc, OnceLock};

/// A command keeps a clone. So it gets a first name that is given later, and keeps the name that
/// the object had if the program renames or destroys that.
#[derive(Clone, Default)]
pub(crate) struct Name(Arc<OnceLock<Box<str>>>);

impl Name {
    pub(crate) fn text(&self) -> Option<&str> {
        self.0.get().map(|text| &**text)
    }

    /// An empty text removes the name.
    pub(crate) fn set(&mut self, text: &str) {
        if self.text().is_some() {
            *self = Self::default();
        }
        if !text.is_empty() {
            self.0.get_or_init(|| text.into());
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_first_name_reaches_earlier_commands_and_a_new_one_does_not() {
        let mut name = super::Name::default();
        let first_use = name.clone();
        name.set("bloom");
        name.set("blur");
        let second_use = name.clone();
        name.set("");
        let texts = [&first_use, &second_use, &name].map(|name| name.text());
        assert_eq!(texts, [Some("bloom"), Some("blur"), None]);
    }
}
