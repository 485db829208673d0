//! Short names for long paths.

use std::path::is_separator;

use foldhash::{HashMap, HashSet};

/// Each id without the folders that all of them lie in, and without what Moodle adds to a student's name. They stay
/// distinct. With `keeps_folder`, the last of those folders stays, which tells sources from submissions.
pub(super) fn short<'a>(
    ids: impl IntoIterator<Item = &'a str>,
    keeps_folder: bool,
) -> HashMap<&'a str, &'a str> {
    let ids: HashSet<&str> = ids.into_iter().collect();
    let folder_of = |path: &'a str| {
        &path[..path.trim_end_matches(is_separator).rfind(is_separator).map_or(0, |end| end + 1)]
    };
    let mut folder = ids.iter().next().map_or("", |id| folder_of(id));
    for id in &ids {
        while !id.starts_with(folder) {
            folder = folder_of(folder);
        }
    }
    let start = if keeps_folder { folder_of(folder) } else { folder }.len();
    let student = |id: &'a str| {
        let name = formats::submissions::moodle_student(&id[start..])?;
        Some(name.rsplit_once('_').map_or(name, |(name, _number)| name))
    };
    let mut uses = HashMap::<&str, usize>::default();
    ids.iter().for_each(|id| *uses.entry(student(id).unwrap_or(&id[start..])).or_default() += 1);
    ids.iter().map(|&id| (id, student(id).filter(|name| uses[name] == 1).unwrap_or(&id[start..]))).collect()
}

/// A distinct name of a file for each name, safe on every system.
pub(super) fn files<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    const MAX_LETTERS: usize = 48;
    let mut taken = HashSet::default();
    let file = |name: &str| {
        let safe = |letter: char| if letter.is_alphanumeric() || letter == '-' { letter } else { '_' };
        let stem: String = name.chars().take(MAX_LETTERS).map(safe).collect();
        let mut spellings =
            std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        spellings.find(|spelling| taken.insert(spelling.to_lowercase())).unwrap_or_default() + ".html"
    };
    names.map(file).collect()
}

#[test]
fn names_are_short_and_distinct() {
    let shortened = |ids: &[&'static str], keeps_folder| {
        let names = short(ids.iter().copied(), keeps_folder);
        Vec::from_iter(ids.iter().map(|id| names[id]))
    };
    assert_eq!(shortened(&["/x/class/ab/e.pdf", "/x/class/ac.txt"], false), ["ab/e.pdf", "ac.txt"]);
    assert_eq!(shortened(&["/x/old/a.txt"], true), ["old/a.txt"]);
    assert_eq!(shortened(&["7", "/a/b", ""], false), ["7", "/a/b", ""]);
    let moodle =
        ["z/Al B_1_assignsubmission_file_/e", "z/Cy_2_assignsubmission_", "z/Cy_3_assignsubmission_"];
    assert_eq!(shortened(&moodle, false), ["Al B", &moodle[1][2..], &moodle[2][2..]]);
    assert_eq!(files(["../a b", "../A.b"].into_iter()), ["___a_b.html", "___A_b-2.html"]);
}
