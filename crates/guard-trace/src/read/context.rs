//! Gives each chain the cues of the words around it.

use super::chains::{Join, Scanner};
use super::{Meaning, Tok, Token, cues, is_among};

/// Whether the last word in `gap` that bears on it makes what follows a choice, and not a consequence.
fn is_chosen(source: &str, gap: &[Token], is_listed_after_choice: bool) -> bool {
    let (mut last, mut is_ended) = (if is_listed_after_choice { cues::CHOOSES } else { 0 }, false);
    for (at, token) in gap.iter().enumerate() {
        // These choose only what comes straight after them.
        let is_passing = matches!(&source[token.range()], "for" | "at" | "take" | "Take")
            && gap[at + 1..].iter().any(|next| matches!(next.kind, Tok::Word(_) | Tok::Is(_)));
        let is_aim =
            at > 0 && is_among("solve solving", &source[gap[at - 1].range()]) && &source[token.range()] == "for";
        match token.kind {
            _ if is_passing || is_aim => {}
            Tok::Stop | Tok::Line => is_ended = true,
            // "Substituting, y = 8" gives a result, where "substituting y = 8" gives a value.
            Tok::Comma | Tok::Colon if last & cues::SUBSTITUTES != 0 => last = 0,
            _ if token.cues() & (cues::CHOOSES | cues::DERIVES) != 0 => (last, is_ended) = (token.cues(), false),
            Tok::Word(_) if std::mem::take(&mut is_ended) && !token.in_math => last = 0,
            _ => {}
        }
    }
    last & cues::CHOOSES != 0
}

impl Scanner<'_> {
    pub fn attach_cues(&mut self) {
        let (mut before, mut at, mut was_chosen) = (0, 0, false);
        // "There is no solution" is said of the chain before it, so its words count among those that follow that.
        let is_verdict: Vec<bool> =
            self.chains.iter().map(|it| matches!(it.said, Some(Meaning::Solutions(_)))).collect();
        for (count, chain) in self.chains.iter_mut().enumerate() {
            let next = count + 1 + usize::from(is_verdict.get(count + 1) == Some(&true));
            let (extent, next) =
                (&self.extents[count], self.extents.get(next).map_or(self.tokens.len(), |next| next.start));
            let (mut near, mut is_ended, mut is_linked) = (0, false, count > 0);
            let gap = &self.tokens[at.min(extent.start)..extent.start];
            let mut plain = gap.iter().filter(|token| token.kind != Tok::Edge);
            while plain.any(|token| token.cues() & cues::SETS_UP != 0) {
                let mut ahead = plain.clone().map(|token| (token.kind, &self.source[token.range()]));
                if let (Some((Tok::Letter, name)), Some((_, "be" | "denote" | "represent"))) =
                    (ahead.next(), ahead.next())
                {
                    chain.introduced.push(self.names.intern(name));
                }
            }
            for (offset, token) in gap.iter().enumerate() {
                match token.kind {
                    Tok::Stop | Tok::Line | Tok::Row => {
                        (is_ended, is_linked) = (true, is_linked && token.in_math);
                        before = near;
                    }
                    Tok::Word(_) | Tok::Is(_) | Tok::Becomes | Tok::Implies => {
                        // A sentence that leads in to a displayed formula lends its cues to it.
                        if std::mem::take(&mut is_ended) && !(offset > 0 && token.in_math) {
                            (before, near) = (0, 0);
                        }
                        (before, near) = (before | token.cues(), near | token.cues());
                        is_linked &= token.kind == Tok::Implies;
                        chain.join = if token.kind == Tok::Implies { Join::Implies } else { chain.join };
                    }
                    Tok::Or | Tok::Union => chain.join = Join::Or,
                    Tok::And | Tok::Comma if chain.join == Join::Apart => chain.join = Join::And,
                    _ => {}
                }
            }
            // The words of a name are cues too, as in "Then cost = 4".
            let lead = self.tokens[extent.start..extent.end.max(extent.start)]
                .iter()
                .take_while(|token| chain.said.is_none() && matches!(token.kind, Tok::Word(_) | Tok::Of));
            near = lead.fold(near, |all, token| all | token.cues());
            near |= self.tokens[extent.start..extent.end.max(extent.start)]
                .iter()
                .find(|token| token.kind == Tok::Becomes)
                .map_or(0, Token::cues);
            // Chinese puts its "when" after the condition.
            let mut rest = self.tokens[extent.end..].iter().filter(|token| token.kind != Tok::Edge);
            let is_condition = rest.next().is_some_and(|word| matches!(&self.source[word.range()], "时" | "处"));
            near |= if is_condition { cues::SUPPOSES } else { 0 };
            before |= near;
            (chain.before, chain.near, at) = (before, near, extent.end);
            chain.join = if is_linked { chain.join } else { Join::Apart };
            chain.is_chosen = is_condition || is_chosen(self.source, gap, was_chosen && chain.join != Join::Apart);
            was_chosen = chain.is_chosen;
            let words = self.tokens[extent.start..next.max(extent.start)].iter().enumerate();
            let mut sentences = 0;
            for (offset, token) in
                words.skip_while(|(_, token)| !matches!(token.kind, Tok::Rel(_) | Tok::Is(_) | Tok::Becomes))
            {
                let is_break = |token: &Token| matches!(token.kind, Tok::Stop | Tok::Line);
                sentences += usize::from(
                    is_break(token) && !is_break(&self.tokens[extent.start + offset - 1]) && !token.in_math,
                );
                match sentences {
                    0 => chain.after |= token.cues(),
                    1 | 2 => chain.later |= token.cues(),
                    _ => break,
                }
            }
        }
    }
}
