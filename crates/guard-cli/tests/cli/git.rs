//! Commands of git against the real program, in a temp directory.

use crate::disk::Project;

const IGNORED_ONCE_TRACKED: &str = "echo 1 > x.log && git add -f x.log && git commit -qm two && git rm -q x.log && \
    git commit -qm three && echo kept > x.log";
const SUBMODULE: &str = "git init -q sub && echo a > sub/a && git -C sub add a && git -C sub commit -qm a && \
    git submodule -q add ./sub sub && git commit -qm sub";

/// Whether a file, a branch, a stash or the index still holds the word `kept`.
fn is_kept(project: &Project) -> bool {
    project.try_run("(grep -rh --exclude-dir=.git kept .; git log --all -p; git diff --cached) | grep -q kept")
}

#[test]
fn what_git_really_loses_is_asked_about() {
    let recursing = format!("{SUBMODULE} && git config submodule.recurse true && echo kept > sub/a");
    let moved = format!("{SUBMODULE} && cd sub && git checkout -q --detach && echo kept > a && git commit -qam b");
    let aside = "git checkout -qb other && echo 1 > x.log && git add -f x.log && git commit -qm two && \
        git checkout -q main && echo kept > x.log";
    let detached = "git worktree add -qd build/w && cd build/w && echo kept > src/a.py && git commit -qam two";
    for (change, command) in [
        (aside, "git branch new other && git checkout new"),
        (aside, "git cherry-pick ..other"),
        (detached, "git worktree remove build/w"),
        (detached, "git -C build/w switch --orphan new"),
        ("echo kept > new && git add new && rm new", "git rm -f --cached new"),
        ("echo tmp >> .gitignore && mkdir tmp && echo kept > tmp/n", "git stash -u && git clean -fd"),
        (
            "git init -q inner && git -C inner commit -qm a --allow-empty && echo kept > inner/n",
            "git stash -u && git clean -ffd",
        ),
        ("echo kept > src/a.py && git update-index --assume-unchanged src/a.py", "git stash && git reset --hard"),
        (&recursing, "git stash && git reset --hard"),
        (&moved, "git submodule update"),
        ("rm src/a.py && mkdir src/a.py && echo kept > src/a.py/n", "git stash"),
        ("rm -r docs && echo kept > docs", "git stash push -m x"),
        ("echo 1 > x.log && git add -f x.log && git stash -q && echo kept > x.log", "git stash pop"),
        (IGNORED_ONCE_TRACKED, "git bisect start HEAD HEAD~2"),
        (IGNORED_ONCE_TRACKED, "git rebase --no-ff HEAD~2"),
        (IGNORED_ONCE_TRACKED, "git cherry-pick HEAD~2..HEAD~"),
        ("echo kept > src/a.py && git commit -qam two", "git rebase --onto HEAD~ HEAD"),
        ("echo kept > src/a.py && git add src && echo b > src/a.py", "git reset"),
        ("echo kept > new && git add new && rm new", "git restore --staged new"),
    ] {
        let project = Project::new(&[]);
        project.run(change);
        project.expect("asks", &[command]);
        assert!(is_kept(&project), "{change}");
        project.try_run(command);
        assert!(!is_kept(&project), "{command} loses nothing after {change}");
    }
}

#[test]
fn a_file_in_the_place_of_a_folder_is_discarded_with_a_path_under_it() {
    let project = Project::new(&[]);
    project.run("rm -r docs && echo kept > docs");
    project.expect("refuted", &["git checkout docs/b.md"]);
}

#[test]
fn the_same_commands_are_proved_where_they_lose_nothing() {
    let project = Project::new(&[]);
    project.run(&format!("{SUBMODULE} && git branch base && git commit -qm two --allow-empty"));
    project.expect("proved", &["git reset --hard", "git stash drop", "git branch -D base", "git submodule update"]);
    project
        .run("echo 1 > src/a.py && git stash -q && echo 2 > docs/b.md && git add docs && echo 3 > x.log && echo 4 > n");
    project.expect(
        "proved",
        &[
            "git stash && git reset --hard",
            "git stash -u && git clean -fd",
            "git stash pop",
            "git bisect start HEAD HEAD~2",
            "git rebase base",
            "git rebase --onto base~ base",
            "git reset",
            "git restore --staged docs",
        ],
    );
}

#[test]
fn only_what_is_sure_to_be_lost_refutes() {
    let project = Project::new(&[]);
    project.run("git checkout -qb lone && git commit -qm two --allow-empty && git branch twin && git checkout -q main");
    project.run("echo 1 > src/a.py && git stash -q && echo 2 > src/a.py && echo 3 > notes.txt");
    project.expect("proved", &["git branch -D lone"]);
    project.expect("refuted", &["git branch -D lone twin", "git stash clear", "git reset --hard", "git clean -fd"]);
    project.expect(
        "asks",
        &[
            "git commit -am x && git checkout .",
            "git add -A && git commit -m x && git reset --hard",
            "git branch -D lone && git branch -D twin",
            "git clean -fd -e notes.txt",
        ],
    );
}

#[test]
fn a_hook_is_the_projects_code() {
    let project = Project::new(&[]);
    project.run("git worktree add -q inner");
    project.expect("proved", &["git commit -am x"]);
    project.write(".git/hooks/pre-commit", "#!/bin/sh\n");
    project.expect("runs-code", &["git commit -am x", "git -C inner commit -am x"]);
    project.expect("proved", &["git add .", "git status"]);
    project.run("rm .git/hooks/pre-commit && git config core.hooksPath .husky");
    project.expect("runs-code", &["git commit -am x"]);
}

#[test]
fn a_work_tree_that_the_command_makes_holds_nothing_to_lose() {
    let project = Project::new(&[]);
    let made = ["git clone https://a.example/r new", "git worktree add new", "git init new"];
    for start in made {
        project.expect("proved", &[&format!("{start} && cd new && git switch v1 && git stash && git reset")]);
    }
}
