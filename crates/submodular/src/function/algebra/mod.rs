//! The function algebra: a description that composes built-in functions on named items, and its compiled form.

mod compile;
mod description;
mod items;
mod tree;

use std::sync::Arc;

use super::verify::{Asked, Plain, Values};
use super::{FromFn, Network, Oracle};
use crate::{Error, Result};
use compile::Compiler;
pub use compile::{LARGEST_VALUE, too_deep};
pub use description::Description;
use description::{Name, PerItem};
pub use items::Items;
use tree::AnyOracle;
pub(crate) use tree::{Columns, Formula, Node, Worth};

/// A set function on named items.
///
/// ```
/// use submodular::{Control, function::Function, minimize};
///
/// let price = |set: &[usize]| set.iter().map(|&item| [-2.0, 1.0][item]).sum();
/// let function = Function::from_fn(vec!["a".into(), "b".into()], 1, price)?;
/// let solution = minimize::solve(&function, minimize::Method::Auto, &Control::new())?;
/// assert_eq!(function.items().names(&solution.selected), ["a"]);
/// assert_eq!(minimize::recompute(&function, &solution.selected, &solution.certificate)?.0, -2.0);
/// # Ok::<(), submodular::Error>(())
/// ```
pub struct Function {
    items: Items,
    root: Node,
    point: Option<Vec<f64>>,
    /// The path of the first table that is not submodular.
    bad_table: Option<String>,
}

/// A point of the unit cube.
#[derive(Clone, Debug, PartialEq)]
pub enum Point {
    /// A coordinate for each item in turn.
    List(Vec<f64>),
    /// Coordinates by name. The others are 0.
    Named(Vec<(String, f64)>),
}

impl Function {
    /// Compiles a description. A fault is named by its path.
    pub fn new(description: Description<'_>) -> Result<Self> {
        let items = Items::new(description.items).map_err(at("items"))?;
        let point = description.point.map(|point| items.spread(point)).transpose().map_err(at("point"))?;
        let mut compiler = Compiler::new(&items);
        let root = compiler.compile(description.function)?;
        Ok(Self { bad_table: compiler.bad_table, items, root, point })
    }

    /// The function whose `value` is computed from a set's places among `names`, at about the `cost` of so many
    /// arithmetic operations. It is called only on the thread that solves. Bounds hold only if it is submodular.
    pub fn from_fn(
        names: Vec<String>,
        cost: usize,
        value: impl Fn(&[usize]) -> f64 + Clone + Send + Sync + 'static,
    ) -> Result<Self> {
        let (count, items) = (names.len(), Items::named(names.len(), names)?);
        let make = Arc::new(move || -> AnyOracle { Box::new(FromFn::new(count, value.clone())) });
        let root = Node::Other { make, cost, formula: Formula::Unknown };
        Ok(Self { items, root, point: None, bad_table: None })
    }

    /// The items and their names.
    pub fn items(&self) -> &Items {
        &self.items
    }

    /// The coordinates of `point`, or of the description's own point if it has one.
    pub fn coordinates(&self, point: Option<Point>) -> Result<Option<Vec<f64>>> {
        let entries = match point {
            None => return Ok(self.point.clone()),
            Some(Point::List(list)) => PerItem::List(list),
            Some(Point::Named(named)) => {
                PerItem::Named(named.into_iter().map(|(name, x)| (Name::Text(name.into()), x)).collect())
            }
        };
        self.items.spread(entries).map(Some).map_err(at("the point"))
    }

    /// Whether only its values are known, so that nothing shows it to be submodular.
    pub fn is_opaque(&self) -> bool {
        matches!(self.root, Node::Other { formula: Formula::Unknown, .. })
    }

    /// Refuses a function that has a table which is not submodular.
    pub fn check_tables(&self) -> Result<()> {
        let refusal = |path| Err(Error::Invalid(format!("{path} is not submodular, so no bound would hold")));
        self.bad_table.as_ref().map_or(Ok(()), refusal)
    }

    /// About the arithmetic operations in one call of an oracle.
    pub fn cost(&self) -> usize {
        self.root.cost(self.items.count())
    }

    /// A new oracle, at the empty set.
    pub fn oracle(&self) -> Result<Box<dyn Oracle>> {
        self.root.oracle(self.items.count())
    }

    pub(crate) fn oracles(&self) -> Result<[AnyOracle; 2]> {
        Ok([self.oracle()?, self.oracle()?])
    }

    /// The function as a network, if it is made of cuts, coverage and modular ones alone.
    pub(crate) fn network(&self) -> Result<Option<Network<'_>>> {
        self.root.network(self.items.count())
    }

    /// Its formula, if it has one.
    pub(crate) fn plain(&self) -> Option<Plain<'_>> {
        (!self.is_opaque()).then_some(Plain { root: &self.root, items: self.items.count() })
    }

    /// The function as a checker sees it.
    pub(crate) fn values(&self) -> Result<Box<dyn Values + '_>> {
        Ok(match self.plain() {
            Some(plain) => Box::new(plain),
            None => Box::new(Asked(self.oracle()?)),
        })
    }
}

/// Names the place of a fault.
fn at(path: &str) -> impl Fn(Error) -> Error {
    move |fault| Error::Invalid(format!("{path}: {fault}"))
}
