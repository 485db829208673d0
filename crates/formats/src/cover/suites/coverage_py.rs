//! coverage.py's SQLite database, with a context for each test.

use foldhash::{HashMap, HashSet};
use lp_core::Lists;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB};

use crate::cover::{Instance, Names};
use crate::names::Interner;
use crate::{Content, Result};

/// pytest-cov records each phase of a test in a context of its own.
const PHASES: [&str; 3] = ["|setup", "|run", "|teardown"];
const NO_CONTEXTS: &str = "it does not say which test reached what; run pytest with --cov --cov-context=test";

pub fn is_database(bytes: &[u8]) -> bool {
    bytes.starts_with(b"SQLite format 3\0")
}

/// The sets are the tests. The elements are the lines that they reach, or the branches if those were measured.
pub fn read(content: &Content, is_hitting_set: bool) -> Result<Instance> {
    let fault = |error| content.error(format!("it is no database of coverage.py 5 or later: {error}"));
    let database = open(content.bytes()).map_err(fault)?;
    let contexts = names_by_id(&database, "SELECT id, context FROM context ORDER BY id").map_err(fault)?;
    let (ids, is_pytest) = test_ids(&contexts);
    // A lone context is the label of a whole run.
    if !is_pytest && ids.len() < 2 {
        return Err(content.error(NO_CONTEXTS));
    }
    let mut tests = Interner::default();
    let test_of = ids.into_iter().map(|(context, id)| (context, tests.number(id.as_bytes()))).collect();
    let (pairs, elements) = reached(&database, &test_of).map_err(fault)?;
    let members = Lists::grouped(tests.count(), pairs.iter().copied());
    let mut instance = Instance::of_sets(members, tests.into(), Names::Given(elements), is_hitting_set);
    if !is_pytest {
        let notice =
            "the contexts are not pytest's ids; for names that pytest takes, record with --cov-context=test";
        instance.notices.push(notice.into());
    }
    Ok(instance)
}

fn open(bytes: &[u8]) -> rusqlite::Result<Connection> {
    let mut database = Connection::open_in_memory()?;
    // A view in place of a table could run for ever.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    database.deserialize_read_exact(MAIN_DB, bytes, bytes.len(), true)?;
    Ok(database)
}

fn names_by_id(database: &Connection, query: &str) -> rusqlite::Result<Vec<(i64, String)>> {
    database.prepare(query)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

/// The test of each context that has one, and whether those are pytest's ids.
fn test_ids(contexts: &[(i64, String)]) -> (Vec<(i64, &str)>, bool) {
    let test = |context| PHASES.iter().find_map(|phase| str::strip_suffix(context, phase));
    let named =
        contexts.iter().map(|(id, context)| (*id, context.as_str())).filter(|(_, name)| !name.is_empty());
    // A label of the whole run stands alone for what is reached on import, and in front of each test.
    let labels: HashSet<&str> =
        named.clone().map(|(_, name)| name).filter(|name| test(name).is_none()).collect();
    let of_pytest = named.clone().filter_map(|(id, context)| {
        let test = test(context)?;
        Some((
            id,
            test.split_once('|').filter(|(label, _)| labels.contains(label)).map_or(test, |(_, id)| id),
        ))
    });
    match Vec::from_iter(of_pytest) {
        tests if tests.is_empty() => (named.collect(), false),
        tests => (tests, true),
    }
}

/// Each (test, element), and the elements' names.
type Reached = (Vec<(u32, u32)>, Vec<String>);

fn reached(database: &Connection, test_of: &HashMap<i64, u32>) -> rusqlite::Result<Reached> {
    let paths: HashMap<_, _> = names_by_id(database, "SELECT id, path FROM file")?.into_iter().collect();
    let (mut numbers, mut names, mut pairs) = (HashMap::default(), Vec::new(), Vec::new());
    let mut add = |test: u32, file: i64, line: i64, next: Option<i64>| {
        let element = numbers.entry((file, line, next)).or_insert_with(|| {
            let path = paths.get(&file).map_or("", String::as_str);
            names
                .push(next.map_or_else(|| format!("{path}:{line}"), |next| format!("{path}:{line}->{next}")));
            names.len() as u32 - 1
        });
        pairs.push((test, *element));
    };
    // One of these two tables is empty.
    let mut arcs = database.prepare("SELECT context_id, file_id, fromno, tono FROM arc")?;
    let mut rows = arcs.query([])?;
    while let Some(row) = rows.next()? {
        if let Some(&test) = test_of.get(&row.get(0)?) {
            add(test, row.get(1)?, row.get(2)?, Some(row.get(3)?));
        }
    }
    let mut lines = database.prepare("SELECT context_id, file_id, numbits FROM line_bits")?;
    let mut rows = lines.query([])?;
    while let Some(row) = rows.next()? {
        let Some(&test) = test_of.get(&row.get(0)?) else { continue };
        let (file, bitmap): (_, Vec<u8>) = (row.get(1)?, row.get(2)?);
        for (place, byte) in (0..).zip(bitmap).filter(|&(_, byte)| byte != 0) {
            (0..8).filter(|bit| byte >> bit & 1 == 1).for_each(|bit| add(test, file, 8 * place + bit, None));
        }
    }
    Ok((pairs, names))
}
