//! The tests' times, from a report in JUnit's XML.

use foldhash::HashMap;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::cover::{Names, checked_cost};
use crate::{Content, Message, Result, excerpt};

/// Times are written to the millisecond, so a time of 0 stands for up to this much.
const SHORTEST_TIME: f64 = 0.0005;

pub fn is_report(text: &str) -> bool {
    text.trim_start().starts_with('<') && text.contains("<testsuite")
}

/// The time of each of the `tests`. The report may have others, which reached nothing that was measured.
pub fn read(content: &Content, tests: &Names, notices: &mut Vec<Message>) -> Result<Vec<f64>> {
    let cases = cases(content)?;
    // A test may go by the end of its case's name: without pytest's --junit-prefix, or without its class.
    // Each such end has the number of parts left out, and the time of the cases that leave out fewest.
    let mut times: HashMap<&str, (usize, f64)> = HashMap::default();
    for Case { name, class_length, time } in &cases {
        let starts = name[..*class_length].match_indices('.').map(|(dot, _)| dot + 1);
        for (left_out, start) in [0].into_iter().chain(starts).enumerate() {
            let best = times.entry(&name[start..]).or_insert((left_out, 0.0));
            if left_out < best.0 {
                *best = (left_out, *time);
            } else if left_out == best.0 {
                best.1 += time;
            }
        }
    }
    let time_of = |test: usize| {
        let id = tests.get(test);
        let found = times.get(dotted(&id).as_str()).or_else(|| times.get(&*id)).map(|&(_, time)| time);
        found.ok_or_else(|| {
            content
                .error(format!("{} has no time; record the coverage and the times in one run", excerpt(&*id)))
        })
    };
    let mut costs = (0..tests.count()).map(time_of).collect::<Result<Vec<_>>>()?;
    let least =
        costs.iter().filter(|&&time| time > 0.0).fold(SHORTEST_TIME, |least, time| least.min(time / 2.0));
    let instant = costs.iter_mut().filter(|time| **time == 0.0).map(|time| *time = least).count();
    if instant > 0 {
        notices.push(format!("a time of 0, which {instant} of the tests have, counts as {least} s").into());
    }
    Ok(costs)
}

struct Case {
    /// The class and the name, with a dot between them.
    name: String,
    /// The bytes of the class and that dot.
    class_length: usize,
    time: f64,
}

fn cases(content: &Content) -> Result<Vec<Case>> {
    let text = content.text()?;
    let (mut reader, mut cases, mut depth) = (Reader::from_str(&text), Vec::new(), 0);
    loop {
        let place = reader.buffer_position() as usize;
        let fault = |cause: String| content.error(cause).at_offset(text.as_bytes(), place);
        let event = reader.read_event().map_err(|error| fault(format!("the XML is damaged: {error}")))?;
        depth += i64::from(matches!(event, Event::Start(_))) - i64::from(matches!(event, Event::End(_)));
        match event {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == "testcase" => {
                cases.push(case(&tag).map_err(fault)?);
            }
            Event::Eof if depth > 0 => {
                return Err(fault("the XML does not end; is the file cut short?".into()));
            }
            Event::Eof => return Ok(cases),
            _ => {}
        }
    }
}

fn case(tag: &BytesStart) -> std::result::Result<Case, String> {
    let [mut class, mut name, mut time] = [const { String::new() }; 3];
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(|error| format!("the XML is damaged: {error}"))?;
        let field = match attribute.key.as_ref() {
            "classname" => &mut class,
            "name" => &mut name,
            "time" => &mut time,
            _ => continue,
        };
        let value = attribute.normalized_value(XmlVersion::Implicit1_0);
        *field = value.map_err(|error| format!("the XML is damaged: {error}"))?.into_owned();
    }
    // A skipped test may have no time, and Maven groups the thousands.
    let time = match time.trim() {
        "" => Ok(0.0),
        text if text.contains('.') && text.rfind(',') < text.find('.') => text.replace(',', "").parse(),
        text => text.parse(),
    }
    .map_err(|_| format!("the time of {} is {}, not a number", excerpt(&name), excerpt(&time)))?;
    class.extend((!class.is_empty()).then_some('.'));
    Ok(Case { class_length: class.len(), name: class + &name, time: checked_cost(time)? })
}

/// pytest's id as its report spells it: `tests/a.py::B::c[x::y]` is `tests.a.B.c[x::y]`.
fn dotted(id: &str) -> String {
    let (address, parameters) = id.split_at(id.find('[').unwrap_or(id.len()));
    let Some((path, names)) = address.split_once("::") else { return id.into() };
    let module = path.strip_suffix(".py").unwrap_or(path).replace('/', ".");
    format!("{module}.{}{parameters}", names.replace("::", "."))
}
