use lp_core::Lists;

use crate::Content;
use crate::cover::{Entries, Format, Instance, Options, Rules, read};

fn model(text: &str) -> crate::Result<Instance> {
    read(&Content::from_bytes("model", text).unwrap(), &Options::default())
}

const LP: &str = "\\ A comment\nMINIMIZE\n cost: 2 a + 2.5e0 b\n + c[1,2] + 0d\nsubject to\n one: a + c[1,2] >= 1\n\
                  two: - a - 1 b - d <= -2\n three : b + c[1,2] + 0 d = 1\nBounds\n 0 <= b <= 1\n d = 1\n\
                  bin\n a d\nGenerals\n b c[1,2]\nsemi-continuous\nEND\n";

const MPS: &str = "* A comment\nNAME\nOBJSENSE\n    MIN\nROWS\n N cost\n G one\n L two\n N spare\n E three\nCOLUMNS\n\
                   m 'MARKER' 'INTORG'\n a cost 2 one 1\n a two -1 spare 7\n b cost 2.5 two -1\n b three 1\n\
                   c[1,2] cost 1 one 1\n c[1,2] three 1\n m 'MARKER' 'INTEND'\n d two -1\nRHS\n rhs one 1 two -2\n\
                   three 1\nBOUNDS\n BV bnd a\n UP b 1\n FX bnd d 1\nENDATA\n";

#[test]
fn both_formats_give_the_model_as_it_is_written() {
    for (text, format) in [(LP, Format::Lp), (MPS, Format::Mps)] {
        for text in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"))] {
            let instance = model(&text).unwrap();
            assert_eq!(instance.format, Some(format));
            assert_eq!(
                instance.entries,
                Entries::ByRow(Lists::from_iter([vec![0, 2], vec![0, 1, 3], vec![1, 2]]))
            );
            assert_eq!(instance.costs, Some(vec![2.0, 2.5, 1.0, 0.0]));
            assert_eq!((instance.rows.get(2), instance.columns.get(2)), ("three".into(), "c[1,2]".into()));
            let (demands, is_exact) = (vec![1, 2, 1], vec![false, false, true]);
            assert_eq!(instance.rules, Rules { demands, is_exact, required: vec![3], forbidden: Vec::new() });
        }
    }
}

#[test]
fn any_other_model_is_refused_at_its_first_odd_row_or_column() {
    for (text, from, to, line, cause) in [
        (LP, "one: a", "one: 3 a", 6, "the row \"one\" has \"a\" with the coefficient 3"),
        (LP, "one: a", "one: a + a", 6, "\"a\" twice"),
        (LP, ">= 1", "<= 1", 6, "upper limit"),
        (LP, ">= 1", ">= 0.5", 6, "no count"),
        (LP, " a d\n", " d\n", 3, "the column \"a\" is continuous"),
        (LP, "b <= 1", "b <= 2", 3, "the column \"b\" lies between 0 and 2"),
        (LP, "MINIMIZE", "Maximize", 3, "the column \"a\" earns 2"),
        (LP, "0d", "0d + 4", 5, "constant"),
        (LP, "0d", "[ d^2 ] / 2", 4, "not linear"),
        (LP, "semi-continuous", "semi-continuous\n a", 17, "special"),
        (LP, "semi-continuous\nEND", "", 15, "cut short"),
        (MPS, "    MIN", "    MAX", 13, "the column \"a\" earns 2"),
        (MPS, "BOUNDS", "RANGES\n r one 1\nBOUNDS", 7, "the row \"one\" has an upper limit"),
        (MPS, "BOUNDS", "QUADOBJ", 24, "QUADOBJ"),
        (MPS, "b three 1", "b four 1", 16, "no \"four\""),
        (MPS, "b three 1", "b b three 1", 16, "no \"b\""),
        (MPS, "UP b 1", "FR b", 15, "between -inf"),
        (MPS, "BOUNDS", " other one 2\nBOUNDS", 24, "\"other\" is a second vector after \"rhs\""),
        (MPS, "FX bnd", "FX other", 27, "second vector"),
        (MPS, "ENDATA", "", 27, "cut short"),
    ] {
        let error = model(&text.replacen(from, to, 1)).unwrap_err();
        assert!(error.cause.contains(cause) && error.line == Some(line), "{to}: {error}");
    }
}

#[test]
fn sets_with_the_names_of_keywords_stay_sets() {
    for text in ["min: a b\nst: b c\n", "min a\nb c\n", "NAME: a\nROWS: b\n", "TN: a b\nSF: b c\n"] {
        assert!(model(text).ok().is_none_or(|instance| instance.format == Some(Format::Sets)), "{text}");
    }
}
