//! Embeds gpa-layer's shared library in a crate that depends on gpa-layer.
//!
//! This crate is a part of gpa-launch, and has no API for other users.
//!
//! Cargo builds a dependency's shared library beside its `.rlib`, but stable Cargo tells no build
//! script where. The compiler is told, and a macro runs inside the compiler.

use std::{env, path::Path};

use proc_macro::{Literal, TokenStream};

/// Gives the library as a `&[u8]`. That is empty if none was built, as under `cargo check`.
#[doc(hidden)]
#[proc_macro]
pub fn layer_library(_: TokenStream) -> TokenStream {
    let mut arguments = env::args_os().filter_map(|argument| argument.into_string().ok());
    let library = arguments.find_map(|argument| {
        let rlib = Path::new(argument.strip_prefix("gpa_layer=")?.strip_suffix(".rlib")?);
        let name = rlib.file_name()?.to_str()?.strip_prefix("lib")?;
        // A macro is not told which system the code is for.
        let names = [format!("lib{name}.so"), format!("{name}.dll")];
        names.into_iter().map(|name| rlib.with_file_name(name)).find(|library| library.is_file())
    });
    // The macro would take a relative path from the source file's folder.
    let library = library.and_then(|library| std::path::absolute(library).ok());
    let code = match library.as_deref().and_then(Path::to_str) {
        Some(library) => format!("include_bytes!({})", Literal::string(library)),
        None => "&[]".to_owned(),
    };
    code.parse().unwrap_or_default()
}
