//! What a change to one part of a project does to the verdicts on the others.

use guard_code::diff::{Checked, Goal, Review, Versions};
use guard_core::{Context, Status};

fn review(files: &str, goal: Goal) -> Review {
    let [old, new] = [0, 1].map(|side| {
        let mut parts = files.split("{{");
        let start = parts.next().unwrap().to_owned();
        let text = parts.fold(start, |text, part| {
            let (both, rest) = part.split_once("}}").unwrap();
            text + both.split('|').nth(side).unwrap() + rest
        });
        let file = |file: &str| file.split_once('\n').map(|(path, text)| (path.to_owned(), text.to_owned())).unwrap();
        text.split("### ").skip(1).map(file).collect::<Vec<_>>()
    });
    Review::of(&Versions::of(old, new), goal, &Context::default).unwrap()
}

#[test]
fn each_listed_change_has_its_verdict() {
    let mut wrong = Vec::new();
    for case in include_str!("changes.txt").split("\n=== ").skip(1) {
        let (title, files) = case.split_once('\n').unwrap();
        let review = review(files, Goal::Same);
        let is_right = match title.split_once(' ').unwrap().0.split_once('.') {
            None => review.status() == Some(Status::Proved) && !review.checked.is_empty(),
            Some((module, function)) => {
                let is_it = |it: &&Checked| it.path == format!("{module}.py") && it.function == function;
                review
                    .checked
                    .iter()
                    .filter(is_it)
                    .any(|it| matches!(it.status(), Some(Status::Refuted | Status::Unknown)))
            }
        };
        wrong.extend((!is_right).then(|| format!("{title}: {review}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn to_store_less_may_crash_another_method() {
    let files = "### a.py\nclass A:\n    def load(self):\n        {{self.n = 1|pass}}\n    def get(self):\n        return self.n\n";
    assert_ne!(review(files, Goal::NoNewCrashes).status(), Some(Status::Proved));
}

#[test]
fn a_version_that_python_reads_otherwise_is_an_error() {
    for code in ["def f():\n    {{pass|nonlocal n}}\n", "{{|# coding: latin-1}}\ndef f():\n    return 'é'\n"] {
        assert_eq!(review(&format!("### a.py\n{code}"), Goal::Same).status(), None, "{code}");
    }
}

#[test]
fn a_callback_of_sub_may_return_none() {
    let files = "### a.py\nimport re\ndef blank(match):\n    return {{''|None}}\ndef f(text):\n    return re.sub('a', blank, 'banana')\n";
    let review = review(files, Goal::Same);
    let caller = review.checked.iter().find(|it| it.function == "f").unwrap();
    assert_ne!(caller.status(), Some(Status::Refuted), "{review}");
}
