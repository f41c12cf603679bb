//! What the policy counts as build output, which a tool can make again.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use guard_rules::path;

use crate::text::is_listed;

/// Only tools use these names.
const NAMES: &str = "node_modules bower_components __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox \
    .eggs .venv htmlcov .coverage .nyc_output .next .nuxt .output .svelte-kit .angular .astro .docusaurus .turbo .vite \
    .parcel-cache .sass-cache .eslintcache .gradle .dart_tool .stack-work dist-newstyle .zig-cache zig-out CMakeFiles \
    CMakeCache.txt DerivedData .DS_Store Thumbs.db";
const ENDINGS: &str = "pyc pyo o class tsbuildinfo gcda gcno profraw";
/// These are of tools too, where git is told to ignore them.
const IGNORED_NAMES: &str = "_build .build .cache Pods _site __generated__ storybook-static test-results playwright-report \
    .terraform site-packages coverage.xml coverage.out lcov.info Cargo.lock package-lock.json";
/// People keep files of their own in folders of these names, even where git ignores them. So each file there is looked at.
const SHARED_NAMES: &str = "build builds dist out target bin obj coverage cache venv vendor deps site gen generated";
/// The files by which a tool marks a folder as its own.
const MARKS: &str = "CACHEDIR.TAG .rustc_info.json CMakeCache.txt build.ninja pyvenv.cfg modules.txt autoload.php .buildinfo \
    maven-status project.assets.json";
/// What such a tool puts beside its mark.
const BESIDE_MARKS: &str = "Makefile cmake_install.cmake CTestTestfile.cmake DartConfiguration.tcl install_manifest.txt \
    rules.ninja .ninja_log .ninja_deps objects.inv";
/// The endings of what bundlers, packagers and reporters write into a shared folder.
const EMITTED_ENDINGS: &str = "css html json xml svg png jpg jpeg gif webp avif ico woff woff2 ttf otf eot \
    webmanifest gz tgz zip br deb rpm apk pdb rmeta info elf bin hex";
/// The endings of scripts, which people write too, and of the sources that are compiled to them.
const SCRIPT_ENDINGS: &str = "js mjs cjs";
const SOURCE_ENDINGS: [&str; 10] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "vue", "svelte", "coffee"];
/// What compilers and bundlers leave in a script.
const SCRIPT_MARKS: [&str; 7] =
    ["sourceMappingURL=", "__esModule", "__webpack", "__commonJS", "@__PURE__", "// src/", "//#region "];
/// The scripts of a report on coverage.
const REPORT_SCRIPTS: &str = "block-navigation.js prettify.js sorter.js";
/// A longer line is minified.
const LONGEST_LINE: usize = 500;
/// What tools write, where the last ending alone is that of a source.
const EMITTED_TAILS: [&str; 5] = [".d.ts", ".d.mts", ".d.cts", ".LICENSE.txt", "/.gitignore"];
const IGNORED_ENDINGS: &str = "a so dylib dll exe obj lib d lo la rlib jar war whl wasm map log aux toc pid prof test";
/// How compiled programs start: ELF, and Mach-O in its 64-bit and universal forms.
const PROGRAMS: [[u8; 4]; 3] = [*b"\x7fELF", [0xcf, 0xfa, 0xed, 0xfe], [0xca, 0xfe, 0xba, 0xbe]];

fn ending(name: &str) -> &str {
    name.rsplit_once('.').map_or("/", |(_, ending)| ending)
}

/// Whether the names in the `relative` path mark it, and all under it, as build output. Git ignores each of them if
/// `is_ignored`.
pub(super) fn is_named_so(relative: &str, is_ignored: bool) -> bool {
    path::names(relative).any(|name| {
        is_listed(NAMES, name) || ending(name) == "egg-info" || is_ignored && is_listed(IGNORED_NAMES, name)
    })
}

/// Whether the `relative` path, which git ignores, leads through a folder that tools and people share.
pub(super) fn is_shared(relative: &str) -> bool {
    path::names(relative).any(|name| {
        let is_build_folder = ["build-", "build_", "cmake-build-"].iter().any(|start| name.starts_with(start));
        is_listed(SHARED_NAMES, name) || is_build_folder && !name.contains('.')
    })
}

/// Whether the plain `file` lies where an installer puts only folders and hidden files.
pub(super) fn is_beside_packages(file: &str) -> bool {
    is_listed("node_modules .venv", path::base_name(path::dir_name(file))) && !path::base_name(file).starts_with('.')
}

/// Whether a tool has marked `folder`, so that the folders in it are that tool's.
pub(super) fn is_marked(folder: &str) -> bool {
    MARKS.split(' ').any(|mark| Path::new(folder).join(mark).exists())
}

/// Whether the plain `file` in a shared folder is of a kind that tools write, or a copy of a source under `root`.
pub(super) fn is_emitted(file: &str, root: &str) -> bool {
    let name = path::base_name(file);
    let is_copy = |source: String| super::plain_text(&source).is_some_and(|text| Some(text) == super::plain_text(file));
    is_listed(EMITTED_ENDINGS, ending(name))
        || EMITTED_TAILS.iter().any(|tail| file.ends_with(tail))
        || ends_so(file, true)
        || is_listed(MARKS, name)
        || is_listed(BESIDE_MARKS, name) && is_marked(path::dir_name(file))
        || fs::metadata(file).is_ok_and(|file| file.len() == 0)
        || is_program(file)
        || is_listed(SCRIPT_ENDINGS, ending(name)) && is_compiled(file, root)
        || sources(file, root).any(is_copy)
}

/// Where under `root` the source of `file` may lie, if it has the same name.
fn sources<'a>(file: &'a str, root: &'a str) -> impl Iterator<Item = String> + 'a {
    let cuts = file.match_indices('/').map(|(at, _)| at).filter(|&at| at > root.len() && !is_shared(&file[at..]));
    // The package of a monorepo has its own sources, beside its output.
    let packages = move |at: usize| {
        [root, path::dir_name(&file[..at])]
            .into_iter()
            .filter(|folder| !is_shared(folder.get(root.len()..).unwrap_or("")))
    };
    cuts.flat_map(move |at| {
        packages(at)
            .flat_map(move |package| ["", "/src", "/public"].map(|folder| [package, folder, &file[at..]].concat()))
    })
}

/// Whether anything shows that a tool wrote the script `file`: a source or a map of its name, a hash in that, or its text.
fn is_compiled(file: &str, root: &str) -> bool {
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let has_source =
        |source: String| SOURCE_ENDINGS.iter().any(|ending| Path::new(&format!("{source}.{ending}")).is_file());
    let is_hash = |part: &str| part.len() >= 8 && part.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    let is_marked = |text: String| {
        SCRIPT_MARKS.iter().any(|mark| text.contains(mark)) || text.lines().any(|line| line.len() > LONGEST_LINE)
    };
    is_listed(REPORT_SCRIPTS, path::base_name(file))
        || path::base_name(stem).split(['-', '.']).skip(1).any(is_hash)
        || [format!("{file}.map"), format!("{stem}.d.ts")].iter().any(|beside| Path::new(beside).is_file())
        || sources(stem, root).any(has_source)
        || super::plain_text(file).is_none_or(is_marked)
}

/// Whether the ending of a plain `file` marks it as build output. That of a folder, as in `conf.d`, says nothing.
pub(super) fn ends_so(file: &str, is_ignored: bool) -> bool {
    let ending = ending(path::base_name(file));
    is_listed(ENDINGS, ending) || is_ignored && is_listed(IGNORED_ENDINGS, ending)
}

/// Whether the plain file at `path` is a compiled program.
pub(super) fn is_program(path: &str) -> bool {
    let mut start = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && PROGRAMS.contains(&start)
}
