//! From the errors of `jobs` to the exceptions of `nearopt._errors`.

use formats::{Message, Setting};
use jobs::Error;
use pyo3::exceptions::PyMemoryError;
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
        Error::File(error) if error.is_out_of_memory() => PyMemoryError::new_err(error.to_string()),
        Error::File(error) => FileError::new_err((error.file, error.line, spelt(&error.cause))),
        Error::Invalid(cause) => InputError::new_err(spelt(&cause)),
        Error::Infeasible(cause) => InfeasibleError::new_err(cause),
        Error::Refuted(cause) => VerificationError::new_err(spelt(&cause)),
        Error::Interrupted => Interrupted::new_err(()),
    }
}

/// Fails if the system would refuse a block of this size. A refusal in the middle of the work ends the process.
pub fn require_memory(what: &str, bytes: usize) -> jobs::Result<()> {
    let mut block = Vec::<u8>::new();
    block.try_reserve_exact(bytes).map_err(|_| formats::Error::out_of_memory(what, bytes))?;
    std::hint::black_box(block.as_ptr());
    Ok(())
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

/// A message with its options as keywords.
pub fn spelt(message: &Message) -> String {
    message.spelt(|Setting { name, value }| match value {
        // No keyword asks for the report; a method of the result writes it.
        None if name == "json" => "save()".into(),
        None => name.into(),
        Some("true") => format!("{name}=True"),
        Some("false") => format!("{name}=False"),
        Some(value) => format!("{name}={value:?}"),
    })
}
