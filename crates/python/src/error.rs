//! From the errors of `jobs` to the exceptions of `nearopt._errors`.

use jobs::Error;
use pyo3::prelude::*;

pyo3::import_exception!(nearopt._errors, FileError);
pyo3::import_exception!(nearopt._errors, InfeasibleError);
pyo3::import_exception!(nearopt._errors, InputError);
pyo3::import_exception!(nearopt._errors, InternalError);
pyo3::import_exception!(nearopt._errors, Interrupted);
pyo3::import_exception!(nearopt._errors, VerificationError);

/// The exception for an error.
pub fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::File(error) => FileError::new_err((error.file, error.line, with_keywords(&error.cause))),
        Error::Invalid(cause) => InputError::new_err(with_keywords(&cause)),
        Error::Infeasible(cause) => InfeasibleError::new_err(cause),
        Error::Refuted(cause) => VerificationError::new_err(with_keywords(&cause)),
        Error::Interrupted => Interrupted::new_err(()),
    }
}

/// The exception for data or options that cannot be used.
pub fn invalid(cause: impl std::fmt::Display) -> PyErr {
    InputError::new_err(cause.to_string())
}

/// The exception for a panic. Unlike PyO3's own, `except Exception` catches it.
pub fn of_panic(payload: Box<dyn std::any::Any + Send>) -> PyErr {
    let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    InternalError::new_err(format!("nearopt has a fault: {}", message.unwrap_or("no message")))
}

/// A message with the command line's options spelled as keywords: `--min-words` as `min_words`. What stands in
/// quotes is the user's text or a whole command, and stays.
pub fn with_keywords(message: &str) -> String {
    let mut is_quoted = false;
    let respell = |word: &str| {
        let was_quoted = is_quoted;
        is_quoted ^= word.matches(['"', '`']).count() % 2 == 1;
        match word.strip_prefix("--").filter(|name| name.starts_with(|c: char| c.is_ascii_lowercase())) {
            Some(name) if !was_quoted => name.replace('-', "_"),
            _ if !was_quoted && word.trim_end_matches(',') == "-k" => word[1..].to_owned(),
            _ => word.to_owned(),
        }
    };
    message.split(' ').map(respell).collect::<Vec<_>>().join(" ")
}
