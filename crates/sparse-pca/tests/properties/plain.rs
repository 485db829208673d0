//! Plain components and scores against the full decomposition of the covariance.

use approx::assert_relative_eq;
use lp_core::linalg::symmetric_eigen;
use lp_core::random::stream;
use lp_core::{Control, Dense, Matrix, Sparse};
use sparse_pca::{
    Error, Preprocessing, Problem, principal_components, principal_components_of, rough_components, scores,
};

use crate::instances::{covariance, factored, thinned};

#[test]
fn tall_and_wide_records_give_the_eigenpairs_of_their_covariance() {
    for (rows, columns, scale) in [(400, 130, false), (130, 250, true), (150, 210, false), (5, 9, false)] {
        let mut table = factored(&mut stream(0, "plain", 0), rows, columns, 7);
        // One column is full, and so is centred in advance even in sparse records.
        (0..rows).for_each(|row| table.row_mut(row)[2] += 100.0);
        let sparse = thinned(&table, 0.3);
        let mut matrix = covariance(&sparse.to_dense());
        if scale {
            matrix = Dense::from_fn(columns, columns, |i, j| {
                matrix.row(i)[j] / (matrix.row(i)[i] * matrix.row(j)[j]).sqrt()
            });
        }
        let expected = symmetric_eigen(&matrix).unwrap();
        for records in [Matrix::from(sparse.to_dense()), sparse.into()] {
            let problem = Problem::from_records(&records, Preprocessing { center: true, scale }).unwrap();
            let found = principal_components(&problem, 6, 0, &Control::new()).unwrap();
            assert_eq!(found.len(), 6.min(rows - 1));
            let components = Vec::from_iter(found.iter().map(|found| found.component.clone()));
            let scores = scores(&records, problem.standardisation(), &components).unwrap();
            for (rank, found) in found.iter().enumerate() {
                assert_relative_eq!(found.variance, expected.values[rank], max_relative = 1e-7);
                let cosine: f64 =
                    found.component.entries().map(|(index, v)| v * expected.vectors.row(rank)[index]).sum();
                assert_relative_eq!(cosine.abs(), 1.0, max_relative = 1e-7);
                let squares: f64 = scores.iter_rows().map(|row| row[rank] * row[rank]).sum();
                assert_relative_eq!(squares / (rows - 1) as f64, found.variance, max_relative = 1e-7);
            }
        }
    }
}

/// In the second case two large columns, nearly copies, leave a difference that single precision would lose.
#[test]
fn single_precision_records_give_accurate_variances_at_any_scale() {
    for (scale, shared) in [(1e25, 0.0), (1.0, 1e4)] {
        let table = factored(&mut stream(0, "single", 0), 700, 40, 7);
        let entry =
            |i: usize, j: usize| scale * (table.row(i)[j] + shared * f64::from(j < 2) * table.row(i)[39]);
        let records = Dense::from_fn(700, 40, |i, j| entry(i, j) as f32);
        let expected = symmetric_eigen(&covariance(&records.map(f64::from))).unwrap();
        let (_, found) =
            principal_components_of(&records.into(), Preprocessing::default(), 5, 0, &Control::new())
                .unwrap();
        let variances = Vec::from_iter(found.iter().map(|found| found.variance));
        assert_relative_eq!(variances[..], expected.values[..5], max_relative = 1e-5);
    }
}

/// The sizes leave a last band and a last line that are not full. Beside the offset, the means do not fit an `f32`.
#[test]
fn wide_records_of_bytes_or_single_precision_give_the_eigenpairs_of_their_covariance() {
    let bytes =
        factored(&mut stream(0, "streamed", 0), 389, 403, 7).map(|entry| (128.0 + 20.0 * entry) as u8);
    let matrix = covariance(&bytes.map(f64::from));
    let deviation = |i: usize| matrix.row(i)[i].sqrt();
    let correlation = Dense::from_fn(403, 403, |i, j| matrix.row(i)[j] / (deviation(i) * deviation(j)));
    let floats = |unit: f32, offset: f32| Matrix::from(bytes.map(|byte| f32::from(byte) * unit + offset));
    let forms = [bytes.view().into(), floats(1.0, 1.6e7), floats(2_f32.powi(80), 0.0)];
    for (scale, expected, forms) in [(false, &matrix, &forms[..2]), (true, &correlation, &forms[..])] {
        let expected = symmetric_eigen(expected).unwrap();
        for records in forms {
            let how = Preprocessing { center: true, scale };
            let (_, found) = principal_components_of(records, how, 9, 0, &Control::new()).unwrap();
            assert_eq!(found.len(), 9);
            for (rank, found) in found.iter().enumerate() {
                assert_relative_eq!(found.variance, expected.values[rank], max_relative = 1e-5);
                let cosine = lp_core::distance::dot(&found.component.loadings, expected.vectors.row(rank));
                assert_relative_eq!(cosine.abs(), 1.0, max_relative = 1e-5);
            }
        }
    }
}

#[test]
fn records_without_a_covariance_are_refused() {
    let refusal = |rows: usize, values: &[f64]| {
        let records = Dense::new(rows, values.len() / rows, values).unwrap().into();
        Problem::from_records(&records, Preprocessing::default()).unwrap_err()
    };
    assert_eq!(refusal(1, &[1.0, 2.0]), Error::TooFewRecords(1));
    assert_eq!(refusal(3, &[0.1, 0.1, 0.1]), Error::NoVariance);
    assert_eq!(refusal(2, &[1.0, 2.0, f64::NAN, 4.0]), Error::NotFinite { row: 1, column: 0 });
    assert_eq!(refusal(2, &[1e-200, 3e-200]), Error::OutOfRange(0));
    assert_eq!(refusal(2, &[1.0, 1e308, 2.0, -1e308]), Error::OutOfRange(1));
}

/// The last two cases have no more records, or variables, than a Krylov space would need.
#[test]
fn rough_components_match_the_eigenpairs_that_stand_out_and_give_their_own_scores() {
    for (rows, columns, count) in [(700, 90, 5), (150, 600, 40), (33, 200, 30), (60, 6, 9)] {
        let records = thinned(&factored(&mut stream(0, "rough", 0), rows, columns, 3), 0.8);
        let (table, control) = (records.to_dense(), Control::new());
        let expected = symmetric_eigen(&covariance(&table)).unwrap();
        let (components, found) = rough_components(&records, count, 0, &control).unwrap();
        assert_eq!(components.len(), count.min(columns));
        for (rank, component) in components.iter().enumerate() {
            let along = |row: &[f64]| component.entries().map(|(index, v)| v * row[index]).sum::<f64>();
            let mean = table.iter_rows().map(along).sum::<f64>() / rows as f64;
            for (record, scores) in table.iter_rows().zip(found.iter_rows()) {
                assert_relative_eq!(scores[rank], along(record) - mean, epsilon = 1e-3);
            }
            let variance = found.iter_rows().map(|row| row[rank].powi(2)).sum::<f64>() / (rows - 1) as f64;
            let tolerance = if rank < 3 { 1e-3 } else { 0.1 };
            assert_relative_eq!(variance, expected.values[rank], max_relative = tolerance);
        }
    }
}

#[test]
fn rough_components_stop_where_the_variance_does() {
    let kinds_of_record = |kinds: u32| {
        let entries = Vec::from_iter((0..90).flat_map(|row| [(row, row % kinds, 0.6), (row, 49, 0.8)]));
        rough_components(&Sparse::from_entries(90, 50, &entries).unwrap(), 10, 0, &Control::new())
    };
    assert_eq!(kinds_of_record(4).unwrap().0.len(), 3);
    assert_eq!(kinds_of_record(1).unwrap_err(), Error::NoVariance);
}
