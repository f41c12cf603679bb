//! Lists, pipelines, simple commands and redirections.

use std::rc::Rc;

use guard_core::Reason;

use super::cursor::{Parsed, Parser, Pending, ends_word};
use super::words::Mode;
use super::{Assignment, Chain, Command, Form, List, Part, Pipeline, Redirect, Target, Word, name_length};

const CLOSING_KEYWORDS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

impl Parser<'_> {
    pub fn program(&mut self) -> Parsed<List> {
        let list = self.list()?;
        if self.peek().is_some() { Err(self.unexpected("a command")) } else { Ok(list) }
    }

    /// Commands, up to whatever closes them. There may be none.
    pub fn list(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        loop {
            let previous_end = self.position;
            self.skip_lines()?;
            if matches!(self.peek(), None | Some(b')' | b';')) || CLOSING_KEYWORDS.contains(&self.next_keyword()) {
                return Ok(list);
            }
            let starts_line = self.text[previous_end..self.position].contains('\n');
            let mut chain = Chain { starts_line, ..self.chain()? };
            chain.in_background = self.eat("&");
            if chain.in_background && self.peek() == Some(b'!') {
                self.unlike_zsh("`&!`", self.position - 1);
            }
            let is_separated = chain.in_background
                || self.peek() == Some(b'\n')
                || !matches!(self.peek_at(1), Some(b';' | b'&')) && self.eat(";");
            list.push(chain);
            if !is_separated {
                return Ok(list);
            }
        }
    }

    fn chain(&mut self) -> Parsed<Chain> {
        let mut chain = Chain { first: self.pipeline()?, rest: Vec::new(), in_background: false, starts_line: false };
        loop {
            let after_success = self.eat("&&");
            if !after_success && !self.eat("||") {
                return Ok(chain);
            }
            self.skip_lines()?;
            chain.rest.push((after_success, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Parsed<Pipeline> {
        let mut pipeline = Pipeline { is_negated: false, commands: Vec::with_capacity(1) };
        loop {
            if self.eat_keyword("!") {
                pipeline.is_negated ^= true;
            } else if self.eat_keyword("time") {
                self.eat_keyword("-p");
                // Where it is a program, what follows cannot change the shell.
                self.beyond_posix("`time`", self.position);
            } else {
                break;
            }
        }
        loop {
            pipeline.commands.push(self.command()?);
            if self.peek_at(1) == Some(b'|') || !self.eat("|") {
                return Ok(pipeline);
            }
            if let (true, Some(command)) = (self.eat("&"), pipeline.commands.last_mut()) {
                self.beyond_posix("`|&`", self.position - 2);
                let word = Word { parts: vec![Part::Bare("1".into())], at: command.at };
                let target = Target::Duplicate { word, writes: true };
                command.redirects.push(Redirect { descriptor: Some(2), target, is_forced: false, at: command.at });
            }
            self.skip_lines()?;
        }
    }

    pub fn command(&mut self) -> Parsed<Command> {
        self.tick()?;
        self.skip_blanks();
        let start = self.position;
        let keyword = self.next_keyword();
        if CLOSING_KEYWORDS.contains(&keyword) || matches!(keyword, "in" | "]]" | "!") {
            return Err(self.unexpected("a command"));
        }
        if keyword.len() > 1 && keyword.starts_with('{') {
            self.unlike_zsh("a command that starts with a brace", start);
        }
        let Some(form) = self.compound()? else { return self.simple() };
        let mut command = Command { form, redirects: Vec::new(), at: self.since(start) };
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            command.redirects.push(redirect);
            self.skip_blanks();
        }
        Ok(command)
    }

    fn simple(&mut self) -> Parsed<Command> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::<Word>::new(), Vec::new());
        let (start, mut at) = (self.position, None);
        loop {
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if !self.at_word() {
                break;
            } else if let Some(assignment) = words.is_empty().then(|| self.assignment()).transpose()?.flatten() {
                assignments.push(assignment);
            } else if words.first().and_then(Word::bare).is_some_and(crate::shell::declares) {
                self.declared_word(&mut words)?;
            } else {
                self.braced_words(&mut words)?;
            }
            at = Some(self.since(start));
            self.skip_blanks();
        }
        let at = at.ok_or_else(|| self.unexpected("a command"))?;
        if let ([word], true) = (&words[..], assignments.is_empty() && redirects.is_empty())
            && let (Some(name), Some(b'(')) = (word.bare(), self.peek())
        {
            return Ok(Command { form: self.function(name.to_owned())?, redirects, at });
        }
        Ok(Command { form: Form::Simple { assignments, words }, redirects, at })
    }

    pub fn at_word(&self) -> bool {
        match self.peek() {
            Some(b'<' | b'>') => self.peek_at(1) == Some(b'('),
            next => next.is_some_and(|byte| !ends_word(byte)),
        }
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let start = self.position;
        let name = self.take(name_length(self.rest()));
        let is_indexed = self.peek() == Some(b'[') && {
            let closer = self.rest().split(['\n', ';']).next().and_then(|line| line.split_once(']'));
            closer.is_some_and(|(_, after)| after.starts_with(['=', '+', ']']))
        };
        let index = if is_indexed && !name.is_empty() { Some(self.subscript()?) } else { None };
        let appends = self.eat("+=");
        if name.is_empty() || !appends && !self.eat("=") {
            self.position = start;
            return Ok(None);
        }
        let value_start = self.position;
        let parts = if self.peek() == Some(b'(') { vec![self.array()?] } else { self.parts(Mode::Word)? };
        if appends || index.is_some() {
            self.beyond_posix("this assignment", start);
        }
        let names_command = |part: &Part| matches!(part, Part::Bare(text) if text.contains(":="));
        if index.is_some() || parts.iter().any(names_command) {
            self.unlike_zsh("this assignment", start);
        }
        Ok(Some(Assignment {
            name: name.to_owned(),
            index,
            appends,
            value: Word { parts, at: self.since(value_start) },
        }))
    }

    /// An argument of `declare` and its kin, which may assign an array.
    fn declared_word(&mut self, words: &mut Vec<Word>) -> Parsed<()> {
        self.braced_words(words)?;
        if let (Some(word), Some(b'(')) = (words.last_mut(), self.peek())
            && word.bare().is_some_and(|text| text.ends_with('='))
        {
            word.parts.push(self.array()?);
        }
        Ok(())
    }

    fn array(&mut self) -> Parsed<Part> {
        let (opened, mut items) = (self.position, Vec::new());
        self.position += 1;
        self.skip_lines()?;
        while self.at_word() {
            self.braced_words(&mut items)?;
            self.skip_lines()?;
        }
        self.expect(")", opened)?;
        self.beyond_posix("an array", opened);
        Ok(Part::Array(items))
    }

    fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let (start, rest) = (self.position, self.rest());
        if let Some(named) = rest.strip_prefix('{')
            && ["}<", "}>"].iter().any(|end| named[name_length(named)..].starts_with(end))
        {
            return Err(self.refuse(Reason::unsupported("a descriptor in a variable is not modelled")));
        }
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        match rest.as_bytes()[digits..] {
            [b'<' | b'>', b'(', ..] => return Ok(None),
            [b'<' | b'>', ..] => {}
            [b'&', b'>', ..] if digits == 0 => {}
            _ => return Ok(None),
        }
        let descriptor = (digits > 0).then(|| self.take(digits).parse().unwrap_or(u32::MAX));
        let operators = ["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];
        let operator = operators.into_iter().find(|operator| self.eat(operator)).unwrap_or_default();
        let after_number = self.rest().trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        if digits > 1 {
            self.only_in_bash("a descriptor above 9", start);
        } else if self.peek() == Some(b'!') || operator == "<" && after_number.starts_with('>') {
            self.unlike_zsh("this redirection", start);
        } else if matches!(operator, "<<<" | "&>" | "&>>") {
            self.beyond_posix("this redirection", start);
        }
        self.skip_blanks();
        let word_start = self.position;
        let mut words = Vec::with_capacity(1);
        if operator.starts_with("<<") {
            words.push(self.word()?);
        } else {
            self.braced_words(&mut words)?;
        }
        let Ok([word]) = <[Word; 1]>::try_from(words) else {
            return Err(self.refuse(Reason::unsupported("the redirection has several targets")));
        };
        let is_descriptor = |text: &str| matches!(text.as_bytes(), [b'0'..=b'9' | b'-']);
        if operator.ends_with('&') && !word.bare().is_some_and(is_descriptor) {
            self.only_in_bash("this redirection", start);
        }
        let target = match operator {
            "<<<" => Target::HereString(word),
            "<<" | "<<-" => self.await_document(&word, word_start, operator == "<<-")?,
            "<>" => Target::ReadWrite(word),
            "<&" | ">&" => Target::Duplicate { word, writes: operator == ">&" },
            "<" => Target::Read(word),
            ">>" | "&>>" => Target::Append(word),
            _ => Target::Write(word),
        };
        Ok(Some(Redirect { descriptor, target, is_forced: operator == ">|", at: self.since(start) }))
    }

    fn await_document(&mut self, word: &Word, start: usize, strips_tabs: bool) -> Parsed<Target> {
        fn spell(parts: &[Part]) -> Option<String> {
            let spelling = |part: &Part| match part {
                Part::Bare(text) | Part::Quoted(text) => Some(text.clone()),
                Part::DoubleQuoted(parts) => spell(parts),
                _ => None,
            };
            parts.iter().map(spelling).collect()
        }
        let Some(delimiter) = spell(&word.parts) else {
            self.position = start;
            return Err(self.refuse(Reason::unsupported("a here-document's delimiter holds an expansion")));
        };
        let body = Rc::default();
        self.pending.push(Pending { delimiter, strips_tabs, expands: word.bare().is_some(), body: Rc::clone(&body) });
        Ok(Target::HereDocument(body))
    }
}
