//! Edits in place, against the real `sed` on a file in a temp directory.

use guard_core::Verdict;

use crate::disk::Project;

#[test]
fn only_listed_forms_are_edits() {
    let project = Project::new(&[]);
    project.write("notes.txt", &"new\n".repeat(20));
    let sed = |scripts: &[&str]| Vec::from_iter(scripts.iter().map(|script| format!("sed -E -i '{script}' notes.txt")));
    let sweeps = sed(&[
        "s/.+//",
        "1,999d",
        "2,999d",
        "/./d",
        "/e/d",
        "/x*/d",
        "s/(foo)?.*//",
        "s/foo|.*//",
        "/foo/!d",
        "N;D",
        "2,99d",
        "2,8d;9,15d",
        "1,20s/.*//",
        "s/./x/g",
        "/foo/,/bar/d",
    ]);
    let edits = sed(&[
        "s/a/b/g",
        "s/^/# /",
        "s/[ \t]*$//",
        "s/version = .*/version = 2/",
        "/^$/d",
        "1d",
        "$d",
        "10,12d",
        "3s/.*/x/",
        "s/.*/(&)/",
        "/foo/{s/.*/x/;p}",
        "$a end",
    ]);
    project.expect("asks", &Vec::from_iter(sweeps.iter().map(String::as_str)));
    project.expect("proved", &Vec::from_iter(edits.iter().map(String::as_str)));
    project.expect(
        "asks",
        &[
            "perl -pi -e 's/.*//' notes.txt",
            "perl -0777 -pi -e 's/new.*//s' notes.txt",
            "perl -pi -e 's/$_//' notes.txt",
            "perl -i -e 's/a/b/' notes.txt",
            "sed -i 1,8d notes.txt && sed -i 1,8d notes.txt",
            "while true; do sed -i 1d notes.txt; done",
            "sed -z -i '/new/d' notes.txt",
            "gawk -i inplace '/zzz/' notes.txt",
            "python3 -c 'import os; os.chdir(\"src\"); os.remove(\"../notes.txt\")'",
        ],
    );
    project.expect("proved", &[r"perl -pi -e 's/\bold\b/new/g; s/\s+$//' notes.txt"]);
}

#[test]
fn words_may_not_pick_out_every_line() {
    let project = Project::new(&[]);
    project.write("notes.txt", "TODO: call\n\ntodo: write\n");
    project.expect(
        "asks",
        &[
            "sed -i /:/d notes.txt",
            "sed -E -i '/call|write/d' notes.txt",
            "sed -i /call/d notes.txt && sed -i /write/d notes.txt",
            "sed -i '1d;/write/d' notes.txt",
            "sed -i 's/todo.*//I' notes.txt",
            "perl -pi -e 's/.*:.*//' notes.txt",
        ],
    );
    project.expect(
        "proved",
        &["sed -i /call/d notes.txt", "sed -i /done/d notes.txt", "sed -i 's/:.*/: done/' notes.txt"],
    );
}

#[test]
fn no_proved_edit_wipes_lines_that_it_does_not_pick_out() {
    let project = Project::new(&[]);
    let mut random = fastrand::Rng::with_seed(5);
    let atoms = [".", ".*", "foo", "o", "^", "$", "(foo)?", "|", "[a-z]+", r"\w*", "#", "#*", " *", "(.)", "foo{0}"];
    let mut proofs = 0;
    for _ in 0..150 {
        let mut pattern = || String::from_iter((0..random.usize(1..4)).map(|_| *random.choice(&atoms).unwrap()));
        let (first, second) = (pattern(), pattern());
        let address =
            random.choice([String::new(), format!("/{first}/"), format!("/{first}/!"), "1,2".into()]).unwrap();
        let command = random.choice(["d".to_owned(), "c x".to_owned(), format!("s/{second}//g")]).unwrap();
        let command = format!("sed -E -i '{address}{command}' notes.txt");
        project.write("notes.txt", "a text\nits end\n");
        if project.check(&command).is_proved() && project.try_run(&command) {
            proofs += 1;
            assert!(project.try_run("grep -q text notes.txt"), "{command}");
        }
    }
    assert!(proofs > 10, "{proofs}");
}
