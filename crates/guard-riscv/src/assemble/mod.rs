//! An assembler for GNU syntax. It makes the bytes that the decoder reads, so text and binaries have one semantics.

mod directives;
mod expression;
mod instructions;

use guard_core::{Budget, Error, Lines};
use guard_machine::assembly::{self, Statement};
use guard_machine::{Gaps, Image, Placement, Segment, Unresolved};
use rustc_hash::{FxHashMap, FxHashSet};

/// The sizes of statements must settle within this many passes.
const MOST_PASSES: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Text,
    Constants,
    Data,
    /// Debugging information and the like, which is not loaded.
    Discarded,
}

/// What an operand does with a symbol that the text does not define.
#[derive(Clone, Copy, PartialEq, Eq)]
enum External {
    Refused,
    /// It jumps there.
    Target,
    /// It computes with the address, so the statement's bytes are not known.
    Address,
}

const STARTS: [u64; 4] = [Image::CODE, Image::CODE + Image::LARGEST / 2, Image::DATA, 0];

/// What a pass learns, and a forward reference in the next one uses.
#[derive(Default, PartialEq)]
struct Knowledge<'a> {
    symbols: FxHashMap<&'a str, i64>,
    /// The addresses of the labels `1:`, `2:` and so on.
    numbered: FxHashMap<&'a str, Vec<i64>>,
    /// The distance of each `%pcrel_hi`, by its address.
    distances: FxHashMap<i64, i64>,
    /// The greatest alignment that each section asks for.
    alignments: [u64; 4],
}

struct Assembler<'a> {
    xlen: u32,
    placement: Placement,
    image: Image,
    sections: [Vec<u8>; 4],
    section: Section,
    /// The section before this one, and both as they were at each open `.pushsection`.
    previous: Section,
    pushed: Vec<(Section, Section)>,
    now: Knowledge<'a>,
    before: Knowledge<'a>,
    is_first_pass: bool,
    /// Whether this pass used anything from the one before.
    is_provisional: bool,
    /// What the operand that is being read may do with a symbol of another file.
    external: External,
    /// A symbol of another file whose address the current statement needs.
    missing: Option<&'a str>,
    undefined: FxHashMap<&'a str, i64>,
    /// The index of the current statement, and those of the branches that need a jump to reach their target.
    index: usize,
    far: FxHashSet<usize>,
}

pub(crate) fn assemble(source: &str, xlen: u32, placement: Placement, budget: &Budget) -> Result<Image, Error> {
    let statements = assembly::statements(source, "", budget)?;
    let lines = Lines::new(source);
    let is_position_independent = statements.iter().any(|it| it.name == ".option" && it.operands == ["pic"]);
    let mut image = Image::default();
    image.shift = placement.shift(xlen == 64 && is_position_independent);
    let (sections, now, before, undefined, far) = Default::default();
    let mut assembler = Assembler {
        xlen,
        placement,
        image,
        sections,
        section: Section::Text,
        previous: Section::Text,
        pushed: Vec::new(),
        now,
        before,
        is_first_pass: true,
        is_provisional: false,
        external: External::Refused,
        missing: None,
        undefined,
        index: 0,
        far,
    };
    for _ in 0..MOST_PASSES {
        let far = assembler.far.len();
        let outcome = assembler.pass(&statements, budget);
        budget.check()?;
        let is_settled = !assembler.is_first_pass && assembler.now == assembler.before;
        if (is_settled || !assembler.is_provisional) && assembler.far.len() == far {
            let places = outcome
                .map_err(|(at, message)| Error::artifact(message).at(lines.span(statements[at].range.clone())))?;
            for (address, at) in places {
                budget.tick()?;
                assembler.image.lines.push((address, lines.span(statements[at].range.clone())));
            }
            return assembler.finish(&statements);
        }
        (assembler.before, assembler.is_first_pass) = (std::mem::take(&mut assembler.now), false);
    }
    Err(Error::artifact("the addresses of the labels do not settle: a size depends on itself"))
}

impl<'a> Assembler<'a> {
    fn start(&self, section: Section) -> u64 {
        let least = STARTS[section as usize] + self.image.shift;
        match section {
            Section::Text | Section::Discarded => least,
            Section::Constants | Section::Data => {
                self.placement.start(least, self.before.alignments[section as usize].max(1))
            }
        }
    }

    fn address(&self) -> i64 {
        (self.start(self.section) + self.sections[self.section as usize].len() as u64).cast_signed()
    }

    fn emit(&mut self, bytes: &[u8]) {
        self.sections[self.section as usize].extend_from_slice(bytes);
    }

    /// The address of each statement in the text section, or the first that is wrong. An error may be due to a forward
    /// reference that is not settled yet, so the pass goes on.
    fn pass(&mut self, statements: &'a [Statement<'_>], budget: &Budget) -> Result<Vec<(u64, usize)>, (usize, String)> {
        self.sections.iter_mut().for_each(Vec::clear);
        self.image.gaps = Gaps::default();
        self.pushed.clear();
        (self.section, self.previous, self.is_provisional) =
            (Section::Text, Section::Text, self.placement == Placement::Awkward);
        let mut places = Vec::with_capacity(statements.len());
        let mut failure = None;
        for (index, statement) in
            statements.iter().enumerate().take_while(|(_, statement)| statement.name != ".end" || statement.is_label)
        {
            budget.tick().map_err(|exhausted| (index, exhausted.to_string()))?;
            self.index = index;
            self.external = External::Refused;
            let address = self.address();
            let name = statement.name.to_ascii_lowercase();
            let operands: Vec<&str> = statement.operands.iter().map(AsRef::as_ref).collect();
            let outcome = if statement.is_label {
                self.label(&statement.name)
            } else if name.starts_with(['.', '=']) {
                self.directive(&name, &operands)
            } else {
                self.instruction(&name, &operands).inspect_err(|_| self.emit(&[0; 4]))
            };
            failure = failure.or(outcome.err().map(|message| (index, message)));
            if let Some(name) = self.missing.take() {
                let size = (self.address() - address).cast_unsigned();
                self.image.gaps.add(address.cast_unsigned(), size, Unresolved::Undefined(name.to_owned()));
            }
            if self.section == Section::Text && self.address() > address && address >= Image::CODE.cast_signed() {
                places.push((address.cast_unsigned(), index));
            }
        }
        failure.map_or(Ok(places), Err)
    }

    fn label(&mut self, name: &'a str) -> Result<(), String> {
        let address = self.address();
        if name.bytes().all(|digit| digit.is_ascii_digit()) {
            self.now.numbered.entry(name).or_default().push(address);
        } else if self.now.symbols.insert(name, address).is_some() {
            return Err(format!("`{name}` is defined twice"));
        }
        Ok(())
    }

    fn finish(mut self, statements: &'a [Statement<'_>]) -> Result<Image, Error> {
        let starts = [Section::Text, Section::Constants, Section::Data].map(|section| self.start(section));
        let [text, constants, data, _] = self.sections;
        if text.is_empty() {
            return Err(Error::artifact("the artifact has no instructions"));
        }
        (self.image.start, self.image.end) = (starts[0], Some(starts[0] + text.len() as u64));
        let segments = [(text, false, true), (constants, false, false), (data, true, false)].into_iter().zip(starts);
        let segments =
            segments.map(|((bytes, is_writable, is_code), start)| Segment::new(start, bytes, is_writable, is_code));
        self.image.segments = segments.filter(|segment| !segment.range.is_empty()).collect();
        let labels = statements.iter().filter(|statement| statement.is_label);
        let labels = labels.filter_map(|label| {
            Some((label.name.to_string(), self.now.symbols.get(label.name.as_ref())?.cast_unsigned()))
        });
        self.image.symbols = labels.collect();
        Ok(self.image)
    }
}
