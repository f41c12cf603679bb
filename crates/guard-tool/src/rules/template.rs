//! The `operation` that a tool builds from its arguments.

use guard_core::Error;

use super::{LONGEST_OPERATION, MOST_PARTS, at_most};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Fixed(String),
    /// An index into the template's slots.
    Slot(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Template {
    pub parts: Vec<Part>,
    /// The dotted names of the parameters, each once.
    pub slots: Vec<String>,
}

impl Template {
    /// `{{` and `}}` stand for one brace. So does any brace that is not round a name, as in `awk '{print $1}'`.
    pub fn parse(mut text: &str) -> Result<Self, Error> {
        at_most(text.len(), LONGEST_OPERATION, "bytes in the operation")?;
        let mut template = Self::default();
        while let Some(at) = text.find(['{', '}']) {
            let (brace, after) = text[at..].split_at(1);
            let rest = after.trim_start_matches(|char: char| char.is_alphanumeric() || "_-.$@".contains(char));
            let name = &after[..after.len() - rest.len()];
            if brace == "{" && !name.is_empty() && rest.starts_with('}') {
                template.fix(&text[..at]);
                template.insert(name);
                at_most(template.parts.len(), MOST_PARTS, "parts in the operation")?;
                text = &rest[1..];
            } else {
                template.fix(&text[..=at]);
                text = after.strip_prefix(brace).unwrap_or(after);
            }
        }
        template.fix(text);
        Ok(template)
    }

    /// The template that is just the parameter `name`.
    pub fn of(name: &str) -> Self {
        Self { parts: vec![Part::Slot(0)], slots: vec![name.to_owned()] }
    }

    fn fix(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(Part::Fixed(last)) => last.push_str(text),
            _ => self.parts.extend((!text.is_empty()).then(|| Part::Fixed(text.to_owned()))),
        }
    }

    fn insert(&mut self, name: &str) {
        let at = self.slots.iter().position(|slot| slot == name).unwrap_or(self.slots.len());
        self.slots.extend((at == self.slots.len()).then(|| name.to_owned()));
        self.parts.push(Part::Slot(at));
    }

    /// The operation, with `texts` in its slots.
    pub fn fill(&self, texts: &[&str]) -> String {
        let pieces = self.parts.iter().map(|part| match part {
            Part::Fixed(text) => text,
            Part::Slot(at) => texts[*at],
        });
        pieces.collect()
    }
}
