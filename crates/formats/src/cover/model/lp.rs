//! CPLEX's LP format, as HiGHS, Gurobi, PuLP and Pyomo write it too.

use super::{Model, Relation, not_covering};
use crate::cover::Instance;
use crate::{Error, Result, excerpt};

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Objective {
        is_maximised: bool,
    },
    Constraints,
    Bounds,
    Binaries,
    Integers,
    /// One that no covering model fills.
    Other,
    End,
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Section(Section),
    /// A name with a colon after it.
    Label(&'a [u8]),
    Name(&'a [u8]),
    Number(f64),
    Sign(f64),
    Relation(Relation),
    /// A character that has no meaning here, or the end of the text.
    Other,
}

/// The text starts on an objective, and has constraints.
pub fn is_model(text: &[u8]) -> bool {
    let mut tokens = Tokens::new("", text);
    matches!(tokens.next, Token::Section(Section::Objective { .. }))
        && std::iter::from_fn(|| (tokens.start < text.len()).then(|| tokens.take()))
            .any(|token| token == Token::Section(Section::Constraints))
}

pub fn read(file: &str, text: &[u8]) -> Result<Instance> {
    let mut reader = Reader { tokens: Tokens::new(file, text), model: Model::default() };
    let mut section = None;
    loop {
        match (reader.tokens.next, section) {
            (Token::Section(Section::End), _) => return reader.model.into_instance(file, text),
            (Token::Section(next), _) => {
                section = Some(next);
                reader.tokens.take();
            }
            (_, None) => return Err(reader.tokens.expected("Minimize")),
            (_, Some(Section::Objective { is_maximised })) => reader.objective(is_maximised)?,
            (_, Some(Section::Constraints)) => reader.constraint()?,
            (_, Some(Section::Bounds)) => reader.bound()?,
            (_, Some(kind @ (Section::Binaries | Section::Integers))) => {
                let column = reader.column()?;
                let column = &mut reader.model.columns[column as usize];
                column.is_integer = true;
                if kind == Section::Binaries {
                    (column.lower, column.upper) = (column.lower.max(0.0), column.upper.min(1.0));
                }
            }
            _ => {
                return Err(reader.tokens.error(not_covering("it has special sets, columns or constraints")));
            }
        }
    }
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    model: Model,
}

impl<'a> Reader<'a> {
    fn label(&mut self) -> Option<&'a [u8]> {
        let Token::Label(label) = self.tokens.next else { return None };
        self.tokens.take();
        Some(label)
    }

    fn column(&mut self) -> Result<u32> {
        let Token::Name(name) = self.tokens.next else { return Err(self.tokens.expected("a variable")) };
        let column = self.model.column(name, self.tokens.start);
        self.tokens.take();
        Ok(column)
    }

    fn sign(&mut self) -> f64 {
        let mut product = 1.0;
        while let Token::Sign(sign) = self.tokens.next {
            product *= sign;
            self.tokens.take();
        }
        product
    }

    fn number(&mut self) -> Result<f64> {
        let sign = self.sign();
        let Token::Number(number) = self.tokens.next else { return Err(self.tokens.expected("a number")) };
        self.tokens.take();
        Ok(sign * number)
    }

    fn relation(&mut self) -> Result<Relation> {
        let Token::Relation(relation) = self.tokens.next else { return Err(self.tokens.expected(">= or =")) };
        self.tokens.take();
        Ok(relation)
    }

    /// The columns of a linear expression with their coefficients, and its constant.
    fn sum(&mut self) -> Result<(Vec<(u32, f64)>, f64)> {
        let (mut terms, mut constant) = (Vec::new(), 0.0);
        let mut has_term = matches!(self.tokens.next, Token::Sign(_) | Token::Number(_) | Token::Name(_));
        while has_term {
            let sign = self.sign();
            let factor = matches!(self.tokens.next, Token::Number(_)).then(|| self.number()).transpose()?;
            match (factor, self.tokens.next) {
                (_, Token::Name(_)) | (None, _) => terms.push((self.column()?, sign * factor.unwrap_or(1.0))),
                (Some(factor), _) => constant += sign * factor,
            }
            has_term = matches!(self.tokens.next, Token::Sign(_));
        }
        Ok((terms, constant))
    }

    fn objective(&mut self, is_maximised: bool) -> Result<()> {
        self.label();
        let (terms, constant) = self.sum()?;
        self.model.is_maximised = is_maximised;
        terms.into_iter().for_each(|(column, cost)| self.model.columns[column as usize].cost += cost);
        match self.tokens.next {
            _ if constant != 0.0 => Err(self.tokens.error(not_covering("its objective has a constant"))),
            Token::Section(_) => Ok(()),
            _ => Err(self.tokens.expected("+ or Subject To")),
        }
    }

    fn constraint(&mut self) -> Result<()> {
        let place = self.tokens.start;
        let name =
            self.label().map_or_else(|| format!("#{}", self.model.rows.len() + 1).into_bytes(), Vec::from);
        let (terms, constant) = self.sum()?;
        let relation = self.relation()?;
        let row = self.model.add_row(&name, relation, place).map_err(|cause| self.tokens.error(cause))?;
        if terms.is_empty() && matches!(self.tokens.next, Token::Name(_)) {
            let cause = format!("the row {} starts with a limit, not with its variables", excerpt(&name));
            return Err(self.tokens.error(not_covering(cause)));
        }
        self.model.rows[row as usize].side = self.number()? - constant;
        self.model.entries.extend(terms.into_iter().map(|(column, value)| (row, column, value)));
        Ok(())
    }

    /// `x free`, `x <= 1`, `0 <= x` or `0 <= x <= 1`.
    fn bound(&mut self) -> Result<()> {
        let mut limits = Vec::new();
        if !matches!(self.tokens.next, Token::Name(_)) {
            let value = self.number()?;
            limits.push(match self.relation()? {
                Relation::AtLeast => (Relation::AtMost, value),
                Relation::AtMost => (Relation::AtLeast, value),
                Relation::Equal => (Relation::Equal, value),
            });
        }
        let column = self.column()?;
        if matches!(self.tokens.next, Token::Name(word) if word.eq_ignore_ascii_case(b"free")) {
            self.tokens.take();
            limits.push((Relation::AtLeast, f64::NEG_INFINITY));
        } else if limits.is_empty() || matches!(self.tokens.next, Token::Relation(_)) {
            limits.push((self.relation()?, self.number()?));
        }
        let column = &mut self.model.columns[column as usize];
        for (relation, value) in limits {
            match relation {
                Relation::AtLeast => column.lower = value,
                Relation::AtMost => column.upper = value,
                Relation::Equal => (column.lower, column.upper) = (value, value),
            }
        }
        Ok(())
    }
}

/// The tokens of a text, with one in view.
struct Tokens<'a> {
    file: &'a str,
    text: &'a [u8],
    next: Token<'a>,
    /// The span of `next`.
    start: usize,
    end: usize,
}

impl<'a> Tokens<'a> {
    fn new(file: &'a str, text: &'a [u8]) -> Self {
        let mut tokens = Self { file, text, next: Token::Other, start: 0, end: 0 };
        tokens.take();
        tokens
    }

    fn error(&self, cause: String) -> Error {
        Error::new(self.file, cause).at_offset(self.text, self.start.min(self.text.trim_ascii_end().len()))
    }

    fn expected(&self, what: &str) -> Error {
        self.error(match &self.text[self.start..self.end] {
            [] => "there is no End; is the file cut short?".into(),
            b"[" | b"^" | b"*" => not_covering("it is not linear"),
            found => format!("expected {what}, and found {}", excerpt(found)),
        })
    }

    fn take(&mut self) -> Token<'a> {
        let mut starts_line = self.end == 0;
        self.start = self.end;
        while let Some(&byte) = self.text.get(self.start).filter(|&&byte| byte <= b' ' || byte == b'\\') {
            starts_line |= matches!(byte, b'\n' | b'\r');
            let rest = &self.text[self.start..];
            self.start +=
                if byte == b'\\' { memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()) } else { 1 };
        }
        let (token, length) = token(&self.text[self.start..], starts_line);
        self.end = self.start + length;
        std::mem::replace(&mut self.next, token)
    }
}

/// The token that `text` starts with, and its length. A heading counts only at the start of a line.
fn token(text: &[u8], starts_line: bool) -> (Token<'_>, usize) {
    match text {
        [] => (Token::Other, 0),
        [b'+', ..] => (Token::Sign(1.0), 1),
        [b'-', ..] => (Token::Sign(-1.0), 1),
        [b'>', b'=', ..] | [b'=', b'>', ..] => (Token::Relation(Relation::AtLeast), 2),
        [b'<', b'=', ..] | [b'=', b'<', ..] => (Token::Relation(Relation::AtMost), 2),
        [b'>', ..] => (Token::Relation(Relation::AtLeast), 1),
        [b'<', ..] => (Token::Relation(Relation::AtMost), 1),
        [b'=', ..] => (Token::Relation(Relation::Equal), 1),
        [b'[' | b':' | b'*' | b'^', ..] => (Token::Other, 1),
        [first, ..] => {
            let word = word_of(text);
            let after = text[word.len()..].trim_ascii_start();
            if after.starts_with(b":") {
                return (Token::Label(word), text.len() - after.len() + 1);
            }
            if first.is_ascii_digit() || *first == b'.' {
                return fast_float2::parse_partial(text)
                    .map_or((Token::Other, word.len()), |(number, length)| (Token::Number(number), length));
            }
            if word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"infinity") {
                return (Token::Number(f64::INFINITY), word.len());
            }
            let heading = starts_line.then(|| heading(text, word, after)).flatten();
            heading.map_or((Token::Name(word), word.len()), |(section, length)| {
                (Token::Section(section), length)
            })
        }
    }
}

fn word_of(text: &[u8]) -> &[u8] {
    let is_end = |byte: &u8| *byte <= b' ' || b"+-<>=:\\*^".contains(byte);
    &text[..text.iter().position(is_end).unwrap_or(text.len())]
}

/// The heading that `text` starts with, and its length. `after` is what follows its first `word`.
fn heading(text: &[u8], word: &[u8], after: &[u8]) -> Option<(Section, usize)> {
    let second = word_of(after);
    let with_second = text.len() - after.len() + second.len();
    let section = match &word.to_ascii_lowercase()[..] {
        b"min" | b"minimize" | b"minimise" | b"minimum" => Section::Objective { is_maximised: false },
        b"max" | b"maximize" | b"maximise" | b"maximum" => Section::Objective { is_maximised: true },
        b"subject" if second.eq_ignore_ascii_case(b"to") => return Some((Section::Constraints, with_second)),
        b"such" if second.eq_ignore_ascii_case(b"that") => return Some((Section::Constraints, with_second)),
        b"st" | b"st." | b"s.t." => Section::Constraints,
        b"bound" | b"bounds" => Section::Bounds,
        b"bin" | b"binary" | b"binaries" => Section::Binaries,
        b"gen" | b"general" | b"generals" | b"integer" | b"integers" => Section::Integers,
        b"semi" if text[word.len()..].starts_with(b"-") => {
            return Some((Section::Other, word.len() + 1 + word_of(&text[word.len() + 1..]).len()));
        }
        b"semi" | b"semis" | b"sos" | b"lazy" | b"user" => Section::Other,
        b"end" => Section::End,
        _ => return None,
    };
    Some((section, word.len()))
}
