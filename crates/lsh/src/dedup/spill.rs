//! Arrays that only grow, and go on in a file once their share of the memory is full.

use std::io::{self, SeekFrom};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use memmap2::MmapMut;

use super::space::{Space, Spill, pages};

/// Memory is taken in segments of these sizes. The largest is two huge pages.
const SEGMENTS: (usize, usize) = (1 << 12, 1 << 22);
/// The bytes that are written at once, and read at once by a reader that moves forward.
const TRANSFER: usize = 1 << 15;

pub struct SpillVec<T> {
    space: Space,
    /// The number of values.
    len: usize,
    segments: Vec<MmapMut>,
    /// The bytes in a segment, a power of two. The fields below count bytes too.
    segment: usize,
    in_memory: usize,
    file: Option<Mutex<Box<dyn Spill>>>,
    in_file: usize,
    unwritten: Vec<u8>,
    values: PhantomData<T>,
}

/// One reader's copy of a part of one [`SpillVec`].
#[derive(Default)]
pub struct Window<T> {
    start: usize,
    values: Vec<T>,
}

impl<T: Pod> SpillVec<T> {
    pub fn new(space: &Space, memory: usize) -> Self {
        let segment = 1 << (memory / 4).clamp(SEGMENTS.0, SEGMENTS.1).ilog2();
        Self {
            space: space.clone(),
            len: 0,
            segments: Vec::new(),
            segment,
            in_memory: memory / segment * segment,
            file: None,
            in_file: 0,
            unwritten: Vec::new(),
            values: PhantomData,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn extend(&mut self, values: &[T]) -> io::Result<()> {
        let (mut bytes, mut at): (&[u8], _) = (cast_slice(values), self.len * size_of::<T>());
        self.len += values.len();
        while !bytes.is_empty() && at < self.in_memory {
            if at == self.segments.len() * self.segment {
                self.segments.push(pages(self.segment)?);
            }
            let room = &mut self.segments[at / self.segment][at % self.segment..];
            let (fitting, rest) = bytes.split_at(bytes.len().min(room.len()));
            room[..fitting.len()].copy_from_slice(fitting);
            (bytes, at) = (rest, at + fitting.len());
        }
        if self.unwritten.len() + bytes.len() <= TRANSFER {
            self.unwritten.extend_from_slice(bytes);
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(Mutex::new(self.space.file()?)),
        };
        let file = file.get_mut().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.in_file as u64))?;
        file.write_all(&self.unwritten)?;
        file.write_all(bytes)?;
        self.in_file += self.unwritten.len() + bytes.len();
        self.unwritten.clear();
        Ok(())
    }

    /// The values in `range`, in place if they lie in one segment, and otherwise through `window`.
    #[inline]
    pub fn get<'a>(&'a self, range: Range<usize>, window: &'a mut Window<T>) -> io::Result<&'a [T]> {
        let (start, size) = (range.start * size_of::<T>(), range.len() * size_of::<T>());
        if let Some(segment) = self.segments.get(start >> self.segment.trailing_zeros())
            && let Some(bytes) = segment[start & (self.segment - 1)..].get(..size)
        {
            return Ok(cast_slice(bytes));
        }
        if range.start < window.start || range.end > window.start + window.values.len() {
            self.move_window(range.clone(), window)?;
        }
        Ok(&window.values[range.start - window.start..range.end - window.start])
    }

    /// Copies the values from `start` on.
    pub fn read(&self, start: usize, values: &mut [T]) -> io::Result<()> {
        let (mut bytes, mut at): (&mut [u8], _) = (cast_slice_mut(values), start * size_of::<T>());
        while !bytes.is_empty() {
            let left = match (at.checked_sub(self.in_memory), &self.file) {
                (None, _) => &self.segments[at / self.segment][at % self.segment..],
                (Some(offset), Some(file)) if offset < self.in_file => {
                    let (part, rest) = bytes.split_at_mut(bytes.len().min(self.in_file - offset));
                    let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                    file.seek(SeekFrom::Start(offset as u64))?;
                    file.read_exact(part)?;
                    (bytes, at) = (rest, at + part.len());
                    continue;
                }
                (Some(offset), _) => &self.unwritten[offset - self.in_file..][..bytes.len()],
            };
            let (part, rest) = bytes.split_at_mut(bytes.len().min(left.len()));
            part.copy_from_slice(&left[..part.len()]);
            (bytes, at) = (rest, at + part.len());
        }
        Ok(())
    }

    fn move_window(&self, range: Range<usize>, window: &mut Window<T>) -> io::Result<()> {
        let ahead = TRANSFER / size_of::<T>();
        let moves_forward =
            (window.start..window.start + window.values.len() + ahead / 4).contains(&range.start);
        let end = if moves_forward { range.end.max(self.len.min(range.start + ahead)) } else { range.end };
        window.start = range.start;
        window.values.resize(end - range.start, T::zeroed());
        self.read(range.start, &mut window.values).inspect_err(|_| window.values.clear())
    }
}

/// Numbered lists of different lengths.
pub struct SpillLists<T> {
    ends: SpillVec<u64>,
    values: SpillVec<T>,
}

/// Lists that one thread has made, to be appended to [`SpillLists`].
#[derive(Clone, Debug, Default)]
pub struct ListBuffer<T> {
    ends: Vec<u64>,
    values: Vec<T>,
}

#[derive(Default)]
pub struct ListWindow<T>(Window<u64>, Window<T>);

impl<T: Pod> ListBuffer<T> {
    pub fn push(&mut self, list: &[T]) {
        // Moving a large buffer halts the other threads, so it is done seldom.
        if self.values.capacity() - self.values.len() < list.len() {
            self.values.reserve((8 * self.values.len()).min(SEGMENTS.1 / size_of::<T>()) + list.len());
        }
        self.values.extend_from_slice(list);
        self.ends.push(self.values.len() as u64);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }
}

impl<T: Pod> SpillLists<T> {
    pub fn new(space: &Space, memory: usize) -> Self {
        Self { ends: SpillVec::new(space, memory / 8), values: SpillVec::new(space, memory / 8 * 7) }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The number of values in all lists.
    pub fn total(&self) -> usize {
        self.values.len()
    }

    /// Takes over the lists of `pending`.
    pub fn append(&mut self, pending: &mut ListBuffer<T>) -> io::Result<()> {
        pending.ends.iter_mut().for_each(|end| *end += self.values.len() as u64);
        self.ends.extend(&pending.ends)?;
        self.values.extend(&pending.values)?;
        pending.ends.clear();
        pending.values.clear();
        Ok(())
    }

    #[inline]
    pub fn span(&self, list: usize, window: &mut ListWindow<T>) -> io::Result<Range<usize>> {
        let ends = self.ends.get(list.saturating_sub(1)..list + 1, &mut window.0)?;
        Ok(if list == 0 { 0..ends[0] as usize } else { ends[0] as usize..ends[1] as usize })
    }

    #[inline]
    pub fn get<'a>(&'a self, list: usize, window: &'a mut ListWindow<T>) -> io::Result<&'a [T]> {
        self.values.get(self.span(list, window)?, &mut window.1)
    }
}

#[test]
fn any_range_comes_back_wherever_it_lies() {
    for memory in [0, 10_000, 100_000, usize::MAX] {
        let (mut array, mut window) = (SpillVec::new(&Space::unlimited(), memory), Window::default());
        let values: Vec<u32> = (0..60_000).collect();
        for piece in values.chunks(9001).flat_map(|piece| [&piece[..7], &piece[7..100], &piece[100..]]) {
            array.extend(piece).unwrap();
            let end = array.len();
            for range in [0..end, end - 5..end, end / 2..end / 2 + 3, end / 3..end, end..end] {
                assert_eq!(array.get(range.clone(), &mut window).unwrap(), &values[range]);
            }
        }
    }
}
