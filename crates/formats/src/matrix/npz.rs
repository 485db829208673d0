//! Archives of NumPy arrays: a sparse matrix as SciPy saves it, or a single dense array.

use std::io::{self, Cursor, Write};

use lp_core::{Matrix, Sparse, match_matrix};
use npyz::{AutoSerialize, DType, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{check_sparse_shape, npy};
use crate::input::expand;
use crate::{Content, Result, excerpt};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

struct Archive<'a> {
    content: &'a Content,
    zip: ZipArchive<Cursor<&'a [u8]>>,
}

pub(super) fn read(content: &Content) -> Result<Matrix<'static>> {
    let zip = ZipArchive::new(Cursor::new(content.bytes()));
    let mut archive =
        Archive { content, zip: zip.map_err(|error| content.error(format!("cannot unzip it: {error}")))? };
    if archive.zip.index_for_name("format.npy").is_some() {
        archive.sparse().map(Matrix::Sparse)
    } else if archive.zip.len() == 1 && memchr::memmem::find(content.bytes(), b".npy").is_some() {
        Ok(npy::read(content.name(), &archive.member(0)?)?.into_owned())
    } else if memchr::memmem::find(content.bytes(), b"/data.pkl").is_some() {
        Err(content.error("this is a PyTorch file; save the tensor with numpy.save"))
    } else {
        Err(content.error(
            "this zip archive holds neither a SciPy sparse matrix nor just one NumPy array; unpack it first",
        ))
    }
}

impl Archive<'_> {
    fn member(&mut self, index: usize) -> Result<Vec<u8>> {
        let size = self.content.bytes().len() as u64;
        let bytes = self.zip.by_index(index).map_err(io::Error::from).and_then(|member| expand(member, size));
        bytes.map_err(|error| self.content.error(format!("cannot unzip it: {error}")))
    }

    fn array(&mut self, name: &str) -> Result<Vec<u8>> {
        let index = self.zip.index_for_name(&format!("{name}.npy"));
        self.member(
            index.ok_or_else(|| self.content.error(format!("the sparse matrix has no array \"{name}\"")))?,
        )
    }

    fn numbers(&mut self, name: &str) -> Result<Vec<f64>> {
        let bytes = self.array(name)?;
        Ok(match_matrix!(
            npy::read(self.content.name(), &bytes)?,
            dense => dense.map(Into::<f64>::into).into_values(),
            sparse => sparse.values().to_vec(),
        ))
    }

    fn indices<T: TryFrom<u64>>(&mut self, name: &str) -> Result<Vec<T>> {
        let index = |number: f64| T::try_from(number as u64).ok().filter(|_| number as u64 as f64 == number);
        let indices: Option<Vec<T>> = self.numbers(name)?.into_iter().map(index).collect();
        indices.ok_or_else(|| {
            self.content.error(format!("the array \"{name}\" holds something that is no index"))
        })
    }

    fn sparse(&mut self) -> Result<Sparse<'static>> {
        let content = self.content;
        let misfit = || content.error("the arrays of the sparse matrix do not fit together");
        let format = self.array("format")?;
        let mut name = &format[..];
        npy::Header::read(content.name(), &mut name)?;
        // The name is in bytes or in UTF-32, depending on the version that saved it.
        let name: Vec<u8> = name.iter().copied().filter(|&byte| byte != 0).collect();
        let (values, shape) = (self.numbers("data")?, self.indices::<usize>("shape")?);
        let [rows, columns] = shape[..] else { return Err(misfit()) };
        check_sparse_shape(rows, columns, values.len()).map_err(|cause| content.error(cause))?;
        let mut lines = |count| self.compressed_lines(count, values.len())?.ok_or_else(misfit);
        let (row_of, column_of) = match &name[..] {
            b"csr" => (lines(rows)?, self.indices("indices")?),
            b"csc" => {
                let column_of = lines(columns)?;
                (self.indices("indices")?, column_of)
            }
            b"coo" if self.zip.index_for_name("coords.npy").is_none() => {
                (self.indices("row")?, self.indices("col")?)
            }
            b"coo" => {
                let mut coordinates = self.indices("coords")?;
                let column_of = coordinates.split_off(coordinates.len() / 2);
                (coordinates, column_of)
            }
            _ => return Err(content.error(format!("the sparse format is {}; save it as csr", excerpt(name)))),
        };
        if row_of.len() != values.len() || column_of.len() != values.len() {
            return Err(misfit());
        }
        let entries: Vec<_> =
            row_of.into_iter().zip(column_of).zip(values).map(|((i, j), value)| (i, j, value)).collect();
        Sparse::from_entries(rows, columns, &entries).map_err(|error| content.error(error))
    }

    /// The row, or column, of each entry of a compressed matrix, if the pointers span them all.
    fn compressed_lines(&mut self, count: usize, entries: usize) -> Result<Option<Vec<u32>>> {
        let starts = self.indices::<usize>("indptr")?;
        let fits =
            starts.len() == count + 1 && starts.is_sorted() && starts[0] == 0 && starts[count] == entries;
        let lines =
            starts.windows(2).zip(0..).flat_map(|(span, line)| std::iter::repeat_n(line, span[1] - span[0]));
        Ok(fits.then(|| lines.collect()))
    }
}

pub(super) fn write(matrix: &Matrix<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let shape = [matrix.rows() as u64, matrix.columns() as u64];
    match_matrix!(
        matrix,
        dense => add_array(&mut zip, "arr_0", &shape, dense.values().iter().copied())?,
        sparse => {
            let entries = [sparse.values().len() as u64];
            add_array(&mut zip, "data", &entries, sparse.values().iter().copied())?;
            add_array(&mut zip, "indices", &entries, sparse.indices().iter().map(|&index| i64::from(index)))?;
            add_array(&mut zip, "indptr", &[shape[0] + 1], sparse.starts().iter().map(|&start| start as i64))?;
            add_array(&mut zip, "shape", &[2], shape.map(|length| length as i64))?;
            zip.start_file("format.npy", SimpleFileOptions::default())?;
            let bytes = DType::Plain("|S3".parse().map_err(io::Error::other)?);
            WriteOptions::new_header_only().dtype(bytes).shape(&[]).writer(&mut zip).write_header_only()?;
            zip.write_all(b"csr")?;
        },
    );
    out.write_all(zip.finish()?.get_ref())
}

fn add_array<T: AutoSerialize>(
    zip: &mut ZipWriter<Cursor<Vec<u8>>>,
    name: &str,
    shape: &[u64],
    entries: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    zip.start_file(format!("{name}.npy"), SimpleFileOptions::default().large_file(true))?;
    let mut array =
        WriteOptions::new().default_dtype().shape(shape).writer(io::BufWriter::new(zip)).begin_nd()?;
    array.extend(entries)?;
    array.finish()
}
