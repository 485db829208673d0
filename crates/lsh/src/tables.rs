//! The classical structure: a table for each band, from keys to items.

use lp_core::simd::set_bits;
use rayon::prelude::*;

use crate::entries::{entry, fill_directory, retained, slot_of};
use crate::store::{self, Builder, Section, Store, ensure};
use crate::{Bands, Family, Goal, Unreachable};

/// Items for each slot of a table's directory. Fewer make the directory larger; more make a search longer.
const ITEMS_PER_SLOT: usize = 8;
/// With more than one collision for so many items, marking the candidates is faster than sorting them.
const ITEMS_PER_SORTED: usize = 256;

/// A table for each band, from keys to items. Items are numbered from 0 in the order of their insertion.
#[derive(Debug)]
pub struct Tables {
    bands: Bands,
    /// For each band, `key << 32 | item` of every item, in increasing order.
    entries: Section<u64>,
    /// For each band, where each equal share of the keys starts among its entries, and the last one ends.
    directory: Section<u32>,
}

impl Tables {
    /// Tables with no items.
    pub fn new(bands: Bands) -> Self {
        Self::from_entries(bands, Vec::new())
    }

    /// The tables that were stored. None is read yet.
    pub fn open(store: &Store) -> store::Result<Self> {
        let bands: Bands = store.record("tables")?;
        ensure(
            bands.bands.checked_mul(bands.rows).is_some_and(|count| (1..=1 << 20).contains(&count)),
            "bands",
        )?;
        let (entries, directory) = (store.section("tables.entries")?, store.section("tables.directory")?);
        let tables = Self { bands, entries, directory };
        let is_whole = tables.entries.len().is_multiple_of(bands.bands);
        ensure(is_whole && tables.directory.len() == bands.bands * (slots(tables.len()) + 1), "tables")?;
        Ok(tables)
    }

    /// Adds the tables to a store.
    pub fn store<'a>(&'a self, builder: &mut Builder<'a>) -> store::Result<()> {
        builder.record("tables", &self.bands);
        builder.section("tables.entries", self.entries.all()?);
        builder.section("tables.directory", self.directory.all()?);
        Ok(())
    }

    /// The shape of the keys.
    pub fn bands(&self) -> Bands {
        self.bands
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len() / self.bands.bands
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Appends items, given the key of each in every band, item after item. Takes time for all the items in
    /// the tables, so insert many at once. There may be at most 2³² − 1 in all.
    pub fn insert(&mut self, keys: &[u32]) -> store::Result<()> {
        let (bands, before, old) = (self.bands.bands, self.len(), self.entries.all()?);
        let after = before + keys.len() / bands;
        assert!(u32::try_from(after).is_ok(), "too many items");
        let mut entries = vec![0; after * bands];
        entries.par_chunks_mut(after.max(1)).enumerate().for_each(|(band, table)| {
            let (kept, added) = table.split_at_mut(before);
            kept.copy_from_slice(&old[band * before..][..before]);
            for ((entry, keys), item) in added.iter_mut().zip(keys.chunks_exact(bands)).zip(before as u64..) {
                *entry = u64::from(keys[band]) << 32 | item;
            }
            added.sort_unstable();
            // The stable sort finds the two sorted runs and merges them.
            table.sort();
        });
        *self = Self::from_entries(self.bands, entries);
        Ok(())
    }

    /// Keeps the items whose entry in `keep` is true, and renumbers them.
    pub fn retain(&mut self, keep: &[bool]) -> store::Result<()> {
        let (entries, kept) = (retained(self.entries.all()?, keep), keep.iter().filter(|&&is_kept| is_kept));
        ensure(entries.len() == kept.count() * self.bands.bands, "tables")?;
        *self = Self::from_entries(self.bands, entries);
        Ok(())
    }

    /// The items with this key in this band, in increasing order.
    #[inline]
    pub fn bucket(&self, band: usize, key: u32) -> store::Result<impl ExactSizeIterator<Item = u32>> {
        let (items, slots) = (self.len(), slots(self.len()));
        let place = band * (slots + 1) + slot_of(entry(key, 0), slots);
        let span = self.directory.get(place..place + 2)?;
        let near = self.entries.get(band * items + span[0] as usize..band * items + span[1] as usize)?;
        let from_key = &near[near.partition_point(|entry| entry >> 32 < key.into())..];
        let bucket = &from_key[..from_key.partition_point(|entry| entry >> 32 == key.into())];
        Ok(bucket.iter().map(|&entry| entry as u32))
    }

    /// The items that share a band with these keys, each once and in increasing order.
    pub fn candidates(&self, keys: &[u32]) -> store::Result<Vec<u32>> {
        let mut items = Vec::new();
        for (band, &key) in keys.iter().enumerate() {
            items.extend(self.bucket(band, key)?);
        }
        ensure(items.iter().all(|&item| (item as usize) < self.len()), "tables")?;
        if items.len() < self.len() / ITEMS_PER_SORTED {
            items.sort_unstable();
            items.dedup();
        } else {
            let mut marks = vec![0_u64; self.len().div_ceil(64)];
            items.drain(..).for_each(|item| marks[item as usize / 64] |= 1 << (item % 64));
            for (word, &marks) in marks.iter().enumerate() {
                items.extend(set_bits(marks).map(|bit| (64 * word + bit) as u32));
            }
        }
        Ok(items)
    }

    /// The pairs of items that share a band, each once, the smaller first, in increasing order.
    pub fn pairs(&self) -> store::Result<Vec<(u32, u32)>> {
        let mut pairs = Vec::new();
        for table in self.entries.all()?.chunks_exact(self.len().max(1)) {
            for bucket in table.chunk_by(|a, b| a >> 32 == b >> 32) {
                for (place, &first) in bucket.iter().enumerate() {
                    pairs.extend(bucket[place + 1..].iter().map(|&second| (first as u32, second as u32)));
                }
            }
            // Near pairs come again in most bands, and must not pile up.
            pairs.par_sort();
            pairs.dedup();
        }
        Ok(pairs)
    }

    fn from_entries(bands: Bands, entries: Vec<u64>) -> Self {
        let items = entries.len() / bands.bands;
        let slots = slots(items);
        let mut directory = vec![0; bands.bands * (slots + 1)];
        let tables = directory.par_chunks_mut(slots + 1).zip(entries.par_chunks(items.max(1)));
        tables.for_each(|(starts, table)| {
            fill_directory(&mut starts[1..], 0, table.iter().map(|&entry| slot_of(entry, slots)).zip(1..));
        });
        Self { bands, entries: entries.into(), directory: directory.into() }
    }
}

#[inline]
fn slots(items: usize) -> usize {
    items / ITEMS_PER_SLOT + 1
}

/// Functions of one family with their tables. A point within the near distance of an item gets it as a
/// candidate, except with the goal's miss probability.
///
/// ```
/// use lsh::{Goal, Hyperplanes, TableIndex, Vector};
///
/// let goal = Goal { near: 1_f64.to_radians(), far: 10_f64.to_radians(), miss: 1e-6, items: 1000 };
/// let mut index = TableIndex::new(&Hyperplanes::Dense(2), &goal, 0)?;
/// index.insert(&[Vector::F32(&[1.0, 0.0]), Vector::F32(&[0.0, 1.0])])?;
/// assert_eq!(index.candidates(&[Vector::F32(&[0.01, 1.0])])?, [[1]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TableIndex<F: Family> {
    functions: F::Functions,
    tables: Tables,
}

impl<F: Family> TableIndex<F> {
    /// An empty index with the bands that suit the goal.
    pub fn new(family: &F, goal: &Goal, seed: u64) -> Result<Self, Unreachable> {
        Ok(Self::with_bands(family, Bands::choose(family, goal)?, seed))
    }

    /// An empty index with these bands.
    pub fn with_bands(family: &F, bands: Bands, seed: u64) -> Self {
        Self { functions: family.draw(bands.functions(), seed), tables: Tables::new(bands) }
    }

    /// An index from tables and the functions that filled them.
    pub fn from_parts(functions: F::Functions, tables: Tables) -> Self {
        Self { functions, tables }
    }

    /// The functions.
    pub fn functions(&self) -> &F::Functions {
        &self.functions
    }

    /// The tables.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The key of each point in every band, point after point.
    pub fn keys(&self, points: &[F::Point<'_>]) -> Vec<u32> {
        self.tables.bands.keys_of::<F>(&self.functions, points)
    }

    /// Appends points, as [`Tables::insert`] does.
    pub fn insert(&mut self, points: &[F::Point<'_>]) -> store::Result<()> {
        self.tables.insert(&self.keys(points))
    }

    /// Drops items, as [`Tables::retain`] does.
    pub fn retain(&mut self, keep: &[bool]) -> store::Result<()> {
        self.tables.retain(keep)
    }

    /// For each point, the items that share a band with it.
    pub fn candidates(&self, points: &[F::Point<'_>]) -> store::Result<Vec<Vec<u32>>> {
        let tables = &self.tables;
        self.keys(points).par_chunks(tables.bands.bands).map(|keys| tables.candidates(keys)).collect()
    }
}

#[cfg(test)]
mod tests {
    use lp_core::random::stream;
    use rand::RngExt;

    use super::*;

    #[test]
    fn candidates_and_pairs_are_those_of_a_plain_comparison_after_changes_and_storing() {
        let mut random = stream(0, "keys", 0);
        let pool: Vec<u32> = (0..60).map(|_| random.random()).chain([0, u32::MAX]).collect();
        let mut keys: Vec<[u32; 3]> =
            (0..300).map(|_| [(); 3].map(|()| pool[random.random_range(0..62)])).collect();
        let mut tables = Tables::new(Bands { bands: 3, rows: 1 });
        assert_eq!(tables.candidates(&keys[0]), Ok(vec![]));
        tables.insert(keys[..100].as_flattened()).unwrap();
        tables.insert(keys[100..].as_flattened()).unwrap();
        let keep: Vec<bool> = (0..300).map(|item| item % 3 != 1).collect();
        tables.retain(&keep).unwrap();
        let mut kept = keep.iter();
        keys.retain(|_| *kept.next().unwrap());

        let (mut builder, mut file) = (Builder::default(), Vec::new());
        tables.store(&mut builder).unwrap();
        builder.write_to(&mut file).unwrap();
        let tables = Tables::open(&Store::open(file).unwrap()).unwrap();

        let collide = |a: u32, b: u32| (0..3).any(|band| keys[a as usize][band] == keys[b as usize][band]);
        let mut pairs = Vec::new();
        for a in 0..200 {
            let expected: Vec<u32> = (0..200).filter(|&b| collide(a, b)).collect();
            assert_eq!(tables.candidates(&keys[a as usize]).unwrap(), expected);
            pairs.extend(expected.into_iter().filter(|&b| b > a).map(|b| (a, b)));
        }
        assert_eq!(tables.pairs().unwrap(), pairs);
    }
}
