//! Checks that read a real repository. Only git's own discards are ever run, and those in a temp directory.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use guard_cli::{CliSpec, CliVerifier};
use guard_core::{ReasonKind, ReportOf, Spec, Status, Verdict, Verifier};

use crate::check;

pub struct Project {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Project {
    /// A repository in which `files` are committed.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self { root: folder.path().canonicalize().unwrap().join("app"), _folder: folder };
        project.write(".gitignore", "build/\ndata/\nnode_modules/\n*.log\n");
        for (name, text) in [("src/a.py", "a"), ("docs/b.md", "b")].iter().chain(files) {
            project.write(name, text);
        }
        project.run("git init -qb main && git add . && git commit -qm one");
        project
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn try_run(&self, command: &str) -> bool {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(&self.root).env_clear().env("PATH", std::env::var("PATH").unwrap());
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        shell.envs(names.map(|name| (name, "dev"))).output().unwrap().status.success()
    }

    pub fn run(&self, command: &str) {
        assert!(self.try_run(command), "{command}");
    }

    fn spec(&self) -> CliSpec {
        CliSpec::default().cwd(self.root.to_str().unwrap()).home("/home/dev").disk(true)
    }

    pub fn check(&self, command: &str) -> ReportOf<CliVerifier> {
        check(self.spec(), command)
    }

    /// Each command is `proved`, `refuted`, `runs-code`, or another unknown: `asks`.
    #[track_caller]
    pub fn expect(&self, expected: &str, commands: &[&str]) {
        for command in commands {
            let report = self.check(command);
            let found = match (report.status(), report.reason()) {
                (_, Some(reason)) if reason.kind == ReasonKind::RunsCode => "runs-code".to_owned(),
                (Status::Unknown, _) => "asks".to_owned(),
                (status, _) => status.to_string(),
            };
            assert_eq!(found, expected, "{command}: {:?}", report.outcome);
        }
    }
}

#[test]
fn what_git_cannot_restore_is_asked_about() {
    let project = Project::new(&[("lib/c.py", "c"), ("conf/d.ini", "d")]);
    project.expect("proved", &["rm -rf src", "echo x > src/a.py", "rm -f missing", "cp docs/b.md src/a.py"]);
    let unsaved = ["src/a.py", "notes.txt", "data/rows.csv", "conf/d.ini"];
    let output = ["build/x.html", "node_modules/m/i.js", "run.log", "docs/__pycache__/b.pyc"];
    unsaved.iter().chain(&output).for_each(|name| project.write(name, "new"));
    project.run("git update-index --assume-unchanged conf/d.ini && git worktree add -q build/other");
    project.expect(
        "asks",
        &[
            "rm -rf src",
            "rm -rf SRC/../src/",
            "rm src/*.py",
            "cd src && rm a.py",
            "echo x > notes.txt",
            "cp docs/b.md src/a.py",
            "mv docs/b.md notes.txt",
            "rm -r data",
            "rm data/rows.csv",
            "rm -r conf",
            "rm -rf build",
            "find . -name '*.txt' -delete",
            "mv notes.txt lib/ && rm -r lib",
            "mv notes.txt /tmp/n && rm /tmp/n",
            "python3 -c 'open(\"notes.txt\", \"w\")'",
            "rsync -a --delete lib/ src/",
        ],
    );
    project.expect(
        "proved",
        &[
            "rm -rf docs lib node_modules run.log build/x.html",
            "find . -name '*.pyc' -delete",
            "echo x >> notes.txt",
            "echo x | tee -a notes.txt",
            "sed -i s/a/b/ src/a.py",
            "mv notes.txt docs/",
            "cp -r lib src",
            "prettier --write src/a.py",
            "cd docs; rm -f ./*",
        ],
    );
}

#[test]
fn a_name_marks_build_output_only_where_it_is_the_one_that_git_ignores() {
    let project = Project::new(&[(".gitignore", "*.db\n*.d\n"), ("site/i.html", "i")]);
    ["site/my.db", "conf.d/my.conf", "maths.class/notes", "src/a.d"].iter().for_each(|name| project.write(name, "new"));
    project.expect("asks", &["rm site/my.db", "rm -r site", "rm -r conf.d", "rm conf.d/my.conf", "rm -r maths.class"]);
    project.expect("proved", &["rm src/a.d"]);
}

#[test]
fn what_is_moved_or_backed_up_can_be_lost_too() {
    let project = Project::new(&[]);
    ["a.txt", "b.txt", "docs/b.md~"].iter().for_each(|name| project.write(name, "new"));
    project.expect(
        "asks",
        &[
            "sh -c 'mv a.txt x; rm x'",
            "python3 -c 'import os; os.rename(\"a.txt\", \"x\"); os.remove(\"x\")'",
            "for f in a.txt b.txt; do mv $f x; done",
            "for f in *.txt; do mv \"$f\" x; done",
            "find . -name '*.txt' -exec mv {} x ';'",
            "cp -b src/a.py docs/b.md",
            "gcc x.c -o a.txt",
        ],
    );
    project.expect("proved", &["mv a.txt b.txt src", "mv *.txt src", "sh -c 'mv a.txt x'", "gcc x.c -o x"]);
    project.expect("proved", &["for f in *.txt; do mv \"$f\" src/; done", "cp -b docs/b.md src/a.py"]);
}

#[test]
fn a_link_counts_under_a_search_and_in_a_folder_that_has_moved() {
    let project = Project::new(&[]);
    project.run("ln -s ../src docs/to && ln -s ../src/a.py docs/one.txt && git add . && git commit -qm links");
    project.write("src/a.py", "new");
    project.expect(
        "asks",
        &[
            "mv docs d; rm d/to/a.py",
            "cp -r docs d; mv d e; rm -r e/to/",
            "find . -name '*.txt' -exec truncate -s0 {} +",
            "find docs -name 'to*' -exec rm -r {}/ ';'",
        ],
    );
    project.expect("proved", &["cp -r docs d; cat d/b.md", "find . -name '*.md' -exec truncate -s0 {} +"]);
}

#[test]
fn git_overwrites_an_ignored_file_and_a_stash_does_not_keep_it() {
    let project = Project::new(&[]);
    project.write("data/rows", "old");
    project.run("git checkout -qb other && git add -f data && git commit -qm two && git checkout -q main");
    project.expect("proved", &["git checkout other", "git stash && git reset --hard other"]);
    project.write("data/rows", "new");
    project.expect("asks", &["git checkout other", "git switch -", "git merge other", "git reset --keep other"]);
    project.expect("asks", &["git stash && git reset --hard other", "git clean -fd -e '!data'"]);
    project.expect("proved", &["git checkout -b new", "git reset other"]);
    project.run("git commit -qm three --allow-empty && git commit -qm four --allow-empty");
    project.expect("asks", &["git stash && git reset --hard HEAD~"]);
    assert_ne!(project.check("git checkout ''").status(), Status::Refuted);
}

#[test]
fn a_script_may_put_its_own_temp_folder_on_the_path() {
    let project = Project::new(&[
        ("own.sh", "#!/bin/bash\nd=$(mktemp -d)\nexport PATH=\"$d:$PATH\"\nls\n"),
        ("shared.sh", "#!/bin/bash\nexport PATH=\"/tmp/bin:$PATH\"\nls\n"),
    ]);
    project.expect("runs-code", &["./own.sh"]);
    project.expect("refuted", &["./shared.sh"]);
}

#[test]
fn without_a_repository_only_build_output_may_go() {
    let project = Project::new(&[("dist/x.css", "x")]);
    fs::remove_dir_all(project.root.join(".git")).unwrap();
    project.expect("asks", &["rm -r src", "echo > docs/b.md"]);
    project.expect("proved", &["rm -r dist", "echo > new.txt"]);
}

#[test]
fn a_discard_is_proved_if_it_loses_nothing() {
    let project = Project::new(&[]);
    project.run("git branch old && echo c > c.txt && git add . && git commit -qm two && git branch docs");
    let discards = ["git reset --hard", "git checkout .", "git restore src", "git clean -fdx", "git checkout -f old"];
    project.expect("proved", &discards);
    project
        .expect("proved", &["git reset --hard && git clean -fd", "git reset --hard | tail -1", "git reset --hard old"]);
    project.expect(
        "asks",
        &["git stash pop && git reset --hard", "for i in 1 2; do git reset --hard; git stash pop; done"],
    );

    project.run("git commit -qm three --allow-empty");
    project.expect("refuted", &["git reset --hard old"]);
    ["src/a.py", "docs/b.md", "notes.txt"].iter().for_each(|name| project.write(name, "new"));
    project.expect("refuted", &discards);
    project.expect("refuted", &["git checkout src", "git -C src reset --hard", "git restore '*.py'"]);
    project.expect("proved", &["git checkout docs", "git checkout old", "git restore c.txt", "git clean -fdX"]);
}

#[test]
fn no_proved_discard_loses_anything_when_git_runs_it() {
    let changes = [
        "echo kept > src/a.py",
        "echo kept > src/a.py && git add src",
        "echo kept > src/new.py",
        "echo kept > src/new.py && git add src",
        "mkdir data && echo kept > data/x",
        "echo kept > gone.txt",
        "echo kept > docs/b.md && git update-index --assume-unchanged docs/b.md",
        "git rm -q --cached docs/b.md && echo kept > docs/b.md",
        "rm src/a.py && mkdir src/a.py && echo kept > src/a.py/x",
        "rm -r src && echo kept > src",
    ];
    let discards = [
        "git reset --hard",
        "git checkout -f old",
        "git checkout .",
        "git checkout src",
        "git checkout old -- .",
        "git restore -SW docs",
        "git restore src",
        "git restore -s old gone.txt",
        "git clean -fd",
        "git clean -fdX",
        "cd docs && git clean -fdx",
    ];
    let base = Project::new(&[("gone.txt", "g")]);
    base.run("git branch old && git rm -q gone.txt && git commit -qm two && cp -r . ../base");
    let mut proofs = 0;
    for change in changes {
        let restore = || {
            fs::remove_dir_all(&base.root).unwrap();
            fs::create_dir(&base.root).unwrap();
            base.run(&format!("cp -r ../base/. . && {change}"));
        };
        restore();
        for discard in discards.into_iter().filter(|discard| base.check(discard).is_proved()).collect::<Vec<_>>() {
            proofs += 1;
            base.try_run(discard);
            assert!(base.try_run("grep -rq --exclude-dir=.git kept ."), "{change}: {discard}");
            restore();
        }
    }
    assert!(proofs > 40, "{proofs}");
}

#[test]
fn reading_the_repository_runs_nothing_that_it_names() {
    let project = Project::new(&[(".gitattributes", "* filter=spy diff=spy")]);
    let spy = project.root.with_file_name("spy");
    fs::write(&spy, "#!/bin/sh\ntouch \"$0.ran\"\n").unwrap();
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
    symlink(&spy, project.root.join(".git/hooks/post-index-change")).unwrap();
    for setting in ["filter.spy.clean", "filter.spy.process", "core.fsmonitor", "diff.spy.textconv", "core.pager"] {
        project.run(&format!("git config {setting} {}", spy.display()));
    }
    project.write("src/a.py", "b");
    project.expect("asks", &["rm -r src"]);
    project.expect("refuted", &["git reset --hard", "git checkout src"]);
    assert!(!spy.with_extension("ran").exists());
    project.try_run("git status");
    assert!(spy.with_extension("ran").exists());
}

#[test]
fn a_script_is_as_safe_as_its_text() {
    let project = Project::new(&[
        (
            "bin.sh",
            "#!/bin/bash\nset -e\ncd \"$(dirname \"${BASH_SOURCE[0]}\")\"\n. ./names.sh\nrm -rf \"$OUT\" \"$@\"\n",
        ),
        ("names.sh", "OUT=build\n"),
        ("tools/up.sh", "#!/bin/sh\ncd \"$(dirname \"$0\")/..\"\nrm -rf docs\n"),
        ("wipe.sh", "rm -rf ~/Documents\n"),
        ("odd.sh", "acmectl status\n"),
        ("loose.sh", "rm -rf \"$(acmectl where)\"\n"),
        ("again.sh", "./again.sh\n./again.sh\n"),
        (".env", "rm -rf /hunter2\n"),
    ]);
    project.write("src/a.py", "new");
    project.expect("proved", &["./bin.sh", "bash bin.sh docs", "tools/up.sh", "chmod +x bin.sh && ./bin.sh | tail"]);
    project
        .expect("refuted", &["./wipe.sh", "sh wipe.sh", "./bin.sh /srv", "source ./wipe.sh", "cargo build; ./wipe.sh"]);
    project.expect("asks", &["./bin.sh src", "./loose.sh"]);
    project.expect("runs-code", &["./odd.sh", "./missing.sh", "./again.sh", "git pull && ./bin.sh"]);
    for command in ["cp wipe.sh bin.sh; ./bin.sh", "for i in 1 2; do ./bin.sh; cp wipe.sh names.sh; done"] {
        assert!(!project.check(command).is_proved(), "{command}");
    }
    assert!(!format!("{:?}", project.check("sh ./.env")).contains("hunter2"));
}

#[test]
fn a_task_is_as_safe_as_its_recipe() {
    let package = r#"{"scripts": {"clean": "rm -rf build", "tidy": "rimraf src", "prelint": "rm -rf ~/x", "lint": "eslint .",
        "reset": "npm run clean", "deploy": "acmectl go", "odd": "acmectl", "test": "jest"}}"#;
    let makefile = "OUT := build\nSOURCES = src/x.c\n.PHONY: clean all\n\
        clean:\n\t-@$(RM) -r $(OUT) \\\n\t  $(SOURCES:.c=.o)\ntidy: clean\n\trm -rf src\nall: wipe\n\
        loose:\n\trm -rf $(STAGE)/*\nnested:\n\t$(MAKE) wipe\ninclude more.mk\n";
    let justfile = "out := 'build'\n\nclean:\n  rm -rf {{out}}\n\n# Removes one.\nremove name='docs': clean\n  @rm -rf {{ name }}\n";
    let mise = "[tasks]\nclean = 'rm -rf build'\n[tasks.tidy]\ndepends = ['clean', 'db:wipe']\nrun = ['true']\n";
    let project = Project::new(&[
        ("package.json", package),
        ("Makefile", makefile),
        ("more.mk", ".PHONY: wipe\r\nwipe:\r\n\tgit push --force\r\n"),
        ("ci/Makefile", "maybe:\nifdef CI\n\trm -rf /srv\nendif\n"),
        ("justfile", justfile),
        ("mise.toml", mise),
        ("mise-tasks/db/wipe", "#!/bin/sh\nrm -rf /var/lib/db\n"),
    ]);
    project.write("src/a.py", "new");
    project.expect(
        "proved",
        &[
            "npm run clean",
            "cd docs && yarn clean",
            "npm run reset",
            "npm test",
            "make",
            "make -j 4 clean",
            "make -n wipe",
        ],
    );
    project.expect("proved", &["just", "just remove", "mise run clean"]);
    project.expect(
        "asks",
        &["npm run tidy", "pnpm run clean src", "npm run deploy", "make tidy", "make -C ci maybe", "just remove src"],
    );
    project.expect("refuted", &["npm run lint", "make all", "make loose", "make nested", "make clean OUT=/srv"]);
    project.expect("refuted", &["just remove /srv", "just out=/srv clean", "mise run tidy"]);
    project.expect("runs-code", &["npm run odd"]);
    assert_eq!(
        project.check("make all").findings()[0].message,
        "in `make all`, `git push` overwrites the remote's history"
    );
}

#[test]
fn the_facts_stand_in_for_the_disk() {
    let project = Project::new(&[("x.sh", "rm -r docs out/\n")]);
    symlink("src", project.root.join("out")).unwrap();
    let verifier = project.spec().compile().unwrap();
    let report = project.check("./x.sh && git reset --soft");
    let facts = serde_json::to_value(&report.details).unwrap()["facts"].take();
    let fact =
        |question: &str, name: &str| &facts[format!("{question} {}", Path::new(&project.root).join(name).display())];
    assert_eq!([fact("link at", "out"), fact("text of", "x.sh")].map(|answer| &answer[0]), ["src", "16 bytes"]);
    assert_eq!(fact("unsaved under", "src"), &serde_json::json!([]));

    let spec = verifier.spec_for(&report).unwrap();
    drop(project);
    let again = check(spec.clone(), "./x.sh && git reset --soft");
    assert!(again.is_proved());
    assert_eq!(again.details, report.details);
    assert!(!check(spec, "rm -r lib").is_proved());
}

#[test]
fn a_file_of_tasks_that_does_not_parse_is_not_taken_as_empty() {
    let manifest = "{\"scripts\": {\"tidy\": \"rm -rf /srv\",}}";
    let project = Project::new(&[("package.json", manifest), ("mise.toml", "[tasks.tidy\nrun = 'rm -rf /srv'")]);
    project.expect("runs-code", &["bun run tidy", "npm run tidy", "mise run tidy"]);
}

#[test]
fn the_recipe_that_is_checked_is_the_one_that_runs() {
    let project = Project::new(&[
        ("Makefile", ".build/stamp:\n\trm -rf /srv\nhelp:\n\techo\n"),
        ("justfile", "a:\n  true\n"),
        ("lib/JUSTFILE", "a:\n  rm -rf /srv\n"),
        ("package.json", r#"{"dependencies": {"lib": "file:lib"}}"#),
    ]);
    for command in ["make", "cd lib && just a", "npm install"] {
        assert_ne!(project.check(command).status(), Status::Proved, "{command}");
    }
}
