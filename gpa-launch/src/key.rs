//! The key that triggers a capture, by its name.

use std::{fmt, str::FromStr};

use xkeysym::Keysym;

/// A key that is held with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Modifier {
    Ctrl,
    Shift,
    Alt,
}

const MODIFIERS: [(&str, Modifier); 3] =
    [("Ctrl", Modifier::Ctrl), ("Shift", Modifier::Shift), ("Alt", Modifier::Alt)];
/// The common names that a keysym has besides its first.
const ALIASES: [(&str, Keysym); 2] =
    [("Page_Up", Keysym::Page_Up), ("Page_Down", Keysym::Page_Down)];

/// A key with the modifiers that must be held. Others may be held too, as they often are in a game.
///
/// It is parsed from the name of an X keysym in any letter case, after any of `Ctrl+`, `Shift+` and
/// `Alt+`. The default is `F12`.
///
/// ```
/// let key: gpa_launch::Key = "shift+ctrl+print".parse()?;
/// assert_eq!(key.to_string(), "Ctrl+Shift+Print");
/// # Ok::<(), gpa_launch::KeyError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub(crate) modifiers: Vec<Modifier>,
    pub(crate) symbol: Keysym,
}

/// A text that names no key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a key; use an X keysym such as F12, Print or p, after any of Ctrl+, Shift+ and Alt+"
)]
pub struct KeyError(String);

impl Default for Key {
    fn default() -> Self {
        Self { modifiers: Vec::new(), symbol: Keysym::F12 }
    }
}

fn name_of(symbol: Keysym) -> Option<String> {
    Some(symbol.name()?.replacen("XK_", "", 1))
}

fn symbol_named(name: &str) -> Option<Keysym> {
    if let [character] = name.to_lowercase().chars().collect::<Vec<_>>()[..] {
        return (!character.is_control()).then(|| Keysym::from_char(character));
    }
    // The second range has the media keys. A small letter follows its capital, and so is found first.
    let all = (1..=0xffff).chain(0x1008_ff00..=0x1008_ffff).rev().map(Keysym::new);
    let named = all.filter_map(|symbol| Some((name_of(symbol)?, symbol)));
    let mut named = ALIASES.into_iter().map(|(alias, symbol)| (alias.into(), symbol)).chain(named);
    named.find_map(|(own, symbol)| own.eq_ignore_ascii_case(name).then_some(symbol))
}

impl FromStr for Key {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let (mut modifiers, mut rest) = (Vec::new(), text);
        while let Some((first, after)) = rest.split_once('+')
            && let Some(found) = MODIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(first))
        {
            modifiers.push(found.1);
            rest = after;
        }
        modifiers.sort();
        modifiers.dedup();
        Ok(Self { modifiers, symbol: symbol_named(rest).ok_or_else(|| KeyError(text.into()))? })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut held = MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(modifier));
        held.try_for_each(|(name, _)| write!(f, "{name}+"))?;
        let name = name_of(self.symbol).or_else(|| self.symbol.key_char().map(String::from));
        f.write_str(&name.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_a_keysym_or_a_character_after_modifiers() {
        for (text, shown) in [
            ("f12", "F12"),
            ("P", "p"),
            ("alt+CTRL+alt+scroll_lock", "Ctrl+Alt+Scroll_Lock"),
            ("Ctrl++", "Ctrl+plus"),
            ("Page_Up", "Prior"),
            ("Adiaeresis", "adiaeresis"),
            ("XF86AudioPlay", "XF86AudioPlay"),
        ] {
            assert_eq!(text.parse::<Key>().unwrap().to_string(), shown);
        }
        for text in ["", "Ctrl+", "Ctrl", "Super+F1", "F99", "NoSymbol", "\x1b"] {
            assert_eq!(text.parse::<Key>(), Err(KeyError(text.into())));
        }
    }
}
