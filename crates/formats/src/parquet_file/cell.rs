//! One cell of an Arrow column as text.

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_integer_array, downcast_temporal_array, types};
use arrow_schema::DataType;

/// The bytes of a cell that holds a string or bytes. Others, and nulls, give `None`.
pub(crate) fn cell_bytes(column: &dyn Array, row: usize) -> Option<&[u8]> {
    if column.is_null(row) {
        return None;
    }
    Some(match column.data_type() {
        DataType::Utf8 => column.as_string::<i32>().value(row).as_bytes(),
        DataType::LargeUtf8 => column.as_string::<i64>().value(row).as_bytes(),
        DataType::Utf8View => column.as_string_view().value(row).as_bytes(),
        DataType::Binary => column.as_binary::<i32>().value(row),
        DataType::LargeBinary => column.as_binary::<i64>().value(row),
        DataType::BinaryView => column.as_binary_view().value(row),
        DataType::FixedSizeBinary(_) => column.as_fixed_size_binary().value(row),
        _ => return in_dictionary(column, row).and_then(|(values, key)| cell_bytes(values, key)),
    })
}

/// A cell that holds one value, as text: 16 fixed bytes as a UUID, and other bytes that are no text in hexadecimal.
/// Lists, structures and nulls give `None`.
pub(crate) fn cell_text(column: &dyn Array, row: usize) -> Option<String> {
    if column.is_null(row) {
        return None;
    }
    if let Some((values, key)) = in_dictionary(column, row) {
        return cell_text(values, key);
    }
    if let Some(bytes) = cell_bytes(column, row) {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        return Some(match str::from_utf8(bytes) {
            _ if *column.data_type() == DataType::FixedSizeBinary(16) => {
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-")
            }
            Ok(text) => text.into(),
            Err(_) => hex(bytes),
        });
    }
    Some(downcast_integer_array!(
        column => column.value(row).to_string(),
        DataType::Boolean => column.as_boolean().value(row).to_string(),
        DataType::Float16 => column.as_primitive::<types::Float16Type>().value(row).to_string(),
        DataType::Float32 => column.as_primitive::<types::Float32Type>().value(row).to_string(),
        DataType::Float64 => column.as_primitive::<types::Float64Type>().value(row).to_string(),
        DataType::Decimal32(..) => column.as_primitive::<types::Decimal32Type>().value_as_string(row),
        DataType::Decimal64(..) => column.as_primitive::<types::Decimal64Type>().value_as_string(row),
        DataType::Decimal128(..) => column.as_primitive::<types::Decimal128Type>().value_as_string(row),
        DataType::Decimal256(..) => column.as_primitive::<types::Decimal256Type>().value_as_string(row),
        DataType::Date32 => column.as_primitive::<types::Date32Type>().value_as_date(row)?.to_string(),
        _ => downcast_temporal_array!(
            column => column.value_as_datetime(row)?.to_string(),
            _ => return None,
        ),
    ))
}

/// The values of a dictionary, and the place among them of this row's.
fn in_dictionary(column: &dyn Array, row: usize) -> Option<(&dyn Array, usize)> {
    let dictionary = column.as_any_dictionary_opt()?;
    let keys = dictionary.keys();
    let key = downcast_integer_array!(keys => i128::from(keys.value(row)), _ => return None);
    Some((dictionary.values(), key.try_into().ok()?))
}
