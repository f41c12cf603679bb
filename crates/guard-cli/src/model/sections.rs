//! Cuts a text of models into one section a model. The build script uses this too.

/// The lines of one model, and the commands that it describes.
pub(crate) struct Section {
    pub names: Vec<String>,
    pub body: String,
}

/// A section starts at a line that is not indented, such as `git log|show, gitk`.
pub(crate) fn split(text: &str) -> Result<Vec<Section>, String> {
    let mut sections: Vec<Section> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')) {
        match sections.last_mut() {
            Some(last) if line.starts_with([' ', '\t']) => last.body.extend([line.trim(), "\n"]),
            None if line.starts_with([' ', '\t']) => {
                return Err(format!("`{}` is indented, but no program is named above it", line.trim()));
            }
            _ => sections.push(Section { names: names(line), body: String::new() }),
        }
    }
    Ok(sections)
}

/// The commands that a line such as `git log|show, gitk` names.
pub(crate) fn names(line: &str) -> Vec<String> {
    line.split(',').flat_map(spellings).collect()
}

fn spellings(command: &str) -> Vec<String> {
    command.split_whitespace().fold(vec![String::new()], |starts, word| {
        let longer = starts
            .iter()
            .flat_map(|start| word.split('|').map(move |choice| format!("{start} {choice}").trim().to_owned()));
        longer.take(1024).collect()
    })
}
