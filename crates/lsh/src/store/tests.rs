use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;

/// Mends the checksums of a file whose body was changed.
fn reseal(file: &mut [u8]) {
    let preamble: Preamble = bytemuck::pod_read_unaligned(&file[..size_of::<Preamble>()]);
    let (body, checksums) = file.split_at_mut(preamble.body_size as usize);
    for (number, (block, place)) in body.chunks(BLOCK).zip(checksums.as_chunks_mut().0).enumerate() {
        *place = checksum(number, block).to_le_bytes();
    }
}

/// Stores in which a few numbers of the header or of one section are changed, and whose checksums are right.
pub fn forgeries(file: &[u8], count: usize) -> impl Iterator<Item = Store> {
    let Preamble { header_size, .. } = bytemuck::pod_read_unaligned(&file[..size_of::<Preamble>()]);
    let header = size_of::<Preamble>()..size_of::<Preamble>() + header_size as usize;
    let Header { records, sections } = decode(&file[header.clone()]).unwrap();
    let first = header.end.next_multiple_of(ALIGNMENT);
    let section = |(start, size): (u64, u64)| first + start as usize..first + (start + size) as usize;
    let record = |(name, value): (String, Vec<u8>)| {
        let entry = encode(&(name, &value));
        let end = file.windows(entry.len()).position(|bytes| bytes == entry).unwrap() + entry.len();
        end - value.len()..end
    };
    let parts = sections.into_values().map(section).chain(records.into_iter().map(record)).chain([header]);
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let mut random = lp_core::random::stream(0, "forgeries", file.len() as u64);
    (0..count).filter_map(move |_| {
        let (mut forged, part) = (file.to_vec(), parts.choose(&mut random).unwrap().clone());
        let size = part.len().min(*[1, 4, 8].choose(&mut random).unwrap());
        let small = random.random_range(..20_u64);
        let power = 1 << random.random_range(..8 * size);
        let values = [0, small, power, power - 1, u64::MAX, u64::MAX >> 1, u64::MAX >> 33, random.random()];
        let value = values.choose(&mut random).unwrap().to_le_bytes();
        let start = part.start + random.random_range(..=part.len() - size) / size.min(4) * size.min(4);
        let repeats = *[1, 1, 3, usize::MAX].choose(&mut random).unwrap();
        for place in forged[start..part.end].chunks_exact_mut(size).take(repeats) {
            place.copy_from_slice(&value[..size]);
        }
        reseal(&mut forged);
        Store::open(forged).ok()
    })
}

fn example(length: u32) -> Vec<u8> {
    let mut lists = Ragged::default();
    [&b"one"[..], b"", b"three"].iter().try_for_each(|list| lists.push(list)).unwrap();
    let mut builder = Builder::default();
    builder.record("name", &(7_u8, "seven"));
    builder.section("numbers", (0..length).collect::<Vec<_>>());
    lists.store(&mut builder, "lists").unwrap();
    let mut file = Vec::new();
    assert_eq!(builder.write_to(&mut file).unwrap(), file.len() as u64);
    file
}

#[test]
fn what_is_written_is_read_back_from_any_address() {
    struct Shifted(Vec<u8>);
    impl AsRef<[u8]> for Shifted {
        fn as_ref(&self) -> &[u8] {
            &self.0[1..]
        }
    }
    let store = Store::open(Shifted([vec![0], example(1_200_000)].concat())).unwrap();
    assert_eq!(store.record::<(u8, String)>("name").unwrap(), (7, "seven".into()));
    assert!(store.section::<u32>("numbers").unwrap().all().unwrap().iter().copied().eq(0..1_200_000));
    let mut lists = Ragged::<u8>::open(&store, "lists").unwrap();
    lists.retain(&[false, true, true]).unwrap();
    assert_eq!([lists.get(0).unwrap(), lists.get(1).unwrap()], [&b""[..], b"three"]);
    assert!(lists.get(2).is_err() && store.section::<u8>("absent").is_err());
}

#[test]
fn every_changed_byte_and_every_cut_is_refused() {
    let file = example(1200);
    for place in 0..file.len() {
        let mut changed = file.clone();
        changed[place] ^= 0x10;
        assert!(Store::open(changed).and_then(|store| store.check_all()).is_err(), "byte {place}");
        let cut = Store::open(file[..place].to_vec()).err();
        assert!(place == 0 || matches!(cut, Some(Error::Truncated { .. })), "{place} bytes: {cut:?}");
    }
}

#[test]
fn only_the_blocks_that_are_read_are_checked() {
    let mut file = example(10_000);
    file[5 * BLOCK] ^= 1;
    let numbers = Store::open(file).unwrap().section::<u32>("numbers").unwrap();
    assert_eq!(numbers.at(9000), Ok(9000));
    assert!(numbers.all().unwrap_err().to_string().contains("byte 20480 fails its checksum"));
    assert!(numbers.get(4000..6000).is_err());
}

#[test]
fn foreign_and_newer_files_are_named() {
    assert_eq!(Store::open(b"id,x\n1,2\n").err(), Some(Error::NotAnIndex));
    let mut file = example(1);
    file[MAGIC.len()] = 3;
    assert_eq!(Store::open(file).err(), Some(Error::Newer(3)));
}

#[test]
fn an_entry_counts_only_once_it_is_whole_and_is_then_guarded() {
    use std::io::{Read, Seek, Write};
    let appended = |old: &[u8], entry: &[u8]| {
        let (mut file, mut new) = (tempfile::tempfile().unwrap(), Vec::new());
        file.write_all(old).unwrap();
        let size = Store::open(old.to_vec()).unwrap().append_to(&file, entry).unwrap();
        file.rewind().and_then(|()| file.read_to_end(&mut new)).unwrap();
        assert_eq!(size, new.len() as u64);
        new
    };
    let lengths = |file: &[u8]| -> Result<Vec<usize>> {
        let entries = Store::open(file.to_vec())?.journal()?;
        entries.iter().map(|entry| Ok(entry.section::<u32>("numbers")?.len())).collect()
    };
    let (old, entry) = (appended(&example(100), &example(1)), example(2));
    let new = appended(&old, &entry);
    assert_eq!(lengths(&new), Ok(vec![1, 2]));
    for written in 0..=entry.len() {
        assert_eq!(lengths(&[&old, &entry[..written]].concat()), Ok(vec![1]));
    }
    assert_eq!(appended(&[&old[..], &example(500)].concat(), &entry), new);
    for place in example(100).len() - 8..new.len() {
        assert!(matches!(lengths(&new[..place]), Err(Error::Truncated { .. })), "{place} bytes");
        let mut changed = new.clone();
        changed[place] ^= 0x10;
        assert!(lengths(&changed).is_err(), "byte {place}");
    }
}
