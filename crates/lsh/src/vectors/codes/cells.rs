//! The centres of the cells, and which cells a query visits.
//!
//! A cell's key is its squared distance from the query plus half its squared radius. Its excess is the share by
//! which that exceeds the least key, and its remoteness is its excess times the eighth root of its rank. A query
//! visits the cells within a reach. One that is far from all items finds many cells about equally near, and visits
//! more of them. With a square root it would visit too few: questions then miss a fifth of their nearest passages.

use lp_core::Dense;
use lp_core::distance::{dot, squared_euclidean};
use lp_core::simd::{Instructions, Kernel, LANES, lesser, vectorised};

use super::embedding::Query;
use super::product::{Factor, Precision};
use crate::store::{self, Builder, Store, ensure};
use crate::vectors::sample::quantile;

/// The rank's root in the remoteness.
pub const ROOT: i32 = 8;
/// Halvings of the interval in which the farthest visited cell lies. Each leaves fewer needless visits.
const HALVINGS: usize = 5;
/// A cell is tight if its centre is more radii than this from the origin. Rounding a query would blur it.
const TIGHT: f32 = 4.0;
/// With fewer tight cells than one in so many, keys come from bytes.
const CELLS_PER_TIGHT: usize = 5;
/// The share of a tight cell's squared length that is then added to its key, so that the rounding is within reach.
const BLUR: f32 = 0.04;
/// A query is far if its least key is so many times the squared radius of a large cell.
const FAR: f32 = 3.0;
/// For inner products, it is far if its greatest product with a centre is under this share of a usual radius.
const FLAT: f32 = 0.25;
/// For inner products, how far along a query the best item of a cell is expected, in radii.
const BEST_OFFSET: f32 = 0.35;
/// An added item stretches its cell by as much as it lies beyond so many radii.
const USUAL_RADII: f32 = 1.2;
/// For distances, the share of the excess in its squared offset that is taken off the key.
const STRETCH: f32 = 0.3;

pub struct Cells {
    centres: Dense<'static, f32>,
    /// The median squared distance of each cell's items from its centre.
    squared_radii: Vec<f32>,
    is_dot: bool,
    columns: Factor,
    squares: Vec<f32>,
    /// The part of each key that does not depend on the query.
    terms: Vec<f32>,
    /// What is taken off each key, unless nothing was added. Items of a new topic lie far outside their cells, whose
    /// centres say little about them.
    stretches: Vec<f32>,
    /// Few queries that are like the items have a greater least key, or for inner products a lesser greatest product.
    far: f32,
}

/// The keys of all cells for one query.
pub struct Keys<'a> {
    values: &'a [f32],
    least: f32,
    /// The difference in keys that is an excess of 1.
    unit: f32,
    /// Above 1 for a query that is far from all the items.
    pub farness: f32,
}

impl Cells {
    /// The centres come in sixteens.
    pub fn new(centres: Dense<'static, f32>, squared_radii: Vec<f32>, is_dot: bool) -> Self {
        let squares: Vec<f32> = centres.iter_rows().map(|centre| dot(centre, centre) as f32).collect();
        let sizes = || squares.iter().copied().zip(squared_radii.iter().copied());
        let is_rounded = CELLS_PER_TIGHT * sizes().filter(|&size| is_tight(size)).count() < squares.len();
        let term = |(square, squared_radius): (f32, f32)| match is_dot {
            true => -2.0 * BEST_OFFSET * squared_radius.sqrt(),
            false if is_rounded && is_tight((square, squared_radius)) => (1.0 + BLUR) * square,
            false => square + 0.5 * squared_radius,
        };
        let terms = sizes().map(term).collect();
        let columns = Factor::new(&centres, if is_rounded { Precision::Bytes } else { Precision::Singles });
        let typical = |share| quantile(&mut squared_radii.clone(), share).unwrap_or(0.0);
        let far = if is_dot { FLAT * typical(0.5).sqrt() } else { FAR * typical(0.9) };
        let (stretches, far) = (Vec::new(), far.max(f32::MIN_POSITIVE));
        Self { centres, squared_radii, is_dot, columns, squares, terms, stretches, far }
    }

    /// So many of the cells, which are in random order.
    pub fn first(&self, count: usize) -> Self {
        let centres = self.centres.select_rows(&Vec::from_iter(0..count));
        Self::new(centres, self.squared_radii[..count].to_vec(), self.is_dot)
    }

    /// The stored centres.
    pub fn open_centres(store: &Store, width: usize) -> store::Result<Dense<'static, f32>> {
        let values = store.section("codes.cells")?.all()?.to_vec();
        ensure(!values.is_empty() && values.len().is_multiple_of(LANES * width), "cells")?;
        Dense::new(values.len() / width, width, values).map_err(store::Error::damaged)
    }

    pub fn open(store: &Store, width: usize, is_dot: bool) -> store::Result<Self> {
        let (centres, radii) =
            (Self::open_centres(store, width)?, store.section("codes.radii")?.all()?.to_vec());
        ensure(radii.len() == centres.rows(), "cells")?;
        let mut cells = Self::new(centres, radii, is_dot);
        if store.has("codes.stretches") {
            cells.stretches = store.section::<f32>("codes.stretches")?.all()?.to_vec();
            ensure(cells.stretches.len() == cells.count(), "cells")?;
        }
        Ok(cells)
    }

    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) {
        builder.section("codes.cells", self.centres.values());
        builder.section("codes.radii", &self.squared_radii);
        if !self.stretches.is_empty() {
            builder.section("codes.stretches", &self.stretches);
        }
    }

    /// Brings the cells of added items, which have these coordinates, within reach of the queries that they answer.
    pub fn stretch(&mut self, added: &Dense<'_, f32>) {
        let nearest = self.nearest(added.values());
        self.stretches.resize(self.centres.rows(), 0.0);
        for (row, cell) in nearest.into_iter().map(|cell| cell as usize).enumerate() {
            let offset = squared_euclidean(added.row(row), self.centres.row(cell)).sqrt() as f32;
            let usual = USUAL_RADII * self.squared_radii[cell].sqrt();
            let stretch = if self.is_dot {
                2.0 * (offset - usual)
            } else {
                STRETCH * (offset * offset - usual * usual)
            };
            self.stretches[cell] = self.stretches[cell].max(stretch);
        }
    }

    pub fn count(&self) -> usize {
        self.centres.rows()
    }

    #[inline]
    pub fn centres(&self) -> &Dense<'static, f32> {
        &self.centres
    }

    #[inline]
    pub fn is_dot(&self) -> bool {
        self.is_dot
    }

    /// The precision that the coordinates of items and queries need.
    pub fn precision(&self) -> Precision {
        if self.columns.precision() == Precision::Bytes { Precision::Shorts } else { Precision::Singles }
    }

    /// Whether a query is rounded as an offset from this cell's centre. For the others it is rounded once, as it is.
    #[inline]
    pub fn is_anchor(&self, cell: u32) -> bool {
        !self.is_dot && is_tight((self.squares[cell as usize], self.squared_radii[cell as usize]))
    }

    /// From a cell's key: the squared length of its centre, and its product with the query.
    #[inline]
    pub fn square_and_product(&self, cell: u32, key: f32) -> (f32, f32) {
        let stretch = self.stretches.get(cell as usize).copied().unwrap_or(0.0);
        (self.squares[cell as usize], 0.5 * (self.terms[cell as usize] - stretch - key))
    }

    /// The standard error of that product, for a query and a centre of unit length.
    pub fn product_error(&self) -> f32 {
        if self.columns.precision() == Precision::Bytes { 0.0024 } else { 0.0 }
    }

    /// The product of each row with every centre.
    pub fn products(&self, rows: &[f32]) -> Vec<f32> {
        let mut products = vec![0.0; rows.len() / self.centres.columns() * self.count()];
        self.columns.multiply(&mut products, rows);
        products
    }

    /// The nearest centre to each row.
    pub fn nearest(&self, rows: &[f32]) -> Vec<u32> {
        const TOGETHER: usize = 32;
        let mut nearest = Vec::new();
        for rows in rows.chunks(TOGETHER * self.centres.columns()) {
            let mut products = self.products(rows);
            nearest.extend(
                products.chunks_exact_mut(self.count()).map(|row| to_keys(row, &self.squares).0 as u32),
            );
        }
        nearest
    }

    /// Turns a query's [`products`](Self::products) into its keys.
    pub fn keys<'a>(&self, query: Query<'_>, products: &'a mut [f32]) -> Keys<'a> {
        let (nearest, least) = to_keys(products, &self.terms);
        let (unit, farness) = if self.is_dot {
            let (square, product) = (self.squares[nearest], 0.5 * (self.terms[nearest] - least));
            let length = (square + self.squared_radii[nearest]).sqrt();
            let doubled = products.iter().zip(&self.terms).map(|(key, term)| (term - key).to_bits() as i32);
            let greatest = 0.5 * f32::from_bits(doubled.fold(1, i32::max) as u32);
            // The squared distance, had the query the length of that cell's items.
            ((2.0 * (length - product)).max(0.1 * length), self.far / greatest)
        } else {
            // Rounding can leave a distance at or under zero.
            let own = dot(query.coordinates, query.coordinates) as f32 + query.residual;
            let unit = (own + least).max(8.0 * f32::EPSILON * own);
            (unit, unit / self.far)
        };
        // The least key stays as it was, so that no other cell falls out of reach.
        products.iter_mut().zip(&self.stretches).for_each(|(key, stretch)| *key -= *stretch);
        Keys { values: products, least, unit: unit.max(f32::MIN_POSITIVE), farness }
    }
}

#[inline]
fn is_tight((square, squared_radius): (f32, f32)) -> bool {
    square > TIGHT * TIGHT * squared_radius
}

/// Replaces each product by its term less twice itself. Returns the place and value of the least.
fn to_keys(products: &mut [f32], terms: &[f32]) -> (usize, f32) {
    vectorised!({
        let mut lanes = [f32::MAX; LANES];
        for (products, terms) in
            products.as_chunks_mut::<LANES>().0.iter_mut().zip(terms.as_chunks::<LANES>().0)
        {
            let mut keys = *products;
            for lane in 0..LANES {
                keys[lane] = terms[lane] - 2.0 * keys[lane];
                lanes[lane] = lesser(keys[lane], lanes[lane]);
            }
            *products = keys;
        }
        let least = lanes.into_iter().fold(f32::MAX, |least, key| lesser(key, least));
        let lane = lanes.iter().position(|&key| key == least).unwrap_or(0);
        let line = products[lane..].iter().step_by(LANES).position(|&key| key == least).unwrap_or(0);
        (line * LANES + lane, least)
    })
}

impl Keys<'_> {
    #[inline]
    pub fn values(&self) -> &[f32] {
        self.values
    }

    #[inline]
    pub fn least(&self) -> f32 {
        self.least
    }

    /// The least reach that takes in this cell.
    pub fn remoteness(&self, cell: u32) -> f32 {
        let key = self.values[cell as usize];
        let remoteness =
            (key - self.least) / self.unit * (self.count_at_most(key) as f32).powf(1.0 / ROOT as f32);
        remoteness.min(f32::MAX)
    }

    /// The greatest key within a reach, or a little more.
    pub fn limit(&self, reach: f32) -> f32 {
        // The shares of the reach, for a rank of up to 2¹⁶.
        let (mut inside, mut outside) = (0.25_f32, 1.0_f32);
        for _ in 0..HALVINGS {
            let share = (inside * outside).sqrt();
            let rank = self.count_at_most(self.least + share * reach * self.unit);
            (inside, outside) =
                if share.powi(ROOT) * rank as f32 <= 1.0 { (share, outside) } else { (inside, share) };
        }
        (self.least + outside * reach * self.unit).min(f32::MAX)
    }

    /// A greater limit that takes in at least one more cell, if one is left.
    pub fn wider(&self, limit: f32) -> Option<f32> {
        let next = self.values.iter().copied().filter(|&key| key > limit).min_by(f32::total_cmp)?;
        Some(next.max(limit + 0.125 * (limit - self.least)))
    }

    fn count_at_most(&self, limit: f32) -> u32 {
        CountAtMost(self.values, limit).dispatch()
    }
}

/// As a plain loop, this is compiled to gathers for AVX-512, and takes a fifth of a query's time.
struct CountAtMost<'a>(&'a [f32], f32);

impl Kernel for CountAtMost<'_> {
    type Output = u32;

    #[inline(always)]
    fn run<S: Instructions>(self, simd: S) -> u32 {
        let mut count = 0_u32;
        for keys in self.0.as_chunks::<LANES>().0 {
            count = count.wrapping_add(simd.at_most(keys, self.1).count_ones());
        }
        count
    }
}
