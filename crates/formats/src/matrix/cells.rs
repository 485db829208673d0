//! The numbers in Arrow's columns: plain or coded ones, lists of them, and the vectors of Spark's MLlib.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, types};
use arrow_schema::DataType;

use super::columns::{Kind, are_distinct};
use crate::delimited::{DecimalMark, is_missing, parse_list, parse_number};
use crate::parquet_file::cell_text;

/// What a column holds, judged by its first batch.
pub(super) fn kind(column: &ArrayRef, name: &str) -> Kind {
    let (outer, inner) = (column.data_type(), entry_type(column.data_type()));
    let mut widths = widths(column);
    match widths.next() {
        // Whole numbers in lists of many lengths are tokens or tags. Floats are vectors, of which one is faulty.
        Some(width) if inner.is_integer() && widths.any(|other| other != width) => Kind::Label,
        Some(width) => Kind::Vector(width),
        None if is_list(outer) => Kind::Label,
        None if inner.is_integer() || matches!(inner, DataType::Decimal128(_, 0)) => {
            Kind::of_whole_numbers(name, |rows| {
                (0..column.len().min(rows)).map(|row| cell_text(column, row)?.parse().ok()).collect()
            })
        }
        None if inner.is_numeric() || *inner == DataType::Boolean => Kind::Number,
        None if cell_text(column, 0).is_some()
            && are_distinct((0..column.len()).map(|row| cell_text(column, row))) =>
        {
            Kind::Name
        }
        None => Kind::Label,
    }
}

/// The type inside any lists and dictionaries.
pub(super) fn entry_type(data_type: &DataType) -> &DataType {
    use DataType::*;
    match data_type {
        List(field) | LargeList(field) | FixedSizeList(field, _) | ListView(field) | LargeListView(field) => {
            entry_type(field.data_type())
        }
        Dictionary(_, values) => entry_type(values),
        plain => plain,
    }
}

fn is_list(data_type: &DataType) -> bool {
    entry_type(data_type) != data_type && !matches!(data_type, DataType::Dictionary(..))
}

fn list_at(column: &dyn Array, row: usize) -> Option<ArrayRef> {
    match column.data_type() {
        _ if column.is_null(row) => None,
        DataType::List(_) => Some(column.as_list::<i32>().value(row)),
        DataType::LargeList(_) => Some(column.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => Some(column.as_fixed_size_list().value(row)),
        DataType::ListView(_) => Some(column.as_list_view::<i32>().value(row)),
        DataType::LargeListView(_) => Some(column.as_list_view::<i64>().value(row)),
        _ => None,
    }
}

/// The lengths of the vectors in a column, if it holds any.
pub(super) fn widths(column: &dyn Array) -> impl Iterator<Item = usize> {
    let width_at = |row| {
        let mut numbers = Vec::new();
        match sparse_vector(column, row) {
            Some((size, ..)) => Some(size),
            None => append_vector(column, row, &mut numbers).map(|()| numbers.len()),
        }
    };
    let mut valid = (0..column.len()).filter(|&row| column.is_valid(row));
    let holds_vectors = match column.data_type() {
        text if text.is_string() => valid.next().and_then(width_at) > Some(1),
        other => is_list(other) || matches!(other, DataType::Struct(_)),
    };
    (0..if holds_vectors { column.len() } else { 0 }).filter_map(width_at).filter(|&width| width > 0)
}

/// The size, the indices and the values of a sparse vector of MLlib.
pub(super) fn sparse_vector(column: &dyn Array, row: usize) -> Option<(usize, Vec<u32>, Vec<f64>)> {
    let part = |name| column.as_struct_opt().filter(|_| column.is_valid(row))?.column_by_name(name);
    let size =
        part("size")?.as_primitive_opt::<types::Int32Type>().filter(|sizes| sizes.is_valid(row))?.value(row);
    let (indices, mut values) = (list_at(part("indices")?, row)?, Vec::new());
    let indices = indices.as_primitive_opt::<types::Int32Type>()?.values();
    append(&list_at(part("values")?, row)?, &mut values)?;
    let fits = indices.len() == values.len() && indices.iter().all(|index| (0..size).contains(index));
    let size =
        usize::try_from(size).ok().filter(|&size| fits && super::check_sparse_shape(1, size, 0).is_ok())?;
    Some((size, indices.iter().map(|&index| index as u32).collect(), values))
}

/// Appends the numbers of a list, of a vector of MLlib, or of a text such as `[1, 2]`.
pub(super) fn append_vector(column: &dyn Array, row: usize, out: &mut Vec<f64>) -> Option<()> {
    if let Some(list) = list_at(column, row) {
        return (!entry_type(list.data_type()).is_string()).then(|| append(&list, out))?;
    }
    let Some(parts) = column.as_struct_opt().filter(|_| column.is_valid(row)) else {
        return parse_list(column.data_type().is_string().then(|| cell_text(column, row))??.as_bytes(), out);
    };
    let Some((size, indices, values)) = sparse_vector(column, row) else {
        let is_dense = parts.column_by_name("size")?.is_null(row);
        return is_dense.then(|| append_vector(parts.column_by_name("values")?, row, out))?;
    };
    let start = out.len();
    out.resize(start + size, 0.0);
    indices.into_iter().zip(values).for_each(|(index, value)| out[start + index as usize] = value);
    Some(())
}

/// Appends an array's numbers, with NaN for each null. Gives `None` for an array of anything else.
pub(super) fn append(array: &dyn Array, out: &mut Vec<f64>) -> Option<()> {
    let start = out.len();
    macro_rules! extend {
        ($arrow:ident, $convert:expr) => {
            out.extend(array.as_primitive::<types::$arrow>().values().iter().copied().map($convert))
        };
    }
    let unit = |scale: i8| 10_f64.powi(scale.into());
    match *array.data_type() {
        DataType::Float16 => extend!(Float16Type, f64::from),
        DataType::Float32 => extend!(Float32Type, f64::from),
        DataType::Float64 => extend!(Float64Type, f64::from),
        DataType::Int8 => extend!(Int8Type, f64::from),
        DataType::Int16 => extend!(Int16Type, f64::from),
        DataType::Int32 => extend!(Int32Type, f64::from),
        DataType::Int64 => extend!(Int64Type, |whole| whole as f64),
        DataType::UInt8 => extend!(UInt8Type, f64::from),
        DataType::UInt16 => extend!(UInt16Type, f64::from),
        DataType::UInt32 => extend!(UInt32Type, f64::from),
        DataType::UInt64 => extend!(UInt64Type, |whole| whole as f64),
        DataType::Decimal32(_, scale) => extend!(Decimal32Type, |units| f64::from(units) / unit(scale)),
        DataType::Decimal64(_, scale) => extend!(Decimal64Type, |units| units as f64 / unit(scale)),
        DataType::Decimal128(_, scale) => extend!(Decimal128Type, |units| units as f64 / unit(scale)),
        DataType::Decimal256(_, scale) => {
            extend!(Decimal256Type, |units| units.to_string().parse().unwrap_or(f64::NAN) / unit(scale))
        }
        DataType::Boolean => out.extend(array.as_boolean().values().iter().map(f64::from)),
        DataType::Dictionary(..) => {
            let coded = array.as_any_dictionary();
            return append(&arrow_select::take::take(coded.values(), coded.keys(), None).ok()?, out);
        }
        ref nested if is_list(nested) => {
            return (0..array.len()).try_for_each(|row| append(&list_at(array, row)?, out));
        }
        ref text if text.is_string() => {
            for cell in (0..array.len()).map(|row| cell_text(array, row).unwrap_or_default()) {
                let cell = cell.trim().as_bytes();
                out.push(
                    parse_number(cell, Some(DecimalMark::Point))
                        .or_else(|| is_missing(cell).then_some(f64::NAN))?,
                );
            }
        }
        _ => return None,
    }
    if let Some(validity) = array.nulls() {
        out[start..]
            .iter_mut()
            .zip(validity)
            .filter(|(_, is_valid)| !is_valid)
            .for_each(|(cell, _)| *cell = f64::NAN);
    }
    Some(())
}
