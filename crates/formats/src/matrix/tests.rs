use std::sync::Arc;

use arrow_array::types::Float32Type;
use arrow_array::{ArrayRef, Int64Array, ListArray, RecordBatch, StringArray};

use super::*;
use crate::Source;

const NUMBERS: [[f64; 2]; 3] = [[1.5, 2.0], [-3.0, 4.25], [5.0, 6.0]];

fn rows_of(matrix: &Matrix<'_>) -> Vec<Vec<f64>> {
    let mut rows = vec![vec![0.0; matrix.columns()]; matrix.rows()];
    rows.iter_mut().enumerate().for_each(|(row, out)| matrix.copy_row(row, out));
    rows
}

fn table_with(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Table<'static>> {
    read(&Content::from_bytes("input", bytes.as_ref())?, options).map(Table::into_owned)
}

fn table(bytes: impl AsRef<[u8]>) -> Table<'static> {
    table_with(bytes, &Options::default()).unwrap()
}

fn fault(bytes: impl AsRef<[u8]>) -> String {
    table_with(bytes, &Options::default()).unwrap_err().to_string()
}

fn npy(kind: &str, is_fortran: bool, shape: &str, entries: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header =
        format!("{:<117}\n", format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(header.bytes()).chain(entries).collect()
}

fn parquet_file() -> Vec<u8> {
    let lists = NUMBERS.map(|row| Some(row.map(|number| Some(number as f32))));
    let batch = RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from(vec![7, 8, 9])) as ArrayRef),
        ("name", Arc::new(StringArray::from(vec!["a", "b", "c"]))),
        ("vector", Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(lists))),
    ])
    .unwrap();
    let mut writer = ::parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// [`NUMBERS`] in every layout.
fn spellings() -> Vec<Vec<u8>> {
    let texts = [
        "1.5,2\n-3,4.25\n5,6",
        "\u{feff}a,b\r\n1.5,2\r\n\r\n-3,4.25\r\n,\r\n5,6\r\n",
        "Measurements\n\na;b\n1,5;2\n-3;4,25\n5;6\n",
        "a\tb\t\n1.5\t2\t\n-3\t4.25\t\n5\t6\t\n",
        "sep=;\n1.5;2\n-3;4.25\n5;6\n",
        "%%MatrixMarket matrix array real general\r3 2\r%\r1.5\r-3\r5\r2\r4.25\r6\r",
        "  1.5   2\n -3   4.25\n  5   6\n",
        ",0,1\n0,1.5,2\n1,-3,4.25\n2,5,6\n",
        "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" -3 4.25\n\"3\" 5 6\n",
        "ID,a,b,class\n31,1.5,2,x\n17,-3,4.25,x\n99,\"5\",6,\"y\nz\"\n",
        "007,1.5,2\n012,-3,4.25\n100,5,6\n",
        "%%MatrixMarket matrix array real general\n3 2\n1.5\n-3\n5\n2\n4.25\n6\n",
        "%%MatrixMarket matrix coordinate real general\r\n% note\r\n3 2 6\r\n3 2 6\r\n1 1 1.5\r\n1 2 2\r\n2 1 -3\r\n2 2 4.25\r\n3 1 5",
    ];
    let others = [
        "n,vector\n70,\"[1.5, 2]\"\n80,[-3 4.25]\n90,\"[5,6]\"\n",
        ",OBJECTID,a,b\n0.5,7,1.5,2\n0.6,3,-3,4.25\n0.7,9,5,6\n",
        "# made today\n1 qid:3 1:1.5 2:2\n0 2:4.25 1:-3 # late\n-1 1:5 2:6\n",
        "1 0:1.5 1:2\n0 0:-3 1:4.25\n1 0:5 1:6\n",
        "3 2\nthe 1.5 2 \n\" -3 4.25 \n, 5 6 \n",
        "[[1.5, 2], [-3, 4.25], [5, 6]]",
        r#"[{"id": 7, "a": 1.5, "b": 2}, {"a": -3, "b": 4.25, "id": 8}, {"b": 6, "id": 9, "a": 5, "c": "x"}]"#,
        "{\"n\": 7, \"v\": [1.5, 2]}\n{\"n\": 8, \"v\": [-3, 4.25]}\n{\"n\": 9, \"v\": [5, 6]}\n",
    ];
    let flat = NUMBERS.concat();
    let mut npz = Vec::new();
    npz::write(&table(texts[12]).matrix, &mut npz).unwrap();
    let binary = [
        format!("\u{feff}{}", texts[0]).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        npy("<f8", false, "(3, 2)", flat.iter().flat_map(|number| number.to_le_bytes())),
        npy(
            ">f4",
            true,
            "(3, 2)",
            [0, 2, 4, 1, 3, 5].into_iter().flat_map(|at| (flat[at] as f32).to_be_bytes()),
        ),
        npz,
        parquet_file(),
        NUMBERS
            .iter()
            .flat_map(|row| {
                [2_u32.to_le_bytes(), (row[0] as f32).to_le_bytes(), (row[1] as f32).to_le_bytes()]
            })
            .flatten()
            .collect(),
    ];
    texts.iter().chain(&others).map(|text| text.as_bytes().to_vec()).chain(binary).collect()
}

fn streamed(bytes: &[u8]) -> Result<Vec<Table<'static>>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Blocks::open(&Source::new(file.path()), &Options::default())?.collect()
}

#[test]
fn every_spelling_reads_streams_and_writes_back_the_same_numbers() {
    for bytes in spellings() {
        let shown = String::from_utf8_lossy(&bytes);
        assert_eq!(rows_of(&table(&bytes).matrix), NUMBERS, "{shown}");
        assert_eq!(rows_of(&streamed(&bytes).unwrap()[0].matrix), NUMBERS, "{shown}");

        let (content, mut written) = (Content::from_bytes("input", &bytes[..]).unwrap(), Vec::new());
        write_rows(&content, &Options::default(), &[1, 0], &mut written).unwrap();
        assert_eq!(table(&written).format, table(&bytes).format);
        assert_eq!(rows_of(&table(&written).matrix), [NUMBERS[1], NUMBERS[0]], "{shown}");
    }
}

#[test]
fn a_damaged_file_gives_an_error_or_a_matrix_and_never_a_panic() {
    for bytes in spellings() {
        let outcomes = (0..bytes.len()).flat_map(|place| {
            let mut flipped = bytes.clone();
            flipped[place] ^= 0x55;
            [table_with(&bytes[..place], &Options::default()), table_with(flipped, &Options::default())]
        });
        assert!(
            outcomes.filter_map(Result::err).inspect(|error| assert_eq!(error.file, "input")).count() > 0
        );
    }
}

#[test]
fn a_comment_that_is_not_utf8_is_refused_in_a_stream_too() {
    let banner = b"%%MatrixMarket matrix coordinate real general\n%";
    let error = streamed(&[banner, &[0xe9; 40][..], b"\n2 2 2\n1 2 1\n2 1 1\n"].concat()).unwrap_err();
    assert!(error.line == Some(2) && error.cause.contains("not UTF-8"), "{error}");
}

#[test]
fn faults_name_their_place() {
    for (text, message) in [
        ("a,b\n1,2\n\n3,\n", "line 4: column \"b\": the value is missing"),
        ("1,2\n3,4\n5,NaN\n", "line 3: column 2: the value is missing or not finite"),
        ("1,2\n3,4\n5,x\n", "line 3: column 2: \"x\" is not a plain number"),
        ("1,2\n3,4\n5,6,7\n", "line 3: the number of cells is 3"),
        ("n,a\nx,1\ny,2\nTotal,3\n\n", "line 4: this looks like a row of totals"),
        ("n,a\nx,1\ny,2\nAverage,1.5\n", "line 4: this looks like a row of totals or averages"),
        ("a,b\n1,2\n3,NA\n", "--missing drop"),
        ("a,b\n\"[1,2]\",\"[3,4]\"\n\"[5,6]\",\"[7,8]\"\n", "say which to use with --columns"),
        ("1 1:2\n0 1:x\n", "line 2: expected index:value"),
        ("3 2\na 1 2\nb 3 4\n", "cut short"),
        ("{\"a\": [1, 2], \"b\": [3, 4]}", "one JSON object"),
        ("#1.2\n1\t1\nName\tDescription\ta\n", "GCT"),
        ("a,b\n1,12%\n3,15%\n", "\"12%\" is not a plain number"),
        ("1,x,3\n4,5,6\n7,8,9\n", "line 1: this line has both names and numbers"),
        ("0,1,2\n4,5,6\n7,8,9\n", "line 1: this line counts up"),
        ("a\tb\n1,234\t5\n2,500\t6\n", "give --decimal"),
        ("a,b\n1,x\n2,\"y\n3,z\n", "line 3: a quotation mark"),
        (
            "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n3 1 1\n",
            "line 4: expected a row from 1 to 2",
        ),
        (
            "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n",
            "announces 2 entries, and there are 1",
        ),
        (
            "%%MatrixMarket matrix coordinate real general\n1000000000 2 1\n1 1 1\n",
            "line 2: 1000000000 × 2 is too large",
        ),
    ] {
        assert!(fault(text).contains(message), "{}", fault(text));
    }
    assert!(fault(npy("<f8", false, "(1000000000, 9)", [0; 72])).contains("cut short"));
    assert!(fault(npy("<f4", false, "(1, 1)", f32::NAN.to_le_bytes())).contains("row 1, column 1"));
}

#[test]
fn a_count_is_set_aside_unless_it_is_asked_for_or_part_of_a_square_matrix() {
    let counted: String = (1..=12).map(|row| format!("{row},{},7\n", row * row)).collect();
    let set_aside = table(&counted);
    assert_eq!((set_aside.matrix.columns(), set_aside.notices.len()), (2, 1));
    let options = Options {
        columns: vec!["3".into(), "1-2".into()],
        side_columns: vec!["2".into()],
        ..Options::default()
    };
    let asked = table_with(&counted, &options).unwrap();
    assert_eq!((&rows_of(&asked.matrix)[2][..], &asked.side_columns[0][2][..]), (&[7.0, 3.0][..], "9"));

    let line = |row: i32| {
        (0..12).map(|column| (row - column).abs().to_string()).collect::<Vec<_>>().join(",") + "\n"
    };
    let distances = table((0..12).map(line).collect::<String>());
    assert_eq!((distances.matrix.rows(), distances.matrix.columns()), (12, 12));
}

#[test]
fn one_triangle_is_mirrored() {
    let pattern = table("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n");
    assert_eq!(rows_of(&pattern.matrix), [[1.0, 1.0], [1.0, 0.0]]);
    let skew = table("%%MatrixMarket matrix array integer skew-symmetric\n2 2\n3\n");
    assert_eq!(rows_of(&skew.matrix), [[0.0, -3.0], [3.0, 0.0]]);
}

#[test]
fn blocks_of_a_long_file_join_up_and_count_lines_on() {
    const ROWS: usize = 300_000;
    let csv: String = (0..ROWS).map(|row| format!("{row}.5,1234567\n")).collect();
    let entries: String = (1..=ROWS).map(|row| format!("{row} 1 {}.5\n{row} 2 1234567\n", row - 1)).collect();
    let market = format!("%%MatrixMarket matrix coordinate real general\n{ROWS} 2 {}\n{entries}", 2 * ROWS);
    let expected: Vec<Vec<f64>> = (0..ROWS).map(|row| vec![row as f64 + 0.5, 1234567.0]).collect();
    let array =
        npy("<f8", false, &format!("({ROWS}, 2)"), expected.concat().into_iter().flat_map(f64::to_le_bytes));
    for bytes in [csv.as_bytes(), market.as_bytes(), &array] {
        let blocks = streamed(bytes).unwrap();
        assert!(blocks.len() > 1);
        assert!(blocks.iter().flat_map(|block| rows_of(&block.matrix)).eq(expected.iter().cloned()));
        assert!(rows_of(&table(bytes).matrix) == expected);
    }
    assert_eq!(streamed((csv + "1,x\n").as_bytes()).unwrap_err().line, Some(ROWS as u64 + 1));
}

#[test]
fn written_names_are_no_formulas() {
    let mut written = Vec::new();
    write_csv(&table("who,=a\n@b,1.5\n\"c,d\",2\n"), &[], &mut written).unwrap();
    assert_eq!(String::from_utf8(written).unwrap(), "name,'=a\n'@b,1.5\n\"c,d\",2.0\n");
}

#[test]
fn missing_values_are_dropped_or_filled_in_and_the_right_rows_are_copied() {
    let content = Content::from_bytes("input", "a,b\n,1\n1,2\nNA,9\n3,inf\n5,4\n").unwrap();
    let [drop, mean] =
        [Missing::Drop, Missing::Mean].map(|how| Options { missing: Some(how), ..Options::default() });
    let filled = read(&content, &mean).unwrap();
    assert_eq!(rows_of(&filled.matrix), [[3.0, 1.0], [1.0, 2.0], [3.0, 9.0], [3.0, 4.0], [5.0, 4.0]]);
    let mut kept = read(&content, &drop).unwrap();
    assert_eq!(rows_of(&kept.matrix), [[1.0, 2.0], [5.0, 4.0]]);
    let groups = Content::from_bytes("groups", "v\nw\nx\ny\nz\n").unwrap();
    assert_eq!(read_side_column(&groups, &mut kept).unwrap(), ["w", "z"]);
    assert_eq!(kept.row_names.unwrap(), ["1", "4"]);
    let mut written = Vec::new();
    write_rows(&content, &drop, &[1, 0], &mut written).unwrap();
    assert_eq!(written, b"a,b\n5,4\n1,2\n");
}

#[test]
fn a_transposed_table_swaps_its_names() {
    let options = Options { transpose: true, ..Options::default() };
    let turned = table_with("gene,x,y,z\na,1.5,-3,5\nb,2,4.25,6\n", &options).unwrap();
    assert_eq!(rows_of(&turned.matrix), NUMBERS);
    assert_eq!([turned.row_names.unwrap().concat(), turned.column_names.unwrap().concat()], ["xyz", "ab"]);
}

fn folder(files: &[(&str, &[u8])]) -> (tempfile::TempDir, Source) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let source = Source::new(folder.path());
    (folder, source)
}

#[test]
fn a_folder_of_parts_reads_streams_and_writes_as_one_file() {
    for bytes in spellings() {
        let (_kept, source) = folder(&[
            ("0", &bytes),
            ("1", b""),
            ("2", &bytes),
            ("_SUCCESS", b"ok"),
            ("README.md", b"# Data"),
        ]);
        let (content, options, shown) =
            (source.read().unwrap(), Options::default(), String::from_utf8_lossy(&bytes));
        assert_eq!(rows_of(&read(&content, &options).unwrap().matrix), NUMBERS.repeat(2), "{shown}");
        let blocks =
            Blocks::open(&source, &options).unwrap().flat_map(|block| rows_of(&block.unwrap().matrix));
        assert_eq!(Vec::from_iter(blocks), NUMBERS.repeat(2), "{shown}");
        let mut written = Vec::new();
        match write_rows(&content, &options, &[4, 0], &mut written) {
            Ok(()) => assert_eq!(rows_of(&table(&written).matrix), [NUMBERS[1], NUMBERS[0]], "{shown}"),
            Err(error) => assert!(error.to_string().contains("cannot be copied"), "{error}"),
        }
    }
    for (second, cause) in [(&b"b,a\n1,2\n"[..], "its header is not"), (&parquet_file(), "its format is not")]
    {
        let (_kept, source) = folder(&[("0", b"a,b\n1,2\n"), ("1", second)]);
        assert!(read(&source.read().unwrap(), &Options::default()).unwrap_err().cause.contains(cause));
    }
}

#[test]
fn the_cells_of_a_10x_folder_are_the_records() {
    let (_kept, source) = folder(&[
        ("matrix.mtx", b"%%MatrixMarket matrix coordinate integer general\n3 2 3\n1 2 5\n2 1 7\n3 1 9\n"),
        ("features.tsv", b"E1\tCD4\tGene Expression\nE2\tCD4\tGene Expression\nA\tA\tAntibody Capture\n"),
        ("barcodes.tsv", b"AC-1\nGT-1\n"),
    ]);
    let content = source.read().unwrap();
    let cells = read(&content, &Options::default()).unwrap();
    assert_eq!(rows_of(&cells.matrix), [[0.0, 7.0], [5.0, 0.0]]);
    assert_eq!([cells.row_names.unwrap(), cells.column_names.unwrap()], [["AC-1", "GT-1"], ["CD4", "CD4-1"]]);
}

#[test]
fn rows_are_not_copied_without_their_partitions() {
    assert!(
        super::refuse_partitions("a=1", "a=1/b=2.csv").is_ok() && super::refuse_partitions("x", "x").is_ok()
    );
    assert!(super::refuse_partitions("x/", "x/year=2/a.csv").unwrap_err().cause.contains("lose year"));
}
