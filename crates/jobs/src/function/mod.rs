//! `submodular`: maximises, minimises or examines a function that a JSON file composes from the built-in ones.
//!
//! ```
//! use formats::Content;
//! use jobs::function::{self, Function};
//! use lp_core::Control;
//!
//! let json = r#"{"items": ["a", "b"], "function": {"modular": {"weights": {"a": -2, "b": 1}}}}"#;
//! let function = Function::read(&Content::from_bytes("prices.json", json)?)?;
//! let answer = function::minimize(&function, function::Minimizer::Auto, &Control::new())?;
//! assert_eq!((answer.selected, answer.claims.value), (vec!["a".to_owned()], -2.0));
//! # Ok::<(), jobs::Error>(())
//! ```

mod build;
mod description;
mod examine;
mod items;
mod optimise;
mod tree;

use std::sync::Arc;

use formats::Content;
use serde::{Deserialize, Serialize};
use submodular::FromFn;
use submodular::minimize::Network;

use crate::saved::{Findings, Given, parse};
use crate::{Error, Result};
use build::{Builder, too_deep};
pub use build::{DEEPEST, LARGEST_NUMBER};
pub use description::Description;
pub use examine::{
    Check, Counterexample, Extension, MOST_SAMPLES, Outcome, Point, check, lovasz, spot_check,
};
use items::Items;
pub use optimise::{Certificate, MaximizeOptions, Minimizer, Optimum, maximize, minimize};
pub use submodular::nonmonotone::Method;
use tree::{AnyOracle, Node};

/// A set function on named items.
pub struct Function {
    items: Items,
    root: Node,
    /// The file's own point for the Lovász extension.
    point: Option<Vec<f64>>,
    /// Why the function may not be submodular, if that is so.
    doubt: Option<String>,
    /// Whether only its values are known, so that nothing shows it to be submodular.
    is_opaque: bool,
}

impl Function {
    /// Reads a description. A fault of syntax is named by its line, and any other by its path.
    pub fn read(content: &Content) -> Result<Self> {
        let text = content.text()?;
        let description: Description<'_> = serde_json::from_str(&text).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let cause = match cause {
                "recursion limit exceeded" => too_deep(),
                cause => cause.replacen("unknown variant", "unknown function", 1),
            };
            content.error(format!("{cause} (column {})", error.column())).on_line(error.line() as u64)
        })?;
        Self::new(description).map_err(|error| error.in_file(content.name()))
    }

    /// The function of a description. A fault is named by its path.
    pub fn new(description: Description<'_>) -> Result<Self> {
        let items =
            Items::new(description.items).map_err(|fault| Error::invalid(format!("items: {fault}")))?;
        let point = description.point.map(|point| items.spread(point)).transpose();
        let point = point.map_err(|fault| Error::invalid(format!("point: {fault}")))?;
        let mut builder = Builder::new(&items);
        let root = builder.build(description.function).map_err(Error::invalid)?;
        Ok(Self { doubt: builder.doubt, items, root, point, is_opaque: false })
    }

    /// The function whose `value` is computed from a set's places among `names`, at about the `cost` of so many
    /// arithmetic operations. It is called only on the thread that solves. Bounds hold only if it is submodular.
    pub fn from_fn(
        names: Vec<String>,
        cost: usize,
        value: impl Fn(&[usize]) -> f64 + Clone + Send + Sync + 'static,
    ) -> Result<Self> {
        let names = description::Items::Names(names.into_iter().map(description::OwnedName::Text).collect());
        let items = Items::new(names).map_err(Error::invalid)?;
        let count = items.count();
        let make = Arc::new(move || -> AnyOracle { Box::new(FromFn::new(count, value.clone())) });
        Ok(Self { items, root: Node::Other { make, cost }, point: None, doubt: None, is_opaque: true })
    }

    fn oracle(&self) -> Result<AnyOracle> {
        self.root.oracle(self.items.count()).map_err(Error::invalid)
    }

    fn oracles(&self) -> Result<[AnyOracle; 2]> {
        Ok([self.oracle()?, self.oracle()?])
    }

    fn network(&self) -> Result<Option<Network<'_>>> {
        self.root.network(self.items.count()).map_err(Error::invalid)
    }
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
    Statement(String),
}

pub(crate) fn verify(report: &Content, input: Given<'_, Function>) -> Result<Verified> {
    #[derive(Deserialize)]
    struct Saved {
        action: Action,
        guarantee: Option<f64>,
    }
    let Saved { action, guarantee } = parse(report)?;
    let read;
    let function = match input {
        Given::Memory(function) => function,
        Given::File(file) => {
            read = Function::read(file)?;
            &read
        }
    };
    Ok(match action {
        Action::Maximize | Action::Minimize => Verified::Optimum(Findings {
            evidence: optimise::verify(function, report)?,
            // It rests on the function being nowhere negative, which no certificate shows.
            not_checked: (guarantee.map(|_| "the method's guarantee".to_owned()).into_iter())
                .chain(
                    function.is_opaque.then(|| "that the function is submodular, as the bound needs".into()),
                )
                .collect(),
        }),
        Action::Lovasz => Verified::Statement(examine::verify_extension(function, &parse(report)?)?),
        Action::Check => Verified::Statement(examine::verify_check(function, &parse(report)?)?),
    })
}
