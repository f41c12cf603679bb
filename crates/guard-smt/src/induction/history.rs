//! Candidate invariants that speak of every earlier turn of a loop: what it tested, what it gathered, and what it stored.

use dashu_base::UnsignedAbs;
use dashu_int::IBig;

use super::Sketch;
use crate::{Op, Sort, Term, Terms};

pub(super) fn candidates(terms: &mut Terms, sketch: &Sketch<'_>) -> Vec<Term> {
    let mut candidates = Vec::new();
    for &condition in sketch.continues {
        candidates.extend(sketch.at_each_turn(terms, condition, &[]));
    }
    for (&(var, start), &(_, end)) in sketch.first.iter().zip(sketch.after).skip(1) {
        if matches!(terms.sort(var), Sort::Array(_)) {
            candidates.extend(stored(terms, sketch, [var, start, end]));
        } else if terms.variables(&[end]).contains(&var) {
            // A maximum, or the union of some bits: no earlier item would change it, and one did if it has changed.
            let is_absorbed = terms.eq(end, var);
            let Some(all_are) = sketch.at_each_turn(terms, is_absorbed, &[var]) else { continue };
            let (none_mattered, is_unchanged) =
                (terms.substitute(&[all_are], &[(var, start)])[0], terms.eq(var, start));
            candidates.extend([all_are, terms.implies(none_mattered, is_unchanged)]);
        }
    }
    candidates
}

/// What the turns so far have put in the memory `now`, and that the rest of it is as it was at the `start`.
fn stored(terms: &mut Terms, sketch: &Sketch<'_>, [now, start, mut end]: [Term; 3]) -> Vec<Term> {
    let ((count, zero), mut candidates) = (sketch.first[0], Vec::new());
    // Each pointer that is written through, with the least and the greatest offset.
    let mut pointers: Vec<(Term, IBig, IBig)> = Vec::new();
    while let (Op::Store, &[older, address, byte]) = (terms.op(end), terms.args(end).as_slice()) {
        let (byte, kept) = (terms.substitute(&[byte], &[(now, start)])[0], terms.select(now, address));
        let is_there = terms.eq(kept, byte);
        candidates.extend(sketch.at_each_turn(terms, is_there, &[now]));
        let (base, offset) = terms.split_offset(address);
        let offset = signed(offset, terms.width(address));
        match pointers.iter_mut().find(|known| known.0 == base) {
            Some((_, least, most)) => (*least, *most) = (offset.clone().min(least.clone()), offset.max(most.clone())),
            None => pointers.push((base, offset.clone(), offset)),
        }
        end = older;
    }
    let (address, width) = (terms.bound(terms.sort(count)), terms.width(count));
    let (before, after) = (terms.select(start, address), terms.select(now, address));
    let mut is_kept = terms.eq(before, after);
    for (base, least, most) in pointers {
        let one = terms.bits(width, 1u8);
        let [first, second] = [zero, one].map(|turns| terms.substitute(&[base], &[(count, turns)])[0]);
        let stride = terms.bv_sub(second, first);
        // A pointer that a turn reads from somewhere that changes says nothing of other turns.
        let is_fixed = terms.variables(&[first]).into_iter().all(|var| sketch.is_fixed(var));
        let Some(stride) = terms.whole_at(stride.id).filter(|_| is_fixed) else { return candidates };
        let stride = signed(stride, width);
        let is_rising = stride > IBig::ZERO;
        let edge = Term::at(terms.whole(Sort::Bits(width), if is_rising { least } else { most }));
        let (edge, stride) = (terms.bv_add(first, edge), terms.bits(width, stride.unsigned_abs()));
        let distance = if is_rising { terms.bv_sub(address, edge) } else { terms.bv_sub(edge, address) };
        let covered = terms.bv_mul(count, stride);
        let is_covered = terms.bv_ult(distance, covered);
        is_kept = terms.or(is_kept, is_covered);
    }
    vec![terms.all(candidates), terms.for_all(address, is_kept)]
}

fn signed(value: IBig, width: u32) -> IBig {
    let size = crate::range::power(width);
    if &value * 2 >= size { value - size } else { value }
}

impl Sketch<'_> {
    /// That `condition` held at each earlier turn, if it reads memory, and nothing that changes but the count and
    /// `current`. Any other memory that the loop changes is taken as it was on entry.
    fn at_each_turn(&self, terms: &mut Terms, condition: Term, current: &[Term]) -> Option<Term> {
        let count = self.first[0].0;
        let is_memory = |terms: &Terms, var: Term| matches!(terms.sort(var), Sort::Array(_));
        let earlier = terms.bound(terms.sort(count));
        let mut then = vec![(count, earlier)];
        then.extend(self.first.iter().filter(|pair| is_memory(terms, pair.0) && !current.contains(&pair.0)));
        let held = terms.substitute(&[condition.simplified()], &then)[0];
        let vars = terms.variables(&[held]);
        let is_usable = vars.iter().all(|&var| self.is_fixed(var) || current.contains(&var));
        (is_usable && terms.is_quantified(held) && vars.iter().any(|&var| is_memory(terms, var))).then(|| {
            let is_earlier = terms.bv_ult(earlier, count);
            let body = terms.implies(is_earlier, held);
            terms.for_all(earlier, body)
        })
    }
}
