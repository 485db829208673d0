//! The components as a person sees them: in words, and in a plot.

use std::fmt;

use render::pca::{MAX_BARS, loadings_plot};

use super::{Deflation, Input, Pca, Proof};
use crate::phrase::{count, number, percent};

/// The most loadings that the summary lists for a sparse component, and for a plain one.
const MAX_SPARSE: usize = 30;
const MAX_PLAIN: usize = 8;

impl Pca {
    /// An SVG image of the variance explained and the loadings.
    pub fn plot(&self) -> String {
        let drawn = self.components.iter().map(|component| render::pca::Component {
            explained: component.explained,
            nonzeros: component.loadings.iter().filter(|&&loading| loading != 0.0).count(),
            loadings: component.largest(MAX_BARS),
        });
        let percent = |variance: f64| 100.0 * variance / self.total_variance;
        let curve = self.curve.iter().flat_map(|point| &point.proof);
        let curve =
            curve.map(|Proof { k, claims, .. }| [*k as f64, percent(claims.value), percent(claims.bound)]);
        loadings_plot(&Vec::from_iter(drawn), &Vec::from_iter(curve))
    }

    fn write_component(&self, f: &mut fmt::Formatter<'_>, place: usize) -> fmt::Result {
        let (component, proof) = (&self.components[place], self.proof_of(place));
        write!(f, "\nComponent {}: variance {}", place + 1, number(component.variance))?;
        if number(component.adjusted_variance) != number(component.variance) {
            write!(f, ", of which {} is new", number(component.adjusted_variance))?;
        }
        write!(f, ", {} of the total", percent(component.explained))?;
        if let Some(nonzeros) = &self.nonzeros {
            write!(f, "; with at most {}", count(nonzeros.get(place).copied().unwrap_or(0), "non-zero"))?;
        } else if let Some(proof) = proof {
            write!(f, "; with at most {}, {}", count(proof.k, "non-zero"), proof.claims)?;
        }
        let shown = component.largest(if self.proof.is_some() { MAX_SPARSE } else { MAX_PLAIN });
        shown
            .iter()
            .try_for_each(|(name, loading)| write!(f, "\n  {loading:7.4}  {}", name.replace('\n', " ")))?;
        match component.loadings.iter().filter(|&&loading| loading != 0.0).count() - shown.len() {
            0 => writeln!(f),
            more => writeln!(f, "\n  and {more} more"),
        }
    }
}

impl fmt::Display for Pca {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let matrix = match (self.input, self.center) {
            (Input::Covariance, _) => "Given covariance",
            (Input::Records, true) => "Covariance",
            (Input::Scale, true) => "Correlation",
            (Input::Tfidf, true) => "Covariance of the tf-idf weights",
            (Input::Records, false) => "Uncentred products",
            (Input::Scale, false) => "Uncentred, scaled products",
            (Input::Tfidf, false) => "Uncentred products of the tf-idf weights",
        };
        write!(f, "{matrix} of {}", count(self.variables, "variable"))?;
        self.records.iter().try_for_each(|&records| write!(f, " in {}", count(records, "record")))?;
        writeln!(f, "; total variance {}.", number(self.total_variance))?;
        (0..self.components.len()).try_for_each(|place| self.write_component(f, place))?;
        if let Some(Proof { claims, .. }) = self.proof.as_ref().filter(|_| self.nonzeros.is_some()) {
            let [together, most] =
                [claims.value, claims.bound].map(|total| percent(total / self.total_variance));
            write!(
                f,
                "\nTogether they explain {together}, {claims}. No such components explain over {most}."
            )?;
        } else if self.components.len() > 1 {
            let together = percent(self.components.iter().map(|component| component.explained).sum());
            write!(f, "\nTogether they explain {together}.")?;
            f.write_str(match self.deflation {
                Some(Deflation::Schur) => " Each bound holds given the earlier components; the set as a whole may not be the best.",
                Some(Deflation::Disjoint) => " Each bound holds for the variables that were left; the set as a whole may not be the best.",
                Some(Deflation::Joint) | None => "",
            })?;
        }
        if !self.curve.is_empty() {
            write!(f, "\n\nThe first component's variance against k:\n    k  Variance  Of the total")?;
        }
        for Proof { k, claims, .. } in self.curve.iter().flat_map(|point| &point.proof) {
            let (variance, share) = (number(claims.value), percent(claims.value / self.total_variance));
            write!(f, "\n{k:5}  {variance:>8}  {share:>12}  {claims}")?;
        }
        Ok(())
    }
}
