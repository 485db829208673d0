//! Measured collision rates against each family's stated probability.

use approx::assert_relative_eq;

use super::*;

const DRAWS: usize = 40_000;

fn measured_rate<'a, F: Family>(family: &F, a: F::Point<'a>, b: F::Point<'a>) -> f64 {
    // Many small draws, as an index makes them.
    const COUNT: usize = 1000;
    let (points, mut hashes) = ([a, b], [0; 2 * COUNT]);
    let collisions = (0..DRAWS / COUNT).map(|seed| {
        F::hash(&family.draw(COUNT, seed as u64), &points, &mut hashes);
        (0..COUNT).filter(|&function| hashes[function] == hashes[COUNT + function]).count()
    });
    collisions.sum::<usize>() as f64 / DRAWS as f64
}

/// Five standard deviations: a correct family fails one comparison in about a million seeds.
#[track_caller]
fn assert_rate(measured: f64, stated: f64) {
    let deviation = (stated * (1.0 - stated) / DRAWS as f64).sqrt();
    assert!((measured - stated).abs() <= 5.0 * deviation, "measured {measured}, stated {stated}");
}

#[test]
fn hyperplanes_collide_as_the_angle_says() {
    for degrees in [0.0, 1.0, 10.0, 60.0, 90.0, 150.0_f64] {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let (a, b) = ([1e60, 0.0], [cosine, sine]);
        let stated = 1.0 - degrees / 180.0;
        assert_relative_eq!(Hyperplanes::Sparse.collision_probability(degrees.to_radians()), stated);
        assert_rate(measured_rate(&Hyperplanes::Dense(2), Vector::F64(&a), Vector::F64(&b)), stated);
        let columns = [5, u32::MAX];
        let (a, b) = (Vector::Sparse(&columns, &a), Vector::Sparse(&columns, &b));
        assert_rate(measured_rate(&Hyperplanes::Sparse, a, b), stated);
    }
}

#[test]
fn grids_collide_as_the_product_says_on_both_sides_of_zero() {
    let grid = ShiftedGrid { width: 4.0, ranges: vec![(-1.0, 1.0), (-9.0, 9.0), (0.0, 2.0)] };
    let p = [-0.5, -7.0, 0.0];
    for (q, stated) in
        [(p, 1.0), ([0.5, -7.0, 0.0], 0.75), ([0.5, -6.0, 2.0], 0.28125), ([0.0, 7.0, 0.0], 0.0)]
    {
        assert_rate(measured_rate(&grid, Vector::F64(&p), Vector::F64(&q)), stated);
        let distance = lp_core::distance::l1(&p, &q);
        assert!(
            (grid.collision_probability(distance)..=grid.collision_probability_at_most(distance))
                .contains(&stated)
        );
    }
}

#[test]
fn projections_collide_as_the_integral_says() {
    let family = Projections { width: 4.0, origin: vec![1e9, 0.0] };
    // At d = width the closed form is erf(1/√2) − 2(1 − e^(−1/2))/√(2π).
    assert_relative_eq!(family.collision_probability(4.0), 0.368_746_380_4, epsilon = 1e-9);
    for distance in [0.5, 4.0, 20.0] {
        let (p, q) = ([1e9, -1.0], [1e9 + 0.6 * distance, -1.0 + 0.8 * distance]);
        assert_rate(
            measured_rate(&family, Vector::F64(&p), Vector::F64(&q)),
            family.collision_probability(distance),
        );
    }
}
