use super::*;
use crate::extract::tests::zip;

/// The ids below the input with their texts, the ids that gave no text, and all the rest.
fn read_one(name: &str, bytes: &[u8], per_folder: bool) -> (Vec<String>, Vec<String>, Submissions) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let found = read(std::slice::from_ref(&path), &Options::default(), per_folder).unwrap();
    let below = |id: &str| id[path.as_os_str().len()..].to_owned();
    let documents = found.documents.iter().map(|one| format!("{}: {}", below(&one.id), one.text.trim()));
    (documents.collect(), found.unreadable.iter().map(|one| below(&one.id)).collect(), found)
}

fn class() -> Vec<u8> {
    zip(&[
        ("class/", b""),
        ("class/Bo_7_assignsubmission_onlinetext_/onlinetext.html", b"<p>typed"),
        ("class/Bo_7_assignsubmission_file_/essay.txt", b"essay"),
        ("class/Bo_7_assignsubmission_file_/old.rtf", br"{\rtf1}"),
        ("class\\Al\\work.zip", &zip(&[("a/b.md", b"inner")])),
        ("class/Cy/photo.jpg", b"\xff\xd8\xff"),
        ("class/late.txt", b"late"),
        ("class/.DS_Store", b"\0"),
        ("__MACOSX/class/._late.txt", b"\0"),
    ])
}

#[test]
fn each_member_of_an_archive_is_a_document() {
    let (documents, unreadable, found) = read_one("upload", &class(), false);
    assert_eq!(documents.len(), 4);
    assert_eq!([&documents[0], &documents[3]], ["/class/Al/work.zip/a/b.md: inner", "/class/late.txt: late"]);
    assert_eq!(unreadable, ["/class/Bo_7_assignsubmission_file_/old.rtf", "/class/Cy/photo.jpg"]);
    assert!(found.looks_per_folder);
}

#[test]
fn each_students_folders_are_one_document() {
    let (documents, unreadable, found) = read_one("upload.zip", &class(), true);
    let joined = "/class/Bo_7_assignsubmission_file_: essay\n\n###\n\ntyped";
    assert_eq!(documents, ["/class/Al: inner", joined, "/class/late.txt: late"]);
    assert_eq!(unreadable, ["/class/Cy"]);
    assert!(found.unread().next().unwrap().cause.contains("not read: old.rtf: it is RTF"));
}

#[test]
fn the_folder_around_a_class_of_single_files_is_no_student() {
    let class = zip(&[("class/al.txt", b"one"), ("class/bo.txt", b"two")]);
    assert_eq!(read_one("a.zip", &class, true).0, ["/class/al.txt: one", "/class/bo.txt: two"]);
}

#[test]
fn archives_past_the_limits_are_refused() {
    let cause = |bytes: &[u8]| read_one("a.zip", bytes, false).2.unreadable[0].error.cause.with_flags();
    let nested = (0..4).fold(b"text".to_vec(), |inner, _| zip(&[("a", &inner)]));
    assert!(cause(&nested).contains("nested over 3 deep"));
    let blanks = zip(&[("a.txt", &vec![b' '; 1 << 24])]);
    let names: Vec<_> = (0..17).map(|number| number.to_string()).collect();
    let bomb = zip(&Vec::from_iter(names.iter().map(|name| (&**name, &blanks[..]))));
    assert!(cause(&bomb).contains("expands more than 200 times"));
    assert!(cause(&class()[..200]).contains("damaged"));
}

#[test]
fn a_students_readme_is_read_beside_tables() {
    let class = tempfile::tempdir().unwrap();
    std::fs::create_dir(class.path().join("al")).unwrap();
    std::fs::write(class.path().join("al/README.md"), "my report").unwrap();
    std::fs::write(class.path().join("al/results.csv"), "x,y\n1,2\n").unwrap();
    let found = read(&[class.path().to_owned()], &Options::default(), true).unwrap();
    assert!(found.documents[0].text.starts_with("my report"));
}
