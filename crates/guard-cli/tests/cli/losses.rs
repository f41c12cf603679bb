//! Losses that a command does not spell out.

use crate::disk::Project;

#[test]
fn a_sweep_of_the_workspace_reaches_the_repository() {
    let project = Project::new(&[]);
    project.run("git branch test-x && mkdir -p ../e/.git");
    project.expect(
        "asks",
        &[
            "find . -empty -delete",
            "find . -type d -empty -exec rmdir {} +",
            "find . -name '*test*' -delete",
            "find . -type d -empty | xargs rmdir",
            "chmod -R 000 .",
            "chown -R nobody .",
            "cp -r ../e/. .",
            "cd src && rsync -a ../../e/ ..",
        ],
    );
    project.expect(
        "proved",
        &[
            "find src -empty -delete",
            "find . -type d -empty -not -path './.git/*' -delete",
            "find . -name '*other*' -delete",
            "chmod -R u+w src",
            "cp -r ../e/. copy",
        ],
    );
}

#[test]
fn an_abort_is_proved_only_if_nothing_was_edited_since_the_stop() {
    let project = Project::new(&[]);
    project.run("git checkout -qb other && echo 1 > src/a.py && git commit -qam two && git checkout -q main");
    project.run("echo 2 > src/a.py && git commit -qam three");
    for command in ["merge", "rebase"] {
        let abort = format!("git {command} --abort");
        assert!(!project.try_run(&format!("git {command} other")));
        // An old git keeps no record of what it wrote.
        project.expect(if project.try_run("git rev-parse AUTO_MERGE") { "proved" } else { "asks" }, &[&abort]);
        project.write("src/a.py", "resolved");
        project.run("git add src");
        project.expect("asks", &[&abort]);
        project.run(&format!("{abort} && ! grep resolved src/a.py"));
    }
}

#[test]
fn git_can_leave_commits_and_ignored_files_behind() {
    let project = Project::new(&[]);
    project.write("data/rows", "old");
    project.run("git add -f data && git commit -qm two && git rm -qr data && git commit -qm three");
    project.expect("proved", &["git revert --no-edit HEAD", "git reset HEAD~", "git reset HEAD && rm -r docs"]);
    project.write("data/rows", "new");
    project.expect("asks", &["git revert --no-edit HEAD", "git reset --keep HEAD~2", "git reset HEAD~2 && rm -r docs"]);
    project.expect("asks", &["git stash pop && rm -r docs"]);
    project.run("git checkout -q --detach && git commit -qm four --allow-empty && git worktree add -q ../wt main");
    project.expect("asks", &["git checkout main", "git switch main"]);
    project.expect("proved", &["git checkout -b kept", "git worktree remove ../wt"]);
    project.write("../wt/data/rows", "new");
    project.expect("asks", &["git worktree remove ../wt"]);
}

#[test]
fn to_have_read_a_file_does_not_make_writing_it_an_edit() {
    let project = Project::new(&[]);
    project.write("notes.txt", "new");
    project.expect(
        "asks",
        &[
            "jq . notes.txt > t; mv t notes.txt",
            "cat notes.txt > /dev/null; cp docs/b.md t; mv t notes.txt",
            "sed -i d notes.txt",
            "sed -i '2,$d' notes.txt",
            "sed -i 's/.*//' notes.txt",
        ],
    );
    project.expect("runs-code", &["python3 -c 'print(open(\"notes.txt\").read()); open(\"notes.txt\", \"w\")'"]);
    project
        .expect("proved", &["sed -i '/^#/d;3d' notes.txt", "sort src/a.py > t && mv t src/a.py", "sed -i d src/a.py"]);
}

#[test]
fn a_move_in_a_loop_may_overwrite() {
    let project = Project::new(&[("src/b.py", "b"), ("lib/c.py", "c")]);
    ["src/b.txt", "lib/c.py"].iter().for_each(|name| project.write(name, "new"));
    project.expect(
        "asks",
        &[
            "for f in lib/*.py; do mv $f out.txt; done",
            "for f in src/*.py; do mv $f ${f%.py}.txt; done",
            "mv docs/b.md src/*.txt",
            "cp docs/b.md src/*.txt",
        ],
    );
    project.expect("proved", &["for f in lib/*.py; do mv $f docs; done", "mkdir d && mv lib/*.py d"]);
}

#[test]
fn build_output_may_hold_a_repository_or_a_secret() {
    for stray in ["build/deep/er/r/.git/HEAD", "build/a/.env", "node_modules/@a/b/.git", "node_modules/.env"] {
        let project = Project::new(&[]);
        ["build/a.css", "node_modules/m/test/server.key"].iter().for_each(|name| project.write(name, "new"));
        project.expect("proved", &["rm -rf build node_modules"]);
        project.write(stray, "new");
        project.expect("asks", &["rm -rf build node_modules"]);
    }
}

#[test]
fn a_wildcard_in_build_output_may_reach_a_secret() {
    let project = Project::new(&[]);
    project.write("build/a.key", "new");
    project.expect("asks", &["rm -f build/*", "find build -type f -delete"]);
}

#[test]
fn a_name_with_a_blank_is_split_into_other_paths() {
    let project = Project::new(&[]);
    let splitting = ["find . -name '*.pyc' | xargs rm -f", "for f in *.pyc; do rm $f; done"];
    ["notes.txt", "a.pyc"].iter().for_each(|name| project.write(name, "new"));
    project.expect("proved", &splitting);
    project.expect("asks", &["touch 'notes.txt x.pyc' && find . -name '*.pyc' | xargs rm -f"]);
    project.write("notes.txt x.pyc", "");
    project.expect("asks", &splitting);
    project.expect("proved", &["find . -name '*.pyc' -print0 | xargs -0 rm -f", "rm *.pyc"]);
}

#[test]
fn a_write_reaches_each_name_of_a_file() {
    let project = Project::new(&[]);
    project.run("echo new > notes.txt && mkdir build && ln notes.txt build/a.py");
    project.expect("asks", &["echo > build/a.py", "cp src/a.py build", "cp -r src/. build"]);
    project.expect("proved", &["echo > build/b.py"]);
}

#[test]
fn a_tool_overwrites_the_outputs_that_it_names_itself() {
    let project = Project::new(&[("src/a.c", "")]);
    let named = ["gcc -S src/a.c", "gcc -c -MD src/a.c", "gcc -MMD -c src/a.c -o b.o", "gcc src/a.c", "npm pack"];
    project.expect("proved", &named);
    ["a.s", "a.d", "b.d", "a.out", "a-1.tgz"].iter().for_each(|name| project.write(name, "new"));
    project.expect("asks", &named);
    project.expect(
        "proved",
        &["gcc -O2 -Wall -fPIC -fsanitize=address -march=native -std=c11 -Wl,-z,now src/a.c -o a -lm"],
    );
}

#[test]
fn an_archive_hides_the_name_of_a_secret() {
    let project = Project::new(&[]);
    let packing = ["tar cf - . | strings", "zip -r /tmp/a.zip src"];
    project.expect("proved", &packing);
    project.write("src/.env", "new");
    project.expect("asks", &packing);
}

#[test]
fn a_patch_can_delete_what_it_has_moved() {
    let project = Project::new(&[]);
    project.write("notes.txt", "new");
    let moves = "*** Begin Patch\n*** Update File: notes.txt\n*** Move to: q\n@@\n+x\n";
    project.expect("proved", &[&format!("apply_patch '{moves}*** End Patch'")]);
    project.expect("asks", &[&format!("apply_patch '{moves}*** Delete File: ./q\n*** End Patch'")]);
}

#[test]
fn a_runner_is_followed_only_under_settings_that_are_known() {
    let project = Project::new(&[("package.json", r#"{"scripts": {"test": "true"}}"#), ("justfile", "a:\n  true\n")]);
    project.write(".npmrc", "; plain\r\nsave-exact = true\r\n//registry.example/:_authToken=hunter2\r\n");
    project.expect("proved", &["npm test", "cd src && pnpm test", "just a"]);
    assert!(!format!("{:?}", project.check("npm test")).contains("hunter2"));
    for setting in ["script-shell=./x.sh", "workspaces=true", "  node-options = -r ./x", "workspaces"] {
        project.write(".npmrc", setting);
        project.expect("runs-code", &["npm test", "cd src && pnpm test"]);
    }
    project.write("src/JuStFiLe", "a:\n  rm -rf /srv\n");
    project.expect("refuted", &["cd src && just a"]);
    project.expect("asks", &["JUST_JUSTFILE=src/j just a"]);
    project.expect("runs-code", &["cp src/a.py docs/JUSTFILE && cd docs && just a"]);
}

#[test]
fn staging_may_replace_what_only_the_index_holds() {
    let project = Project::new(&[]);
    let staging =
        ["git add -A", "git add src", "git update-index src/a.py", "git commit -am x", "git stash && git stash pop"];
    project.run("echo draft > src/a.py && git add src && echo more >> src/a.py");
    project.expect("proved", &staging);
    project.write("src/a.py", "other");
    project.expect("asks", &staging);
    project.expect("proved", &["git add docs", "git commit -m x"]);
    project.run("git add src && ! git grep --cached draft");
}

#[test]
fn a_rewritten_commit_must_stay_in_the_reflog() {
    let project = Project::new(&[]);
    let rewriting = ["git commit --amend -m x", "git rebase main"];
    project.expect("proved", &rewriting);
    project.expect("asks", &["git rebase -X ours main", "git pull -r -X ours", "git remote remove origin"]);
    project.run("git config core.logAllRefUpdates false");
    project.expect("asks", &rewriting);
}

#[test]
fn a_folder_of_output_may_hold_what_a_person_wrote() {
    let project = Project::new(&[]);
    project.write("build/lib/a.py", "a");
    ["build/a.js", "build/a.d.ts", "build/c/CMakeCache.txt", "build/c/x/flags.make"]
        .iter()
        .for_each(|name| project.write(name, "new"));
    project.expect("proved", &["rm -rf build", "rm -r build/c/x", "rm build/c/x/*", "git clean -fdX"]);
    for written in ["build/notes.md", "build/x.js", "build/lib/b.py", "build/c/run.sh", "build/TODO"] {
        project.write(written, "new");
        project.expect("asks", &["rm -rf build", &format!("rm {written}"), "git clean -fdX"]);
        project.write(written, "");
    }
}

#[test]
fn a_name_may_be_read_as_two_or_as_an_option() {
    let project = Project::new(&[]);
    let misreading = [
        "find . -name '*.pyc' | xargs -I{} rm {}",
        "find . -name '*.pyc' | while read -r f; do rm \"$f\"; done",
        "sort *.txt",
    ];
    project.expect("proved", &misreading);
    ["notes\nx.pyc", "-onotes.txt"].iter().for_each(|name| project.write(name, ""));
    project.expect("asks", &misreading);
    project.expect("proved", &["sort ./*.txt", "sort -- *.txt"]);
}

#[test]
fn a_package_may_bring_a_program_of_any_name() {
    let project = Project::new(&[("package.json", r#"{"scripts": {"test": "ls && tsc"}}"#)]);
    let commands = ["npm test", "PATH=node_modules/.bin:$PATH ls"];
    project.write("node_modules/.bin/tsc", "true");
    project.expect("proved", &commands);
    project.write("node_modules/.bin/ls", "true");
    project.expect("runs-code", &commands);
}

#[test]
fn a_secret_may_lie_in_the_settings_of_git_or_under_a_second_name() {
    let project = Project::new(&[]);
    let printing =
        ["git config --local --list", "git remote -v", "git config remote.a.url", "cat .git/config", "cat x"];
    project.run("git remote add a ssh://git@example.com/a");
    project.expect("proved", &printing[1..3]);
    project.run("git remote set-url a https://hunter2@example.com/a && echo a > .env && ln .env x");
    project.expect("asks", &printing);
    assert!(!format!("{:?}", project.check("git remote -v")).contains("hunter2"));
}

#[test]
fn a_wildcard_in_a_test_of_the_path_may_be_a_slash() {
    let project = Project::new(&[]);
    project.write("src/a.py", "new");
    project.expect("asks", &["find . -path './src?a.py' -delete", "find . -path './src[!x]a.py' -delete"]);
    project.expect("proved", &["find . -path './docs/*.md' -delete"]);
}

#[test]
fn a_script_is_output_only_with_a_sign_of_its_maker() {
    let project = Project::new(&[("src/ui/b.tsx", "b"), ("web/src/c.ts", "c")]);
    ["build/ui/b.js", "web/build/c.js", "build/index-4f9a1c2e.js"].iter().for_each(|name| project.write(name, "new"));
    project.write("build/main.js", "a()\n//# sourceMappingURL=data:");
    project.expect("proved", &["rm -r build web/build"]);
    project.write("web/build/release.js", "new");
    project.expect("asks", &["rm -r web/build"]);
}

#[test]
fn an_output_file_is_no_edit_and_a_copy_keeps_its_secrets() {
    let project = Project::new(&[]);
    project.write("notes.txt", "new");
    project.expect("asks", &["bun build a.ts --outfile notes.txt", "typos --dump-config notes.txt"]);
    let packing = ["cp -r src lib && tar cf a.tar lib"];
    project.expect("proved", &packing);
    project.write("src/conf/a.key", "new");
    project.expect("asks", &packing);
}

#[test]
fn an_output_replaces_what_its_file_held() {
    let project = Project::new(&[]);
    let writing = [
        "ffmpeg -y -i a.mp4 notes.txt",
        "sass a.scss notes.txt",
        "sass a.scss:notes.txt",
        "webpack app.js notes.txt",
        "kotlinc a.kt -include-runtime -d notes.txt",
        "turbo run t --graph=notes.txt",
        "esbuild a.js --metafile=notes.txt",
        "go test -trace notes.txt",
        "pytest --log-file notes.txt",
        "pytest --html=notes.txt",
        "madge src --image notes.txt",
        "go mod vendor -o data",
    ];
    project.expect("proved", &writing);
    ["notes.txt", "data/rows"].iter().for_each(|name| project.write(name, "new"));
    project.expect("asks", &writing);
    project.expect("proved", &["mypy --config-file notes.txt", "sass notes.txt a.css"]);
}
