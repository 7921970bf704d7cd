//! How files, reports and the command spell an enum's variants. Not for outside use.

/// An enum with a word for each variant. Implement it with [`words!`](crate::words!).
pub trait Words: Copy + 'static {
    /// Every variant, in the order of its table.
    const ALL: &[Self];

    /// Its word. Saved files hold these, so none ever changes.
    fn word(self) -> &'static str;

    /// The variant that has exactly this word.
    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|variant| variant.word() == word)
    }

    /// Every word, separated by commas, for an error message.
    fn word_list() -> String {
        Self::ALL.iter().map(|variant| variant.word()).collect::<Vec<_>>().join(", ")
    }
}

/// Implements [`Words`] from one table. Use it in the enum's own crate: the match is exhaustive
/// there, so a variant without a word does not compile.
#[doc(hidden)]
#[macro_export]
macro_rules! words {
    ($type:ident { $($variant:ident => $word:literal,)+ }) => {
        impl $crate::words::Words for $type {
            const ALL: &[Self] = &[$(Self::$variant),+];

            #[inline]
            fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }
    };
}
