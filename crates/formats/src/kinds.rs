//! The kinds of file that can be told by their start. A reader that has no use for one refuses it by its name.

use memchr::memmem;

use crate::{Error, Result};

/// Enough for any signature, and for a header's first keywords.
const HEAD_BYTES: usize = 4096;

const UNMARKED: &str =
    "this looks like UTF-16 without a byte-order mark; save it with one, or give its encoding";
const TO_TABLE: &str = "load it in R or Python, and save the table as CSV or Parquet";
const TO_EDGES: &str = "write its edges as a list, as networkx.write_edgelist does";
const UNPACK: &str = "unpack it first";
const TO_VECTORS: &str = "save the pixels or embeddings as one npy array with a row for each item";
const RECOMPRESS: &str = "unpack it, or compress it with gzip or zstd";

/// An offset, the bytes there, what the file then is, and how to convert it.
#[rustfmt::skip]
const SIGNATURES: &[(usize, &[u8], &str, &str)] = &[
    (0, b"\x89HDF\r\n\x1a\n", "an HDF5 file, as AnnData, Loom and 10x's .h5 are", "load it with h5py or anndata, and save the matrix with numpy.save or scipy.sparse.save_npz"),
    (0, b"MATLAB ", "a MATLAB file", "save the matrix with writematrix, or through scipy.io.loadmat as npy"),
    (0, b"CDF\x01", "a NetCDF file", TO_TABLE),
    (0, b"CDF\x02", "a NetCDF file", TO_TABLE),
    (0, b"ARROW1", "an Arrow or Feather file", "save it as Parquet, or pass the table to the Python package"),
    (0, b"\xff\xff\xff\xff", "an Arrow stream", "save it as Parquet, or pass the table or data set to the Python package"),
    (0, b"Obj\x01", "an Avro file", TO_TABLE),
    (0, b"ORC", "an ORC file", TO_TABLE),
    (0, b"SQLite format 3\0", "an SQLite database", "export the table as CSV"),
    (8, b"DUCK", "a DuckDB database", "export the table as CSV or Parquet"),
    (0, b"X\n\0\0\0", "an RDS file of R", TO_TABLE),
    (0, b"RDX", "an RData file", TO_TABLE),
    (0, b"<stata_dta>", "a Stata file", TO_TABLE),
    (0, b"$FL", "an SPSS file", TO_TABLE),
    (12, b"\xc2\xea\x81\x60", "a SAS file", TO_TABLE),
    (0, b"HEADER RECORD*******", "a SAS transport file", TO_TABLE),
    (0, b"\x80\x02", "a Python pickle", TO_TABLE),
    (0, b"\x80\x03", "a Python pickle", TO_TABLE),
    (0, b"\x80\x04", "a Python pickle", TO_TABLE),
    (0, b"\x80\x05", "a Python pickle", TO_TABLE),
    (8, b"{\"", "a safetensors file", "save the tensor with numpy.save"),
    (0, b"\0\0\x08\x01", "an IDX file, as MNIST's are", TO_VECTORS),
    (0, b"\0\0\x08\x03", "an IDX file, as MNIST's are", TO_VECTORS),
    (0, b"\x93NUMPY", "a NumPy array", "only commands that take a matrix read it"),
    (0, b"PAR1", "a Parquet file", "save the table as CSV"),
    (0, b"\xd0\xcf\x11\xe0", "an old or encrypted Office file, such as .xls or .doc", "save it as xlsx, CSV or docx"),
    (0, b"%PDF-", "a PDF", "only commands that take documents read it"),
    (30, b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet", "an OpenDocument spreadsheet", "save it as xlsx or CSV"),
    (0, b"PK\x03\x04", "a zip archive, or a document that is one", "unpack it, or save the data as CSV"),
    (257, b"ustar", "a tar archive", UNPACK),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive", UNPACK),
    (0, b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (0, b"\x04\x22\x4d\x18", "an LZ4 file", RECOMPRESS),
    (0, b"\xff\x06\0\0sNaPpY", "a Snappy file", RECOMPRESS),
    (0, b"\x1f\x9d", "a .Z file of compress", RECOMPRESS),
    (0, b"\x89PNG", "a PNG image", TO_VECTORS),
    (0, b"\xff\xd8\xff", "a JPEG image", TO_VECTORS),
    (0, b"GIF8", "a GIF image", TO_VECTORS),
    (0, b"II*\0", "a TIFF image", TO_VECTORS),
    (0, b"MM\0*", "a TIFF image", TO_VECTORS),
    (0, b"BM", "a BMP image", TO_VECTORS),
    (8, b"WEBP", "a WebP image", TO_VECTORS),
    (8, b"WAVE", "a WAV recording", TO_VECTORS),
    (4, b"ftyp", "an MP4 video or a HEIF image", TO_VECTORS),
    (0, b"\x7fELF", "a program", "give the data's path"),
];

/// The first word or words of a text in lower case, what it then is, and how to convert it.
#[rustfmt::skip]
const OPENINGS: &[(&[&str], &str, &str)] = &[
    (&["version https://git-lfs"], "a Git LFS pointer, not the data", "fetch the file with git lfs pull"),
    (&["<!doctype html", "<html"], "an HTML page", "if it came from a download, fetch the raw file"),
    (&["```"], "a block of Markdown", "delete the lines of backticks"),
    (&["#1.2", "#1.3"], "a GCT file", "delete its first two lines, and read it with --transpose"),
    (&["@relation"], "an ARFF file", "load it with scipy.io.arff, and save the table as CSV"),
    (&["##fileformat=vcf"], "a VCF file", "export the genotypes as a table, as plink --recode A does"),
    (&["*vertices", "*network"], "a Pajek network", TO_EDGES),
    (&["graph [", "graph[", "graph\n[", "creator \""], "a GML graph", TO_EDGES),
    (&["graph {", "graph g {", "digraph ", "digraph{", "strict graph", "strict digraph"], "a Graphviz graph", TO_EDGES),
    (&["33d32945"], "a SteinLib graph", TO_EDGES),
    (&["p cnf ", "p wcnf "], "a DIMACS formula", "it holds neither sets nor a graph"),
    (&["# vartype=", "#vartype=", "p qubo "], "a QUBO or Ising model, whose linear terms are no edges", "make it a cut by adding a vertex that carries them"),
];

fn refusal(kind: &str, advice: &str) -> String {
    format!("this is {kind}, and cannot be read here; {advice}")
}

/// What to tell the user, if a file that starts with `head` is not text in any encoding.
pub(crate) fn binary(head: &[u8]) -> Option<String> {
    let head = &head[..head.len().min(HEAD_BYTES)];
    if head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff") {
        return None;
    }
    let has_null = head.contains(&0);
    let is_match = |offset: usize, signature: &[u8]| {
        // A short signature of letters can start a text too.
        let is_telling = has_null || !signature.iter().all(u8::is_ascii_graphic) || signature.len() > 4;
        let is_word = signature == b"MATLAB " || signature == b"ustar";
        is_telling
            && (has_null || !is_word)
            && head.get(offset..).is_some_and(|rest| rest.starts_with(signature))
    };
    if let Some((.., kind, advice)) = SIGNATURES.iter().find(|known| is_match(known.0, known.1)) {
        return Some(refusal(kind, advice));
    }
    let is_wide = |first: usize| head.iter().skip(first).step_by(2).take(8).all(|&byte| byte == 0);
    has_null.then(|| match head.len() > 4 && is_wide(0) != is_wide(1) {
        true => UNMARKED.into(),
        false => refusal("binary data of no known kind", "--help lists the formats"),
    })
}

/// What to tell the user, if a text is of a kind that holds no sets, edges or table as they are read here.
pub(crate) fn textual(text: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&text[..text.len().min(HEAD_BYTES)]).to_lowercase();
    let head = head.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let mut body = &head[..];
    while body.starts_with(['%', '#', '*', '\\']) || body.starts_with("c ") || body.starts_with("c\n") {
        body = body.split_once('\n').map_or("", |(_, rest)| rest);
    }
    let opens = |words: &[&str]| words.iter().any(|word| head.starts_with(word) || body.starts_with(word));
    let has_line = |words: &[&str]| head.lines().any(|line| words.iter().any(|word| line.starts_with(word)));
    let has_section = |words: &[&str]| head.lines().any(|line| words.contains(&line));
    let (kind, advice) = if let Some(&(_, kind, advice)) = OPENINGS.iter().find(|known| opens(known.0)) {
        (kind, advice)
    } else if head.starts_with("<?xml")
        || (head.starts_with('<') && (head.contains("</") || head.contains("/>")))
    {
        match () {
            () if head.contains("<testsuite") => {
                ("JUnit's XML", "it has the tests' times, for cover's costs, and not what they cover")
            }
            () if head.contains("<graphml") || head.contains("<gexf") => ("a graph in XML", TO_EDGES),
            () => ("XML", "export the data as CSV"),
        }
    } else if has_line(&["dimension"]) && has_line(&["edge_weight_", "node_coord_", "edge_data_"]) {
        ("a TSPLIB instance", "save the points as CSV, or the edges as a list")
    } else if opens(&["name", "rows"]) && has_section(&["rows"]) {
        ("an MPS model", "only cover reads it")
    } else if opens(&["minimi", "maximi"]) && has_section(&["subject to", "st", "s.t.", "such that"]) {
        ("an LP model", "only cover reads it")
    } else if is_metis(text) {
        ("a METIS graph", "write its edges as a list, with the two ends of one on each line")
    } else {
        return None;
    };
    Some(refusal(kind, advice))
}

/// Whether a text starts as JSON. A name such as `[slow] login:` does not go on like it.
pub(crate) fn is_json(text: &[u8]) -> bool {
    let Some((open, rest)) = text.trim_ascii_start().split_first() else { return false };
    b"[{".contains(open) && rest.trim_ascii_start().first().is_none_or(|next| b"\"[]{}".contains(next))
}

/// Fails if the file is not text.
pub(crate) fn refuse_binary(file: &str, head: &[u8]) -> Result<()> {
    // Wide text needs no mark if the user has named its encoding.
    let is_told = |cause: &String| cause == UNMARKED && !crate::Encoding::current().is_utf8();
    binary(head).filter(|cause| !is_told(cause)).map_or(Ok(()), |cause| Err(Error::new(file, cause)))
}

/// Fails if the text is of a known kind that is not read.
pub(crate) fn refuse_textual(file: &str, text: &[u8]) -> Result<()> {
    textual(text).map_or(Ok(()), |cause| Err(Error::new(file, cause)))
}

/// Whether `n m [format]` stands above a line for each vertex that lists its neighbours, each edge at both ends.
/// Other files of numbers fail this within a few lines.
fn is_metis(text: &[u8]) -> bool {
    let numbers = |line: &[u8]| -> Option<Vec<u64>> {
        str::from_utf8(line).ok()?.split_ascii_whitespace().map(|word| word.parse().ok()).collect()
    };
    let starts = std::iter::once(0).chain(memmem::find_iter(text, b"\n").map(|end| end + 1));
    let lines = starts.map(|start| &text[start..]).filter(|rest| !rest.starts_with(b"%"));
    let mut lines = lines.map(|rest| &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]);
    let header = lines.next().filter(|line| line.len() < 64).and_then(numbers).unwrap_or_default();
    let (vertices, edges, format, weights) = match header[..] {
        [vertices, edges] => (vertices, edges, 0, 1),
        [vertices, edges, format @ (0 | 1 | 10 | 11)] => (vertices, edges, format, 1),
        [vertices, edges, format @ (10 | 11), weights] => (vertices, edges, format, weights),
        _ => return false,
    };
    let (skipped, step) = (if format >= 10 { weights as usize } else { 0 }, 1 + format as usize % 10);
    // The edges that still await their second end, by that end.
    let (mut awaited, mut ends) = (foldhash::HashMap::<u64, u64>::default(), 0);
    for (vertex, line) in (1..).zip(lines) {
        let Some(numbers) = numbers(line) else { return false };
        let mut earlier = 0;
        for &other in numbers.iter().skip(skipped).step_by(step) {
            match other {
                _ if other == 0 || other == vertex || other.max(vertex) > vertices => return false,
                _ if other < vertex => earlier += 1,
                _ => *awaited.entry(other).or_default() += 1,
            }
            ends += 1;
        }
        if awaited.remove(&vertex).unwrap_or(0) != earlier {
            return false;
        }
    }
    edges > 0 && awaited.is_empty() && edges.checked_mul(2) == Some(ends)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_file_is_named_and_never_called_badly_encoded() {
        let tar = [&b"data.csv"[..], &[0; 249], b"ustar\0"].concat();
        for (head, name) in [
            (&b"\x89HDF\r\n\x1a\n\0"[..], "HDF5"),
            (b"\xff\xd8\xff\xe0", "JPEG"),
            (&tar, "tar archive"),
            (b"\x07\0\x01\x02\xfe", "binary data"),
        ] {
            assert!(
                binary(head).is_some_and(|cause| cause.contains(name) && !cause.contains("UTF-8")),
                "{name}"
            );
        }
        for text in
            [&b"BMI,age\n"[..], b"ORCID,name\n", b"MATLAB tests: a b\n", b"gr\xf6\xdfe\n", b"\xff\xfea\0"]
        {
            assert_eq!(binary(text), None);
        }
    }

    #[test]
    fn a_text_of_a_known_kind_is_named() {
        for (text, name) in [
            ("Creator \"igraph\"\ngraph\n[\n", "GML"),
            ("graph [\n node [\n", "GML"),
            ("NAME : a3\nTYPE : TSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE : EUC_2D\n", "TSPLIB"),
            ("#1.2\n2\t2\nName\tDescription\ta\tb\n", "GCT"),
            ("<?xml version=\"1.0\"?>\n<testsuite>\n", "JUnit"),
            ("c a model\np qubo 0 2 2 1\n", "QUBO"),
            ("# vartype=SPIN\n0 0 -5.0\n", "Ising"),
            ("% iris\n@RELATION iris\n", "ARFF"),
            ("* model\nNAME x\nROWS\n N cost\n", "MPS"),
            ("% a path\n3 2\n2\n1 3\n2\n", "METIS"),
            ("3 2 1\r\n2 7\r\n1 7 3 9\r\n2 9\r\n", "METIS"),
        ] {
            assert!(textual(text.as_bytes()).is_some_and(|cause| cause.contains(name)), "{text:?}");
        }
        for text in
            ["3 2\n1 2\n2 3\n", "3 2\n1 2 1\n2 3 1\n", "name,rows\na,1\n", "<s> a\n", "graph: a b\n", ""]
        {
            assert_eq!(textual(text.as_bytes()), None, "{text:?}");
        }
    }
}
