//! Branch and bound over the sets between a lower and an upper one, with the preservation rules of Goldengorin,
//! Sierksma, Tijssen and Tso (1999).

use std::fmt::Write;

use lp_core::Control;

use crate::function::verify::{Ball, Sizes, Turn, Values, flags, members};
use crate::maximize::verify::tree::{MAX_ITEMS, node_bound};

/// The longest proof that is written down, in bytes: about a million nodes.
const MAX_PROOF: usize = 1 << 24;

pub(super) enum End {
    /// No set is better, by these steps.
    Written(String),
    /// No set is better, by more steps than are kept.
    TooLong,
    Unfinished,
}

pub(super) struct Search<'a> {
    /// One for the lower set and one for the upper, so that an oracle moves little between calls.
    values: [Box<dyn Values + 'a>; 2],
    sizes: Sizes,
    best: (Ball, Vec<usize>),
    steps: String,
    calls: usize,
    control: &'a Control,
}

impl<'a> Search<'a> {
    /// The best set of at most `room` items that it finds, which is `start` unless another is better.
    pub fn run(
        mut values: [Box<dyn Values + 'a>; 2],
        sizes: Sizes,
        room: usize,
        start: &[usize],
        calls: usize,
        control: &'a Control,
    ) -> (Vec<usize>, End) {
        let items = values[0].items();
        if items > MAX_ITEMS {
            return (start.to_vec(), End::Unfinished);
        }
        let best = (values[0].value(&flags(items, start)), start.to_vec());
        let mut search = Self { values, sizes, best, steps: String::new(), calls, control };
        let end = match search.explore(&mut vec![false; items], (0..items).collect(), room) {
            None => End::Unfinished,
            Some(()) if search.steps.len() > MAX_PROOF => End::TooLong,
            Some(()) => End::Written(search.steps.trim_end().into()),
        };
        (search.best.1, end)
    }

    fn write(&mut self, step: std::fmt::Arguments<'_>) {
        if self.steps.len() <= MAX_PROOF {
            write!(self.steps, "{step} ").expect("a string takes any text");
        }
    }

    /// Tries the sets that add at most `room` of `free` to `lower`. `None` if work or time runs out.
    fn explore(&mut self, lower: &mut [bool], free: Vec<usize>, room: usize) -> Option<()> {
        let value = self.values[0].value(lower);
        if value.compare_centres(&self.best.0).is_gt() {
            self.best = (value, members(lower));
        }
        let candidates = if room == 0 { Vec::new() } else { Turn::all(&free, false) };
        let (mut free, mut gains, mut upper) = (Vec::new(), Vec::new(), lower.to_vec());
        for (&Turn { item, .. }, gain) in candidates.iter().zip(self.values[0].gains(lower, &candidates)) {
            // An item that gains nothing now never will.
            if gain.high <= 0.0 {
                self.write(format_args!("-{item}"));
            } else {
                free.push(item);
                gains.push(gain);
                upper[item] = true;
            }
        }
        while !free.is_empty() {
            self.calls =
                self.calls.checked_sub(2 * free.len() + 4).filter(|_| !self.control.should_stop())?;
            let (top, losses) =
                (self.values[1].value(&upper), self.values[1].gains(&upper, &Turn::all(&free, false)));
            let bound = node_bound((value, &gains), (top, &losses), room);
            if self.sizes.is_closed(self.best.0, bound - self.best.0) {
                break;
            }
            // An item that gains even beside all the others belongs in the set, if there is room for them all.
            let forced = losses.iter().position(|loss| loss.high >= 0.0).filter(|_| room >= free.len());
            let place = forced.or((0..free.len()).max_by(|&a, &b| gains[a].compare_centres(&gains[b])))?;
            gains.swap_remove(place);
            let item = free.swap_remove(place);
            self.write(format_args!("{}{item}", if forced.is_some() { '+' } else { '?' }));
            lower[item] = true;
            self.explore(lower, free.clone(), room - 1)?;
            (lower[item], upper[item]) = (false, false);
            if forced.is_some() {
                return Some(());
            }
        }
        self.write(format_args!("."));
        Some(())
    }
}
