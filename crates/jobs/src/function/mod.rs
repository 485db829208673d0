//! `submodular`: maximises, minimises or examines a function that a JSON file composes from the built-in ones.
//!
//! ```
//! use formats::Content;
//! use jobs::function;
//! use lp_core::Control;
//!
//! let json = r#"{"items": ["a", "b"], "function": {"modular": {"weights": {"a": -2, "b": 1}}}}"#;
//! let function = function::read(&Content::from_bytes("prices.json", json)?)?;
//! let answer = function::minimize(&function, function::Minimizer::Auto, &Control::new())?;
//! assert_eq!((answer.selected, answer.claims.value), (vec!["a".to_owned()], -2.0));
//! # Ok::<(), jobs::Error>(())
//! ```

mod examine;
mod optimise;

use formats::Content;
use serde::{Deserialize, Serialize};
use submodular::function::too_deep;
pub use submodular::function::{Description, Function, LARGEST_VALUE, Point};
pub use submodular::maximize::Method;
pub use submodular::minimize::Method as Minimizer;

use crate::phrase::count;
use crate::saved::{Findings, Given, parse};
use crate::{Error, Result};
pub use examine::{Check, Extension, Outcome, check, lovasz, spot_check};
pub use optimise::{Certificate, MaximizeOptions, Optimum, maximize, minimize};

/// Reads a description. A fault of syntax is named by its line, and any other by its path.
pub fn read(content: &Content) -> Result<Function> {
    let text = content.text()?;
    let description: Description<'_> = serde_json::from_str(&text).map_err(|error| {
        let message = error.to_string();
        let cause = match message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause) {
            "recursion limit exceeded" => too_deep().to_string(),
            cause => cause.replacen("unknown variant", "unknown function", 1),
        };
        content.error(format!("{cause} (column {})", error.column())).on_line(error.line() as u64)
    })?;
    Function::new(description).map_err(|error| Error::from(error).in_file(content.name()))
}

/// What was done with the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// [`maximize`].
    Maximize,
    /// [`minimize`].
    Minimize,
    /// [`lovasz`].
    Lovasz,
    /// [`check`].
    Check,
}

/// What `verify` found in a report of this command.
pub(crate) enum Verified {
    /// The evidence on an optimiser's claims.
    Optimum(Findings),
    /// A report with no bound has been checked in full; this says what it showed.
    Statement { problem: String, statement: String },
}

pub(crate) fn verify(report: &Content, input: Given<'_, Function>) -> Result<Verified> {
    #[derive(Deserialize)]
    struct Saved {
        action: Action,
        guarantee: Option<f64>,
        k: Option<usize>,
    }
    let Saved { action, guarantee, k } = parse(report)?;
    let from_file;
    let function = match input {
        Given::Memory(function) => function,
        Given::File(file) => {
            from_file = read(file)?;
            &from_file
        }
    };
    let subject = format!("a function of {}", count(function.items().count(), "item"));
    let problem = match (action, k) {
        (Action::Maximize, Some(k)) => format!("the highest value of {subject}, with at most {k} of them"),
        (Action::Maximize, None) => format!("the highest value of {subject}"),
        (Action::Minimize, _) => format!("the lowest value of {subject}"),
        (Action::Lovasz | Action::Check, _) => subject,
    };
    let statement = match action {
        Action::Maximize | Action::Minimize => {
            let mut findings = Findings::new(problem, optimise::verify(function, action, report)?);
            // It rests on the function being nowhere negative, which no certificate shows.
            let guarantee = guarantee.map(|_| "the method's guarantee");
            let premise =
                function.is_opaque().then_some("that the function is submodular, as the bound needs");
            findings.open.not_checked.extend(guarantee.into_iter().chain(premise).map(String::from));
            return Ok(Verified::Optimum(findings));
        }
        Action::Lovasz => examine::verify_extension(function, parse(report)?)?,
        Action::Check => examine::verify_check(function, &parse(report)?)?,
    };
    Ok(Verified::Statement { problem, statement })
}
