//! What went: the largest groups, the spread of the similarities and a few samples, in memory that does not grow.

use foldhash::HashMap;
use render::duplicates::{Band, Page, Sample};

use super::report::Group;
use super::{Metric, Options, Pair, Summary};

/// Past this many groups, the smaller half is forgotten.
const MAX_GROUPS: usize = 1 << 14;
const GROUPS_NAMED: usize = 10;
const SAMPLES_PER_BAND: usize = 4;

pub(super) struct Overview {
    groups: HashMap<u32, Group>,
    has_forgotten: bool,
    threshold: f64,
    /// The bands in a similarity of 1.
    steps: f64,
    bands: Vec<(usize, Vec<Drawn>)>,
}

struct Drawn {
    /// The least of these are the sample.
    lot: u64,
    places: [u32; 2],
    ids: [String; 2],
    similarity: f64,
}

impl Overview {
    pub fn new(options: &Options) -> Self {
        let steps = if options.metric == Metric::Cosine && options.threshold() >= 0.8 { 100.0 } else { 20.0 };
        let bands = (0..=steps as usize).map(|_| Default::default()).collect();
        Self {
            groups: HashMap::default(),
            has_forgotten: false,
            threshold: options.threshold(),
            steps,
            bands,
        }
    }

    fn band(&self, similarity: f64) -> usize {
        // So that 0.95 is not taken for 0.9499….
        (similarity * self.steps + 1e-9) as usize
    }

    pub fn add(&mut self, pair: Pair<'_>) {
        if !pair.removes {
            return;
        }
        self.groups
            .entry(pair.places[0])
            .or_insert_with(|| Group { kept: pair.first.into(), removed: 0 })
            .removed += 1;
        if self.groups.len() > MAX_GROUPS {
            self.groups = self.largest().into_iter().take(MAX_GROUPS / 2).collect();
            self.has_forgotten = true;
        }
        let (band, lot) =
            (self.band(pair.similarity), twox_hash::XxHash3_64::oneshot(&pair.places[1].to_le_bytes()));
        let (count, drawn) = &mut self.bands[band];
        *count += 1;
        let place = drawn.partition_point(|drawn| drawn.lot < lot);
        if place < SAMPLES_PER_BAND {
            let ids = [pair.first, pair.second].map(String::from);
            drawn.insert(place, Drawn { lot, places: pair.places, ids, similarity: pair.similarity });
            drawn.truncate(SAMPLES_PER_BAND);
        }
    }

    fn largest(&mut self) -> Vec<(u32, Group)> {
        let mut groups: Vec<_> = self.groups.drain().collect();
        groups.sort_unstable_by_key(|(place, group)| (std::cmp::Reverse(group.removed), *place));
        groups
    }

    /// Puts the largest groups into the report.
    pub fn finish(&mut self, summary: &mut Summary) {
        summary.largest_groups =
            self.largest().into_iter().take(GROUPS_NAMED).map(|(_, group)| group).collect();
        summary.groups_are_least = self.has_forgotten;
    }

    /// The places of the documents whose texts the page shows.
    pub fn sampled(&self) -> impl Iterator<Item = u32> {
        self.bands.iter().flat_map(|(_, drawn)| drawn).flat_map(|drawn| drawn.places)
    }

    pub fn page<'a>(&self, summary: &Summary, text: impl Fn(u32) -> Option<&'a str>) -> String {
        let band = |(place, (count, drawn)): (usize, &(usize, Vec<Drawn>))| {
            let (from, to) =
                ((place as f64 / self.steps).max(self.threshold), (place + 1) as f64 / self.steps);
            let sample = |Drawn { places, ids, similarity, .. }: &Drawn| {
                let texts =
                    text(places[0]).zip(text(places[1])).map(|(kept, removed)| [kept.into(), removed.into()]);
                Sample { ids: ids.clone(), similarity: *similarity, texts }
            };
            let mut samples: Vec<_> = drawn.iter().map(sample).collect();
            samples.sort_by(|a, b| a.similarity.total_cmp(&b.similarity));
            Band {
                range: if from < 1.0 { format!("{from} to {to}") } else { "1".into() },
                count: *count,
                samples,
            }
        };
        let bands = self.bands.iter().enumerate().skip(self.band(self.threshold)).map(band).collect();
        Page { scope: summary.to_string().lines().map(String::from).collect(), bands }.html()
    }
}
