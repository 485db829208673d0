//! `verify` for reports of `pca -k`.

use formats::{Content, matrix, message};
use lp_core::Sense;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, to_value};
use sparse_pca::{Checked, Solution};

use super::{Component, Pca, Prepared, Projection, Proof};
use crate::phrase::{count, list};
use crate::saved::{Findings, Given, parse, settings};
use crate::{Error, Evidence, Result};

/// How far a figure that describes a component may lie from the recomputed one, as a share of its scale.
const TOLERANCE: f64 = 1e-8;

pub(crate) fn verify(report: &Content, input: Given<'_, matrix::Table>) -> Result<Findings> {
    #[derive(Deserialize)]
    struct Kind {
        k: Option<IgnoredAny>,
    }
    if parse::<Kind>(report)?.k.is_none() {
        return Err(report
            .error(message!("only a report of pca with <k> has a certificate to check"))
            .into());
    }
    let claimed = Pca { proof: Some(parse(report)?), ..parse(report)? };
    let prepare = |table: &matrix::Table<'_>| Prepared::new(table, claimed.input, claimed.center);
    let prepared = match input {
        Given::Memory(table) => prepare(table)?,
        Given::File(file) => {
            prepare(&matrix::read(file, &claimed.reading)?).map_err(|error| error.in_file(file.name()))?
        }
    };
    let (size, claimed_size) =
        ((prepared.records, prepared.problem.variables()), (claimed.records, claimed.variables));
    require(size == claimed_size, "the input has other numbers of records or columns")?;
    require(!claimed.components.is_empty(), "there is no component")?;
    require(claimed.components[0].proof.is_none(), "the first component has a second proof")?;

    let proofs = (0..claimed.components.len()).map(|number| claimed.proof_of(number));
    let proofs: Vec<&Proof> =
        proofs.collect::<Option<_>>().ok_or_else(|| Error::refuted("a component has no proof"))?;
    let solutions: Vec<Solution> =
        claimed.components.iter().zip(&proofs).map(|(c, proof)| solution(c, proof)).collect();
    let checked =
        sparse_pca::verify_several(&prepared.problem, &solutions, claimed.deflation.unwrap_or_default())?;
    check_descriptions(&claimed, &prepared, solutions)?;

    let mut findings = Findings::new(statement(&claimed, &proofs), evidence(checked[0]));
    for (place, (proof, &checked)) in proofs.iter().zip(&checked).enumerate().skip(1) {
        let open = proof.claims.check(&evidence(checked))?;
        findings.open.add(&format!("for component {}, ", place + 1), open);
    }
    Ok(findings)
}

/// The problem in words.
fn statement(claimed: &Pca, proofs: &[&Proof]) -> String {
    let name =
        |value: serde_json::Result<Value>| value.ok().and_then(|value| value.as_str().map(String::from));
    let counts = list(proofs.iter().map(|proof| proof.k), proofs.len());
    let records =
        claimed.records.map(|records| format!(" in {}", count(records, "record"))).unwrap_or_default();
    let input = name(to_value(claimed.input)).unwrap_or_default();
    let centred = if claimed.center { "" } else { ", not centred" };
    let deflation =
        name(to_value(claimed.deflation)).map(|name| format!(", deflation {name}")).unwrap_or_default();
    format!(
        "the most variance with {counts} of {}{records}, input {input}{centred}{deflation}{}",
        count(claimed.variables, "variable"),
        settings(&claimed.reading)
    )
}

fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::refuted(fault)) }
}

fn evidence(Checked { value, certified_bound, margin }: Checked) -> Evidence {
    Evidence { sense: Sense::Max, value, certified_bound, margin }
}

fn solution(component: &Component, Proof { k, claims, certificate }: &Proof) -> Solution {
    Solution {
        answer: sparse_pca::Answer { nonzeros: *k, component: component.direction() },
        sense: Sense::Max,
        value: claims.value,
        bound: claims.bound,
        certified_bound: claims.certified_bound,
        margin: 0.0,
        certificate: certificate.clone(),
        stopped: claims.stopped,
    }
}

/// Holds the variances, names and projection to those that the checked loadings give.
fn check_descriptions(claimed: &Pca, prepared: &Prepared, solutions: Vec<Solution>) -> Result<()> {
    let is_near = |a: f64, b: f64, scale: f64| (a - b).abs() <= TOLERANCE * scale.abs();
    let total = prepared.problem.total_variance();
    require(is_near(claimed.total_variance, total, total), &format!("the total variance is {total}"))?;
    let truths = prepared.sparse(solutions);
    for (place, (claim, truth)) in claimed.components.iter().zip(&truths).enumerate() {
        let fault = |what: &str, figure: f64| format!("the {what} of component {} is {figure}", place + 1);
        let (variance, adjusted) = (truth.variance, truth.adjusted_variance);
        require(is_near(claim.variance, variance, variance), &fault("variance", variance))?;
        require(is_near(claim.adjusted_variance, adjusted, variance), &fault("adjusted variance", adjusted))?;
        require(
            is_near(claim.explained, truth.explained, if total > 0.0 { variance / total } else { 0.0 }),
            &fault("share", truth.explained),
        )?;
        require(
            claim.names == truth.names,
            &format!("the columns of component {} have other names", place + 1),
        )?;
    }
    let are_near =
        |a: &[f64], b: &[f64]| a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| is_near(a, b, b));
    let agree = |(claim, truth): (&Projection, Projection)| {
        (&claim.indices, &claim.names, claim.idf.is_some())
            == (&truth.indices, &truth.names, truth.idf.is_some())
            && are_near(claim.idf.as_deref().unwrap_or(&[]), truth.idf.as_deref().unwrap_or(&[]))
            && are_near(&claim.means, &truth.means)
            && are_near(&claim.scales, &truth.scales)
    };
    let holds = claimed
        .projection
        .as_ref()
        .is_none_or(|claim| prepared.projection(&truths).is_some_and(|truth| agree((claim, truth))));
    require(holds, "the projection is not that of the input")
}
