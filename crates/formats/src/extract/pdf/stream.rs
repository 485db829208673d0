//! Expands streams. The parser's own filters know no limit, and pass off a damaged stream as a short one.

use flate2::bufread::DeflateDecoder;
use hayro_syntax::Filter;
use hayro_syntax::object::Stream;
use memchr::memmem;

use super::damaged;
use crate::extract::{Budget, Fallible, MAX_EXPANDED_BYTES};

/// How far before a stream its dictionary is looked for.
const DICTIONARY_BYTES: usize = 4096;

pub(super) fn expand(stream: &Stream, budget: &mut Budget) -> Fallible<Vec<u8>> {
    let broken = || damaged("a stream cannot be expanded");
    let (filters, mut bytes) = (stream.filters(), stream.raw_data());
    let is_usual =
        |filter: &Filter| matches!(filter, Filter::FlateDecode | Filter::Ascii85Decode | Filter::Crypt);
    if !filters.iter().all(is_usual) || stream.dict().contains_key("DecodeParms") && bytes.len() < 1 << 16 {
        // Rare filters are left to the parser, if even their greatest expansion is within the limit.
        let ratios = filters.iter().map(|filter| match filter {
            Filter::LzwDecode | Filter::FlateDecode => 1400,
            Filter::RunLengthDecode => 64,
            _ => 1,
        });
        if ratios.fold(bytes.len() as u64, u64::saturating_mul) > MAX_EXPANDED_BYTES {
            return Err("it has too large a stream in an old compression; save it again".into());
        }
        bytes = stream.decoded_data().map_err(|_| broken())?;
        return budget.spend(bytes.len() as u64).map(|()| bytes.into_owned());
    }
    budget.spend(bytes.len() as u64)?;
    for filter in filters {
        bytes = match filter {
            Filter::FlateDecode if !bytes.is_empty() => {
                budget.read(inflate(&bytes))?.map_err(|_| broken())?
            }
            Filter::Ascii85Decode => budget.read(&ascii85(&bytes)[..])?.map_err(|_| broken())?,
            _ => continue,
        }
        .into();
    }
    Ok(bytes.into_owned())
}

/// Opening expands the streams of objects and cross-references, so they are measured in the raw file.
pub(super) fn check_structure(bytes: &[u8]) -> Fallible<()> {
    let mut budget = Budget::default();

    for keyword in memmem::find_iter(bytes, b"stream") {
        let before = &bytes[keyword.saturating_sub(DICTIONARY_BYTES)..keyword];
        let dictionary = &before[memmem::rfind(before, b"obj").unwrap_or(0)..];
        if ["/ObjStm", "/XRef"].iter().any(|name| memmem::find(dictionary, name.as_bytes()).is_some()) {
            // Only the size matters here: the stream need not be compressed at all.
            let mut layer = budget.read(inflate(bytes[keyword + b"stream".len()..].trim_ascii_start()))?;
            // Filters can be stacked. Each layer spends some of the budget, so this ends.
            while let Ok(packed @ [_, ..]) = layer.as_deref() {
                layer = budget.read(inflate(packed))?;
            }
        }
    }
    Ok(())
}

/// Skips zlib's header and with it the checksum, which PDF writers often get wrong.
fn inflate(zlib: &[u8]) -> DeflateDecoder<&[u8]> {
    DeflateDecoder::new(zlib.get(2..).unwrap_or_default())
}

/// Five digits from `!` are four bytes, `z` is four zeros, and `~` ends the data.
fn ascii85(text: &[u8]) -> Vec<u8> {
    let mut digits = Vec::with_capacity(text.len());
    for &byte in text.iter().take_while(|&&byte| byte != b'~') {
        match byte {
            b'z' => digits.extend([0; 5]),
            b'!'..=b'u' => digits.push(u32::from(byte - b'!')),
            _ => {}
        }
    }
    let bytes_of = |group: &[u32]| {
        let padded = group.iter().chain(&[84; 4]).take(5);
        let value = padded.fold(0_u32, |value, &digit| value.wrapping_mul(85).wrapping_add(digit));
        value.to_be_bytes().into_iter().take(group.len() - 1)
    };
    digits.chunks(5).flat_map(bytes_of).collect()
}
