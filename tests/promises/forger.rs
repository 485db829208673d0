//! Alters reports at random, from single fields to sets of claims that agree with each other.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

/// Factors for a number: small changes, which a tight bound cannot bear, and those that overflow or underflow.
const FACTORS: [f64; 12] = [0.0, -1.0, 0.5, 0.9, 0.999, 1.001, 1.1, 2.0, 1e-200, 1e20, 1e130, 1e230];
/// Fields that hold the answer, and so are exchanged together.
const ANSWER: [&str; 6] = ["selected", "uncovered", "picks", "components", "projection", "value"];

pub struct Forger<'a> {
    pub rng: &'a mut ChaCha8Rng,
    /// Honest reports on the same input, with other options.
    pub honest: &'a [Value],
}

impl Forger<'_> {
    /// One of the honest reports with a few changes, and often with claims to match. `value_of` gives the true value
    /// of a report's answer.
    pub fn forge(&mut self, original: &Value, value_of: impl Fn(&Value) -> Option<f64>) -> Value {
        let mut report = original.clone();
        for _ in 0..self.rng.random_range(1..=2) {
            let other = self.honest.choose(self.rng).unwrap();
            match self.rng.random_range(0..11) {
                0 | 1 => self.alter_within(&mut report),
                2..=4 => self.alter_within(&mut report["certificate"]),
                5 => scale(&mut report["certificate"], *FACTORS.choose(self.rng).unwrap()),
                6 => graft(&mut report, other, &["certificate"]),
                7 => graft(&mut report, other, &ANSWER),
                8 => report["certificate"] = self.invented_certificate(),
                _ => {
                    let fields = Vec::from_iter([original, other].into_iter().flat_map(keys));
                    graft(&mut report, other, &[*fields.choose(self.rng).unwrap()]);
                }
            }
        }
        if self.rng.random_bool(0.8) {
            let value = value_of(&report);
            self.restate(&mut report, value);
        }
        report
    }

    /// One of the kinds that the solvers seldom or never give for a tiny input.
    fn invented_certificate(&mut self) -> Value {
        let anchor = Vec::from_iter((0..6).filter(|_| self.rng.random_bool(0.4)));
        let kinds = [
            json!({"kind": "trace"}),
            json!({"kind": "batches", "rows": self.rng.random_range(0..8), "batches": 2}),
            json!({"kind": "marginal-gains", "anchor": anchor}),
            json!({"kind": "tangent", "anchor": anchor}),
        ];
        kinds.choose(self.rng).unwrap().clone()
    }

    /// Changes value, bounds, gap and status together. A far bound shows what `verify` makes of the certificate.
    fn restate(&mut self, report: &mut Value, true_value: Option<f64>) {
        let figure = |name: &str| report[name].as_f64().unwrap_or(0.0);
        let (value, bound) = (true_value.unwrap_or(figure("value")), figure("certified_bound"));
        let far = if report["sense"] == "max" { 1e300 } else { -1e300 };
        let between = value + (bound - value) * self.rng.random::<f64>();
        let choices =
            [(value, far), (value, far), (value, value), (value, between), (between, bound), (bound, bound)];
        let (value, certified) = *choices.choose(self.rng).unwrap();
        let bound = if self.rng.random_bool(0.1) { value } else { certified };
        let gap = if value == bound { 0.0 } else { (value - bound).abs() / value.abs().max(bound.abs()) };
        let (status, stopped) = if gap <= 1e-6 { ("optimal", "proved") } else { ("feasible", "finished") };
        let claims = json!({
            "value": value, "bound": bound, "certified_bound": certified, "gap": gap, "status": status, "stopped": stopped
        });
        graft(report, &claims, &Vec::from_iter(keys(&claims)));
    }

    /// Alters one of the values that `value` holds, at any depth.
    fn alter_within(&mut self, value: &mut Value) {
        let mut children: Vec<&mut Value> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => return,
        };
        children.shuffle(self.rng);
        match children.pop() {
            Some(child) if (child.is_array() || child.is_object()) && self.rng.random_bool(0.75) => {
                self.alter_within(child)
            }
            Some(child) => self.alter(child),
            None => {}
        }
    }

    fn alter(&mut self, value: &mut Value) {
        let (rng, small) = (&mut *self.rng, |rng: &mut ChaCha8Rng| rng.random_range(0..8_u64));
        match value {
            _ if rng.random_bool(0.04) => {
                *value = json!([null, [], {}, "", -1, 0.5, u64::MAX, f64::MAX])[small(rng) as usize].take();
            }
            Value::Null => *value = json!(small(rng)),
            Value::Bool(flag) => *flag ^= true,
            Value::Number(number) if number.is_u64() => *value = json!(small(rng)),
            Value::Number(_) if rng.random_bool(0.2) => *value = json!(rng.random::<f64>()),
            Value::Number(_) => scale(value, *FACTORS.choose(rng).unwrap()),
            Value::String(name) if name.len() == 1 => *name = small(rng).to_string(),
            // In Base64, `AQ==` is a search tree of one step, and the early letters are the other steps.
            Value::String(text) if text.is_empty() || rng.random_bool(0.3) => *text = "AQ==".into(),
            Value::String(text) => {
                let place = rng.random_range(0..text.len());
                text.replace_range(
                    place..=place,
                    ["A", "B", "C", "D", "Q", "g", "w", "/"][small(rng) as usize],
                );
            }
            Value::Array(items) if items.is_empty() => {
                items.push(json!([0, "0", {"share": 0.5, "kept": [0, 1]}])[small(rng) as usize % 3].take())
            }
            Value::Array(items) => match (rng.random_range(0..items.len()), rng.random_range(0..5)) {
                (place, 0) => items.truncate(place),
                (place, 1) => items.insert(place, items[place].clone()),
                (_, 2) => items.shuffle(rng),
                (place, _) => drop(items.remove(place)),
            },
            Value::Object(fields) => fields.retain(|_, _| rng.random_bool(0.7)),
        }
    }
}

fn keys(report: &Value) -> impl Iterator<Item = &str> {
    report.as_object().unwrap().keys().map(String::as_str)
}

/// Gives these fields the values that they have in `other`, or takes them away.
fn graft(report: &mut Value, other: &Value, fields: &[&str]) {
    for &field in fields {
        match other.get(field) {
            Some(value) => report[field] = value.clone(),
            None => drop(report.as_object_mut().unwrap().remove(field)),
        }
    }
}

/// Multiplies every number that is not a count.
fn scale(value: &mut Value, factor: f64) {
    match value {
        Value::Number(number) if number.is_f64() => *value = json!(number.as_f64().unwrap() * factor),
        Value::Array(items) => items.iter_mut().for_each(|item| scale(item, factor)),
        Value::Object(fields) => fields.values_mut().for_each(|field| scale(field, factor)),
        _ => {}
    }
}
