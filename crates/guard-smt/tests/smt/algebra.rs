//! The rewritings that rest on algebra, held against the evaluator and against plain arithmetic.

use guard_smt::{Bits, Model, Op, Question, Sort, Term, Terms, Value};

use crate::generate::{Generator, Theory};

#[test]
fn a_canonical_form_keeps_the_value() {
    let mut changed = 0;
    for seed in 0..3000 {
        let mut generator = Generator::new(seed, Theory::Words);
        let sort = generator.scalar_sort();
        let term = generator.term(sort, 5).simplified();
        let canonical = generator.terms.canonical(&[term])[0];
        changed += usize::from(canonical != term);
        for _ in 0..4 {
            let model = generator.model();
            assert_eq!(model.eval(&generator.terms, canonical), model.eval(&generator.terms, term), "seed {seed}");
        }
    }
    assert!(changed > 100, "only {changed} terms were rewritten");
}

#[test]
fn a_test_for_divisibility_keeps_its_truth_on_every_byte() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut rewritten = 0;
    for _ in 0..6000 {
        let factor = (0..=u8::MAX).rev().find(|it| it.wrapping_mul(random.clone().u8(..20) | 1) == 1).unwrap();
        let [count, below, limit] = [random.u8(..4), random.u8(..12), random.u8(..30)];
        let bias = (below / 2 * (below % 2)) << count | u8::from(random.u8(..9) == 0);
        let mut terms = Terms::default();
        let x = terms.var("x", Sort::Bits(8));
        let constants = [factor, bias, 8 - count, count, limit].map(|value| terms.bits(8, value));
        let product = terms.bv_mul(x, constants[0]);
        let word = terms.bv_add(product, constants[1]);
        let halves = [terms.bv_shl(word, constants[2]), terms.apply(Op::BvLshr, &[word, constants[3]])];
        let rotated = terms.bv_or(halves[0], halves[1]);
        let is_above = terms.bv_ult(constants[4], rotated);
        if terms.parts_of(&[is_above]).contains(&product) {
            continue;
        }
        rewritten += 1;
        for value in 0..=u8::MAX {
            let mut model = Model::default();
            model.set(&terms, x, Value::Bits(Bits::new(8, value)));
            let expected = value.wrapping_mul(factor).wrapping_add(bias).rotate_right(count.into()) > limit;
            assert_eq!(
                model.eval(&terms, is_above),
                Some(Value::Bool(expected)),
                "{value} {factor} {bias} {count} {limit}"
            );
        }
    }
    assert!(rewritten > 300, "only {rewritten} tests were rewritten");
}

/// A word of the shapes that compiled loops have: sums, products, masks, maxima, counts under a test, and fields.
fn loop_word(terms: &mut Terms, leaves: &[Term], random: &mut fastrand::Rng, depth: u32) -> Term {
    let Some(depth) = depth.checked_sub(1) else { return leaves[random.usize(..leaves.len())] };
    let [a, b] = [(); 2].map(|()| loop_word(terms, leaves, random, depth));
    let [zero, one, ones] = [0u16, 1, u16::MAX].map(|value| terms.bits(16, value));
    let is_less = terms.apply(if random.bool() { Op::BvSlt } else { Op::BvUlt }, &[a, b]);
    let mask = terms.ite(is_less, ones, zero);
    match random.u8(..10) {
        0 => terms.bv_add(a, b),
        1 => terms.bv_sub(a, b),
        2 => terms.bv_mul(a, b),
        3 => terms.ite(is_less, a, b),
        4 => terms.ite(is_less, b, a),
        5 => terms.bv_sub(a, mask),
        6 => {
            let more = terms.bv_add(a, one);
            terms.ite(is_less, more, a)
        }
        7 => {
            let opposite = terms.bv_not(mask);
            let parts = [terms.bv_and(a, mask), terms.bv_and(b, opposite)];
            terms.bv_or(parts[0], parts[1])
        }
        8 => {
            let low = terms.extract(a, 7, random.u32(..3));
            if random.bool() { terms.resize_signed(low, 16) } else { terms.resize_unsigned(low, 16) }
        }
        _ => {
            let mask = terms.bits(16, u16::MAX << random.u32(1..4));
            terms.bv_and(a, mask)
        }
    }
}

#[test]
fn the_words_of_loops_keep_their_values_and_their_solutions() {
    let mut changed = 0;
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut terms = Terms::default();
        let variables = ["x", "y", "z"].map(|name| terms.var(name, Sort::Bits(16)));
        let leaves = [&variables[..], &[terms.bits(16, random.u16(..9))]].concat();
        let words = [4, 2, 2, 1].map(|depth| loop_word(&mut terms, &leaves, &mut random, depth));
        let mut model = Model::default();
        for variable in variables {
            model.set(&terms, variable, Value::Bits(Bits::new(16, random.u16(..) >> random.u32(..14))));
        }
        let canonical = terms.canonical(&words);
        changed += usize::from(canonical != words);
        let mut facts = Vec::new();
        for (word, canonical) in words.into_iter().zip(canonical) {
            let value = model.eval(&terms, word).unwrap();
            assert_eq!(model.eval(&terms, canonical).unwrap(), value, "seed {seed}");
            let value = terms.constant(value);
            facts.push(terms.eq(word, value));
        }
        assert!(Question::new(&facts[1..]).plainly_unsat(&terms).is_none(), "seed {seed}");
    }
    assert!(changed > 500, "only {changed} were rewritten");
}
