//! A matrix in one file or in a folder of them. The first part decides the use of the columns for all.

use lp_core::{Dense, Matrix, Sparse, match_matrix};

use super::{Format, Options, Table, columns, csv, json, lines, market, npy, npz, parquet, tenx, vecs};
use crate::{Content, Error, Result, kinds, message, workbook};

/// The file itself, or those of a folder that are not empty.
pub(super) fn files_of(content: &Content) -> Result<Vec<&Content>> {
    let Some(files) = content.files() else { return Ok(vec![content]) };
    let filled: Vec<_> = files.iter().filter(|file| !file.bytes().is_empty()).collect();
    if filled.is_empty() { Err(content.error("the folder has no data files")) } else { Ok(filled) }
}

/// The rows of all parts, with any values that are missing.
pub(super) fn read<'a>(content: &'a Content, options: &Options) -> Result<Table<'a>> {
    let (name, files) = (content.name(), files_of(content)?);
    if let Some(table) = tenx::read(content)? {
        return columns::choose(name, table, options);
    }
    if options.format_of(files[0].bytes()) == Format::Libsvm {
        return Ok(Table { format: Some(Format::Libsvm), ..lines::read_libsvm(name, &files, options)? });
    }
    let mut parts = Parts::new(options, files.len());
    let tables = files.iter().filter_map(|file| parts.read(file).transpose());
    let mut tables: Vec<Table<'_>> = tables.collect::<Result<_>>()?;
    if tables.len() < 2 {
        return tables.pop().ok_or_else(|| content.error("it holds no numbers"));
    }
    let matrix = stacked(tables.iter().map(|table| &table.matrix)).map_err(|error| content.error(error))?;
    let mut tables = tables.into_iter();
    let mut whole = Table { matrix, ..tables.next().expect("there are several") };
    for table in tables {
        whole.row_names.iter_mut().zip(table.row_names).for_each(|(names, more)| names.extend(more));
        whole.side_columns.iter_mut().zip(table.side_columns).for_each(|(cells, more)| cells.extend(more));
    }
    Ok(whole)
}

/// Reads parts one after another.
pub(super) struct Parts {
    options: Options,
    count: usize,
    /// The name, the format and the number of columns of the first part with rows.
    first: Option<(String, Format, usize)>,
    layout: Option<csv::Layout>,
    reader: Option<parquet::Reader>,
}

impl Parts {
    pub fn new(options: &Options, count: usize) -> Self {
        Self { options: options.clone(), count, first: None, layout: None, reader: None }
    }

    /// The next part, unless it is one of several and has no rows.
    pub fn read<'a>(&mut self, content: &'a Content) -> Result<Option<Table<'a>>> {
        let format = self.options.format_of(content.bytes());
        if let Some((first, ..)) = self.first.as_ref().filter(|first| first.1 != format) {
            return Err(
                content.error(format!("its format is not that of {first}, and a folder's parts must agree"))
            );
        }
        let Some(mut table) = self.read_as(content, format)? else { return Ok(None) };
        let (width, is_first) = (table.matrix.columns(), self.first.is_none());
        let (first, _, expected) = self.first.get_or_insert_with(|| (content.name().into(), format, width));
        if width != *expected {
            return Err(content.error(format!("it has {width} columns, and {first} has {expected}")));
        }
        if self.count > 1 && self.options.missing.is_none() {
            table.refuse_missing(content.name(), 0)?;
        }
        if self.count > 1 && is_first {
            table
                .notices
                .push(message!("the rows are those of {} files, in the order of their names", self.count));
        }
        Ok(Some(Table { format: Some(format), ..table }))
    }

    fn read_as<'a>(&mut self, content: &'a Content, format: Format) -> Result<Option<Table<'a>>> {
        let (file, bytes) = (content.name(), content.bytes());
        let table: Table<'_> = match format {
            Format::Csv => {
                kinds::refuse_binary(file, bytes)?;
                return self.read_csv(file, content.text()?.as_bytes());
            }
            Format::Xlsx => {
                return self.read_csv(
                    file,
                    workbook::sheet_text(content, self.options.sheet.as_deref())?.as_bytes(),
                );
            }
            Format::Parquet => {
                return self.read_batches(file, parquet::Batches::open(file, content.shared())?);
            }
            Format::Json => {
                return self
                    .read_batches(file, parquet::Batches::of(vec![json::read(file, &content.text()?)?]));
            }
            Format::Libsvm => return lines::read_libsvm(file, &[content], &self.options).map(Some),
            Format::Npy => npy::read(file, bytes)?.into(),
            Format::Npz => npz::read(content)?.into(),
            Format::Mtx => market::read(file, &content.text()?)?.into(),
            Format::Word2vec => lines::read_word2vec(file, &content.text()?)?,
            Format::Fvecs | Format::Ivecs | Format::Bvecs => vecs::read(file, bytes, format)?.into(),
        };
        columns::choose(file, table, &self.options).map(Some)
    }

    fn read_csv(&mut self, file: &str, text: &[u8]) -> Result<Option<Table<'static>>> {
        let layout = match &mut self.layout {
            Some(layout) => layout,
            none => match csv::Layout::of(file, text, &self.options) {
                Err(_) if self.count > 1 && !text.trim_ascii().contains(&b'\n') && text.contains(&b',') => {
                    return Ok(None);
                }
                layout => none.insert(layout?),
            },
        };
        layout.read(file, text, layout.start_in(file, text)?).map(Some)
    }

    fn read_batches(&mut self, file: &str, mut batches: parquet::Batches) -> Result<Option<Table<'static>>> {
        let Some(first) = batches.next(file)? else {
            return if self.count > 1 { Ok(None) } else { Err(Error::new(file, "it has no rows")) };
        };
        let reader = match self.reader.take() {
            Some(reader) => reader.continued(file, first, batches)?,
            None => parquet::Reader::starting(file, first, batches, &self.options)?,
        };
        self.reader.insert(reader).read(usize::MAX).map(Some)
    }
}

/// The rows of equally wide matrices, in the narrowest form that holds them all.
fn stacked<'a>(
    parts: impl Iterator<Item = &'a Matrix<'a>> + Clone,
) -> std::result::Result<Matrix<'static>, lp_core::ShapeError> {
    let (rows, columns) =
        (parts.clone().map(Matrix::rows).sum(), parts.clone().map(Matrix::columns).max().unwrap_or(0));
    macro_rules! try_as {
        ($($form:ident)*) => {$(
            let values = parts.clone().map(|part| if let Matrix::$form(dense) = part { Some(dense.values()) } else { None });
            if let Some(values) = values.collect::<Option<Vec<_>>>() {
                return Dense::new(rows, columns, values.concat()).map(Matrix::$form);
            }
        )*};
    }
    try_as!(U8 F32 F64);
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    let is_sparse = parts.clone().any(|part| matches!(part, Matrix::Sparse(_)));
    for (part, row) in parts.flat_map(|part| (0..part.rows()).map(move |row| (part, row))) {
        match_matrix!(part,
            dense => {
                indices.extend((0..columns as u32).filter(|_| is_sparse));
                values.extend(dense.row(row).iter().map(|&value| Into::<f64>::into(value)));
            },
            sparse => {
                indices.extend(sparse.row(row).0);
                values.extend(sparse.row(row).1);
            },
        );
        starts.push(values.len());
    }
    if is_sparse {
        Sparse::new(columns, starts, indices, values).map(Matrix::from)
    } else {
        Dense::new(rows, columns, values).map(Matrix::from)
    }
}
