//! Indexes the program models by name, so that a check parses only those that its command uses.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};

#[path = "src/model/sections.rs"]
mod sections;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=models");
    let mut paths =
        fs::read_dir("models")?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, std::io::Error>>()?;
    paths.sort();
    let (mut names, mut bodies) = (BTreeMap::new(), Vec::new());
    for path in paths {
        for section in sections::split(&fs::read_to_string(&path)?)? {
            for name in section.names {
                if names.insert(name.clone(), bodies.len()).is_some() {
                    return Err(format!("{}: `{name}` has two models", path.display()).into());
                }
            }
            bodies.push(section.body);
        }
    }
    let (names, count) = (Vec::from_iter(names), bodies.len());
    let index = format!(
        "static NAMES: &[(&str, usize)] = &{names:?};\nconst COUNT: usize = {count};\nstatic BODIES: [&str; COUNT] = {bodies:?};\n"
    );
    Ok(fs::write(format!("{}/models.rs", env::var("OUT_DIR")?), index)?)
}
