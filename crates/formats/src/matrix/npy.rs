//! NumPy arrays. `npyz` reads the header; the entries are borrowed where they are already in a type we use.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use lp_core::{Dense, Element, Matrix};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriteOptions, WriterBuilder};

use crate::guard::contain_panic;
use crate::{Error, Result};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// The header of a plain array takes about 100 bytes. Its parser is recursive, so a long one is not tried.
const MAX_HEADER_BYTES: usize = 1024;
const MAX_BRACKETS: usize = 8;

/// What the header says of the entries.
#[derive(Clone, Debug)]
pub(super) struct Header {
    pub rows: usize,
    /// The product of all dimensions but the first, so that a stack of images is a matrix.
    pub columns: usize,
    pub is_fortran: bool,
    shape: Vec<u64>,
    kind: TypeStr,
}

impl Header {
    /// Reads the header, and leaves `stream` at the first entry.
    pub fn read(file: &str, stream: &mut dyn Read) -> Result<Self> {
        let fault = |cause: String| Error::new(file, format!("cannot read it as a NumPy array: {cause}"));
        let bytes = header_bytes(stream).map_err(|error| fault(error.to_string()))?;
        let header = contain_panic(|| NpyHeader::from_reader(&bytes[..]));
        let header = header.and_then(|parsed| parsed.map_err(|error| error.to_string())).map_err(fault)?;
        let DType::Plain(kind) = header.dtype() else {
            return Err(fault("it holds records, not numbers".into()));
        };
        let shape = header.shape().to_vec();
        let size = |dimensions: &[u64]| {
            dimensions.iter().try_fold(1_usize, |size, &length| size.checked_mul(length.try_into().ok()?))
        };
        let (first, rest) = shape.split_at(shape.len().min(1));
        let bytes = size(&shape).zip(kind.num_bytes()).and_then(|(entries, each)| entries.checked_mul(each));
        let (Some(rows), Some(columns), Some(_)) = (size(first), size(rest), bytes) else {
            return Err(fault(format!("an array of shape {shape:?} and type {kind} cannot be held")));
        };
        let is_fortran = header.order() == Order::Fortran && rows > 1 && columns > 1;
        if is_fortran && shape.len() > 2 {
            return Err(fault("it has over two dimensions in Fortran order; save it in C order".into()));
        }
        Ok(Self { rows, columns, is_fortran, shape, kind })
    }

    /// The size of one entry.
    pub fn entry_bytes(&self) -> usize {
        self.kind.num_bytes().unwrap_or(0)
    }

    /// The matrix of `rows` rows that `data` holds, and nothing more.
    pub fn decode<'a>(&self, file: &str, rows: usize, data: &'a [u8]) -> Result<Matrix<'a>> {
        let expected = rows * self.columns * self.entry_bytes();
        if data.len() != expected {
            let cause = if data.len() < expected { "it is cut short" } else { "something follows the array" };
            return Err(Error::new(
                file,
                format!("{cause}: {} bytes of entries, not {expected}", data.len()),
            ));
        }
        let is_big = self.kind.endianness() == Endianness::Big;
        macro_rules! converted {
            ($stored:ty => $convert:expr) => {{
                let read = if is_big { <$stored>::from_be_bytes } else { <$stored>::from_le_bytes };
                data.as_chunks().0.iter().map(|&entry| $convert(read(entry))).collect::<Cow<'a, [_]>>()
            }};
        }
        macro_rules! borrowed {
            ($float:ty) => {
                match bytemuck::try_cast_slice::<u8, $float>(data) {
                    Ok(entries) if is_big == cfg!(target_endian = "big") => Cow::Borrowed(entries),
                    _ => converted!($float => |entry| entry),
                }
            };
        }
        let matrix = match (self.kind.type_char(), self.entry_bytes()) {
            (TypeChar::Uint | TypeChar::Bool, 1) => self.shaped(rows, Cow::Borrowed(data)).map(Matrix::U8),
            (TypeChar::Float, 4) => self.shaped(rows, borrowed!(f32)).map(Matrix::F32),
            (TypeChar::Float, 8) => self.shaped(rows, borrowed!(f64)).map(Matrix::F64),
            (TypeChar::Float, 2) => self.shaped(rows, converted!(u16 => half_to_f32)).map(Matrix::F32),
            (TypeChar::Int, 1) => self.shaped(rows, converted!(i8 => f32::from)).map(Matrix::F32),
            (TypeChar::Int, 2) => self.shaped(rows, converted!(i16 => f32::from)).map(Matrix::F32),
            (TypeChar::Uint, 2) => self.shaped(rows, converted!(u16 => f32::from)).map(Matrix::F32),
            (TypeChar::Int, 4) => self.shaped(rows, converted!(i32 => f64::from)).map(Matrix::F64),
            (TypeChar::Uint, 4) => self.shaped(rows, converted!(u32 => f64::from)).map(Matrix::F64),
            (TypeChar::Int, 8) => self.shaped(rows, converted!(i64 => |entry| entry as f64)).map(Matrix::F64),
            (TypeChar::Uint, 8) => {
                self.shaped(rows, converted!(u64 => |entry| entry as f64)).map(Matrix::F64)
            }
            _ => return Err(Error::new(file, format!("its type {} is not one of real numbers", self.kind))),
        };
        matrix.map_err(|error| Error::new(file, error))
    }

    fn shaped<'a, T: Element>(
        &self,
        rows: usize,
        entries: Cow<'a, [T]>,
    ) -> std::result::Result<Dense<'a, T>, lp_core::ShapeError> {
        if self.is_fortran {
            Ok(Dense::new(self.columns, rows, entries)?.transposed())
        } else {
            Dense::new(rows, self.columns, entries)
        }
    }
}

/// The magic number, the version, the header's length and the header.
fn header_bytes(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; 12];
    stream.read_exact(&mut bytes)?;
    let length = match bytes[6..] {
        _ if !bytes.starts_with(MAGIC) => return Err(io::Error::other("it does not start as one")),
        [1, _, low, high, ..] => 10 + usize::from(u16::from_le_bytes([low, high])),
        [_, _, a, b, c, d] => (u32::from_le_bytes([a, b, c, d]) as usize).saturating_add(12),
        _ => 0,
    };
    let too_complex = || io::Error::other("its header is not that of a plain array of numbers");
    if !(12..=MAX_HEADER_BYTES).contains(&length) {
        return Err(too_complex());
    }
    bytes.resize(length, 0);
    stream.read_exact(&mut bytes[12..])?;
    if bytes[10..].iter().filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
        return Err(too_complex());
    }
    Ok(bytes)
}

fn half_to_f32(bits: u16) -> f32 {
    half::f16::from_bits(bits).to_f32()
}

pub(super) fn read<'a>(file: &str, mut bytes: &'a [u8]) -> Result<Matrix<'a>> {
    let header = Header::read(file, &mut bytes)?;
    header.decode(file, header.rows, bytes)
}

/// Copies the entries as they are stored, so that their type and the other dimensions stay.
pub(super) fn write_rows(
    file: &str,
    mut bytes: &[u8],
    rows: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    let header = Header::read(file, &mut bytes)?;
    let shape: Vec<u64> =
        [rows.len() as u64].into_iter().chain(header.shape.iter().skip(1).copied()).collect();
    WriteOptions::new_header_only()
        .dtype(DType::Plain(header.kind.clone()))
        .shape(&shape)
        .writer(&mut *out)
        .write_header_only()?;
    let each = header.entry_bytes();
    let (row_step, column_step) = if header.is_fortran { (1, header.rows) } else { (header.columns, 1) };
    for row in rows {
        for column in 0..header.columns {
            out.write_all(&bytes[(row * row_step + column * column_step) * each..][..each])?;
        }
    }
    Ok(())
}
