//! Contracts in docstrings (PEP 316) and in `# invariant:` comments.

use std::ops::Range;

use super::{At, Collection, Contracts, Expr, ExprKind, Name, Origin, lists, parse_expression};

/// The lines of `source[range]`, each with the byte at which it starts.
fn lines(source: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    source[range.clone()].split_inclusive(['\n', '\r']).scan(range.start, |next, line| {
        *next += line.len();
        Some((*next - line.len(), line.trim_end()))
    })
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// How many bytes of its line come before byte `at`.
fn column(source: &str, at: usize) -> usize {
    at - source[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1)
}

/// The condition in `source[range]`. One that does not parse stops the check where it is used.
fn condition(source: &str, range: Range<usize>, origin: Origin) -> Expr {
    let (start, text) = (range.start + indent(&source[range.clone()]), source[range].trim());
    match parse_expression(source, start..start + text.len(), origin) {
        Ok(parsed) => parsed.expr,
        Err(_) => Expr {
            kind: ExprKind::Unsupported("a contract that is not a Python expression"),
            at: At { origin, start: start as u32, end: (start + text.len()) as u32 },
        },
    }
}

/// `implies(old(invariant), invariant)`.
pub fn kept(invariant: &Expr) -> Expr {
    let at = invariant.at;
    let call = |name: &'static str, args: Vec<Expr>| {
        let callee = Expr { kind: ExprKind::Name(Name::new_static(name)), at };
        Expr { kind: ExprKind::Call(Box::new(callee), args, Vec::new()), at }
    };
    call("implies", vec![call("old", vec![invariant.clone()]), invariant.clone()])
}

/// The `# invariant:` comments among the lines `source[range]`.
pub fn invariants(source: &str, range: Range<usize>, origin: Origin) -> Vec<Expr> {
    let stated = |(start, line): (usize, &str)| {
        let (label, text) = line.split_once('#')?.1.split_once(':')?;
        let end = start + line.len();
        label.trim().eq_ignore_ascii_case("invariant").then(|| condition(source, end - text.len()..end, origin))
    };
    lines(source, range).filter_map(stated).collect()
}

/// Whether `line` is a heading such as `Args:`, under which each label is the name of a variable.
fn is_listing(line: &str) -> bool {
    let last = line.strip_suffix(':').and_then(|heading| heading.split_whitespace().next_back());
    last.is_some_and(|word| lists("args arguments attributes fields params parameters", &word.to_ascii_lowercase()))
}

/// The contracts in the docstring whose text is `source[range]`.
pub fn contracts(source: &str, range: Range<usize>, origin: Origin) -> Contracts {
    let mut contracts = Contracts::default();
    let mut lines = lines(source, range).filter(|(_, line)| !line.is_empty()).peekable();
    // The column of the heading, while the lines under it describe parameters or attributes.
    let mut listing = None;
    while let Some((start, line)) = lines.next() {
        let own = column(source, start + indent(line));
        listing = listing.filter(|heading| own > *heading);
        if is_listing(line) {
            // On the first line, the quotes stand before it.
            listing = Some(if column(source, start) > 0 { column(source, start).saturating_sub(3) } else { own });
        }
        let Some((label, rest)) = line.trim_start().split_once(':') else { continue };
        // `post[xs]:` also lists what may change, which makes no difference here.
        let label = label.split('[').next().unwrap_or(label).trim_end();
        let lower = label.to_ascii_lowercase();
        let list = match lower.as_str() {
            "pre" => &mut contracts.pre,
            "post" => &mut contracts.post,
            "inv" => &mut contracts.inv,
            "raises" if label == lower => &mut contracts.raises,
            _ => continue,
        };
        let (end, rest) = (start + line.len(), rest.trim_start_matches(':'));
        let mut entries: Vec<Range<usize>> = (!rest.is_empty()).then_some(end - rest.len()..end).into_iter().collect();
        let is_open = |entry: &Range<usize>| {
            let count = |brackets: [char; 3]| source[entry.clone()].matches(brackets).count();
            count(['(', '[', '{']) > count([')', ']', '}']) && entry.len() < 4096
        };
        while let Some(&(start, next)) = lines.peek() {
            match entries.last_mut() {
                Some(entry) if is_open(entry) => entry.end = start + next.len(),
                _ if rest.is_empty() && indent(next) > indent(line) => entries.push(start..start + next.len()),
                _ => break,
            }
            lines.next();
        }
        let mut stated: Vec<Expr> = entries.into_iter().map(|entry| condition(source, entry, origin)).collect();
        // Under `Post:` or `POST:`, or for a parameter called `post`, what is plainly no condition is prose.
        stated.retain(|it| {
            (label == lower && listing.is_none())
                || !(it.is_no_test() || it.name().is_some() || matches!(it.kind, ExprKind::Unsupported(_)))
        });
        for stated in stated.iter_mut().filter(|_| listing.is_some()) {
            stated.kind = ExprKind::Unsupported("a contract among the descriptions of parameters");
        }
        let goes_on = |&(next_start, next): &(usize, &str)| {
            let is_labelled = next.split_once(':').is_some_and(|(label, _)| {
                lists("pre post inv raises", &label.split('[').next().unwrap_or(label).trim().to_ascii_lowercase())
            });
            !is_labelled && column(source, next_start + indent(next)) > column(source, start + indent(line))
        };
        if let Some(last) = stated.last_mut().filter(|_| lower != "raises" && lines.peek().is_some_and(goes_on)) {
            last.kind = ExprKind::Unsupported("a contract that goes on in the next line without brackets");
        }
        list.extend(stated);
    }
    for stated in contracts.pre.iter_mut().chain(&mut contracts.post).filter(|stated| stated.is_no_test()) {
        stated.kind = ExprKind::Unsupported("a contract that is a value and not a test");
    }
    for stated in contracts.inv.iter_mut().filter(|stated| stated.is_no_test() || stated.name().is_some()) {
        stated.kind = ExprKind::Unsupported("an invariant that is a value and not a test");
    }
    let classes = |listed: Expr| match listed.kind {
        ExprKind::Display(Collection::Tuple, classes) => classes,
        _ => vec![listed],
    };
    contracts.raises = contracts.raises.into_iter().flat_map(classes).collect();
    contracts
}

/// The exceptions that a docstring says are raised: in a sentence or a `:raises` field, or under a heading `Raises`.
pub fn documented_exceptions(docstring: &str) -> Vec<String> {
    let is_heading = |line: &str| {
        lists("Args Arguments Parameters Returns Yields Example Examples Note Notes", line.trim().trim_end_matches(':'))
    };
    let (mut found, mut is_listing) = (Vec::new(), false);
    for line in docstring.lines() {
        let words: Vec<&str> =
            line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect();
        let is_among = |wanted: &str| words.iter().any(|word| lists(wanted, &word.to_lowercase()));
        let is_raising = is_among("raise raises raised throws") && !is_among("not never without instead rather no");
        is_listing = (is_listing && !is_heading(line)) || (is_raising && words.len() == 1);
        let is_exception =
            |word: &str| word.starts_with(char::is_uppercase) && (word.ends_with("Error") || word == "StopIteration");
        let named = if is_raising { &words[..] } else { &words[..words.len().min(is_listing.into())] };
        found.extend(named.iter().filter(|word| is_exception(word)).map(|&word| word.to_owned()));
    }
    found
}
