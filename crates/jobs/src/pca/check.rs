//! `verify` for reports of `pca -k`.

use formats::{Content, matrix, message};
use lp_core::Sense;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, to_value};
use sparse_pca::{Checked, Covariance, Deflation, Joint, Problem, Solution};

use super::{Component, Pca, Prepared, Projection, Proof, problem_of};
use crate::phrase::{count, list};
use crate::saved::{Findings, Given, parse, settings};
use crate::{Error, Evidence, Open, Result};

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
    // The bounds are checked on the checker's own covariance. The solver's problem only describes the components.
    let prepare = |table: &matrix::Table<'_>| {
        Prepared::with(table, claimed.input, claimed.center, |matrix, how| {
            let problem = problem_of(matrix, how)?;
            Ok((problem.moments(), (problem, Covariance::of(matrix, how)?)))
        })
    };
    let (prepared, (problem, covariance)) = match input {
        Given::Memory(table) => prepare(table)?,
        Given::File(file) => {
            prepare(&matrix::read(file, &claimed.reading)?).map_err(|error| error.in_file(file.name()))?
        }
    };
    let (size, claimed_size) =
        ((prepared.records, prepared.moments.variables()), (claimed.records, claimed.variables));
    require(size == claimed_size, "the input has other numbers of records or columns")?;
    require(!claimed.components.is_empty(), "there is no component")?;
    require(claimed.components[0].proof.is_none(), "the first component has a second proof")?;

    let mut open = Open::default();
    for point in &claimed.curve {
        let proof =
            point.proof.as_ref().ok_or_else(|| Error::refuted("a point of the curve has no proof"))?;
        let checked = covariance.verify(&solution(point, proof))?;
        open.add(&format!("for k = {}, ", proof.k), proof.claims.check(&evidence(checked))?);
        check_descriptions(std::slice::from_ref(point), &prepared, &problem)?;
    }
    let proofs = Vec::from_iter((0..claimed.components.len()).map_while(|number| claimed.proof_of(number)));
    let deflation = claimed.deflation.unwrap_or_default();
    let (nonzeros, checked) = if deflation == Deflation::Joint {
        let nonzeros = claimed.nonzeros.clone().unwrap_or_default();
        require(nonzeros.first() == Some(&proofs[0].k), "k is not the first of nonzeros")?;
        require(
            claimed.components.iter().all(|one| one.proof.is_none()),
            "a component has a proof of its own",
        )?;
        let components = claimed.components.iter().map(Component::direction).collect();
        let joint = solution(&claimed.components[0], proofs[0])
            .map(|_, proof| (Joint { nonzeros, components }, proof));
        (joint.nonzeros.clone(), vec![covariance.verify_joint(&joint)?])
    } else {
        require(proofs.len() == claimed.components.len(), "a component has no proof")?;
        let solutions =
            Vec::from_iter(claimed.components.iter().zip(&proofs).map(|(one, proof)| solution(one, proof)));
        (proofs.iter().map(|proof| proof.k).collect(), covariance.verify_several(&solutions, deflation)?)
    };
    check_projection(&claimed, &prepared, &check_descriptions(&claimed.components, &prepared, &problem)?)?;
    for (place, (proof, &checked)) in proofs.iter().zip(&checked).enumerate().skip(1) {
        open.add(&format!("for component {}, ", place + 1), proof.claims.check(&evidence(checked))?);
    }
    Ok(Findings { open, ..Findings::new(statement(&claimed, &nonzeros), evidence(checked[0])) })
}

/// The problem in words.
fn statement(claimed: &Pca, nonzeros: &[usize]) -> String {
    let name =
        |value: serde_json::Result<Value>| value.ok().and_then(|value| value.as_str().map(String::from));
    let counts = list(nonzeros, nonzeros.len());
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

fn is_near(a: f64, b: f64, scale: f64) -> bool {
    (a - b).abs() <= TOLERANCE * scale.abs()
}

/// Holds the variances and names to those that the checked loadings give, and returns the latter.
fn check_descriptions(
    claimed: &[Component],
    prepared: &Prepared,
    problem: &Problem,
) -> Result<Vec<Component>> {
    let total = prepared.moments.total_variance();
    let truths = prepared.described(problem, claimed.iter().map(Component::direction).collect());
    for (place, (claim, truth)) in claimed.iter().zip(&truths).enumerate() {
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
    Ok(truths)
}

fn check_projection(claimed: &Pca, prepared: &Prepared, truths: &[Component]) -> Result<()> {
    let total = prepared.moments.total_variance();
    require(is_near(claimed.total_variance, total, total), &format!("the total variance is {total}"))?;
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
        .is_none_or(|claim| prepared.projection(truths).is_some_and(|truth| agree((claim, truth))));
    require(holds, "the projection is not that of the input")
}
