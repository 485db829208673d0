//! What defines a problem: the instance, the files beside it, and the constraints.

use formats::cover::{self as files, Instance, Kind};
use formats::{Content, message};
use serde::{Deserialize, Serialize};

use super::Sites;
use crate::{Error, FurtherInput, Result};

/// What a cover has to do, beyond or short of covering everything once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "The problem")]
pub struct Constraints {
    /// Names that must be chosen, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub require: Vec<String>,
    /// Names that must not be chosen, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forbid: Vec<String>,
    /// Cover each element with N different sets [default: 1]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    /// Cover only this share of the elements, such as 0.95 or 95%
    #[arg(long, value_parser = share)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    /// Cover each element exactly once, or exactly --times
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partition: bool,
    /// Cover the most weight at no more than this cost
    #[arg(long, value_name = "COST")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<f64>,
}

fn share(text: &str) -> std::result::Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => format!("{}e-2", percent.trim()).parse(),
        None => text.parse(),
    };
    share.ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a share such as 0.95 or 95%")
}

/// How an input was read, so that `verify` can read it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The options of the reader, with the format that it found.
    #[serde(flatten)]
    pub layout: files::Options,
    /// For a table of points, which of them reach which.
    #[serde(default, skip_serializing_if = "Sites::is_unused")]
    pub sites: Sites,
    /// The file that the costs came from, if not the instance's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<FurtherInput>,
    /// The file that the demands came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub demands: Option<FurtherInput>,
    /// The file that the weights came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weights: Option<FurtherInput>,
}

impl Origin {
    pub(super) fn read_again(&self, report: &Content, content: &Content) -> Result<Input> {
        let [costs, demands, weights] = [&self.costs, &self.demands, &self.weights]
            .map(|file| file.as_ref().map(|file| file.read(&[report, content])));
        let mut input = Input::read(content, &self.layout, &self.sites)?;
        input.read_beside([costs.transpose()?, demands.transpose()?, weights.transpose()?])?;
        Ok(input)
    }
}

/// An instance in memory.
#[derive(Clone, Debug)]
pub struct Input {
    /// The matrix, its names and its costs.
    pub instance: Instance,
    /// For each row, its own demand if it has one; or nothing.
    pub demands: Vec<Option<u32>>,
    /// The weight of each row, unless all weigh 1.
    pub weights: Option<Vec<f64>>,
    /// Where all this came from.
    pub origin: Origin,
}

impl From<Instance> for Input {
    fn from(instance: Instance) -> Self {
        let hitting_set = instance.kind == Kind::HittingSet;
        let layout = files::Options { format: instance.format, hitting_set, header: None };
        Self { instance, demands: Vec::new(), weights: None, origin: Origin { layout, ..Origin::default() } }
    }
}

impl Input {
    /// Reads an instance.
    pub fn read(content: &Content, layout: &files::Options, sites: &Sites) -> Result<Self> {
        let mut input = if sites.is_unused() {
            Self::from(files::read(content, layout)?)
        } else if layout.hitting_set || layout.format.is_some_and(|format| format != files::Format::Csv) {
            return Err(Error::invalid(message!(
                "a table of points takes no <format>, and is no hitting set"
            )));
        } else {
            sites.read(content, layout.header)?
        };
        input.origin.layout.header = layout.header;
        Ok(input)
    }

    /// Reads files of costs, demands and weights for the instance.
    pub fn read_beside(&mut self, [costs, demands, weights]: [Option<Content>; 3]) -> Result<()> {
        if let Some(costs) = &costs {
            let Instance { columns, notices, .. } = &mut self.instance;
            self.instance.costs = Some(files::read_costs(costs, columns, notices)?);
            self.origin.costs = Some(FurtherInput::of(costs));
        }
        if let Some(demands) = &demands {
            self.demands = files::read_demands(demands, &self.instance.rows)?;
            self.origin.demands = Some(FurtherInput::of(demands));
        }
        if let Some(weights) = &weights {
            if self.origin.sites.weight_column.is_some() {
                return Err(Error::invalid(message!("give <weights> or <weight_column>, and not both")));
            }
            self.weights = Some(files::read_weights(weights, &self.instance.rows)?);
            self.origin.weights = Some(FurtherInput::of(weights));
        }
        Ok(())
    }
}
