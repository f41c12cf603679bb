//! Decision diagrams, held against the evaluator.

use guard_smt::{Bits, Diagrams, Evaluator, Model, Sort, Terms, Value};

use crate::generate::{Generator, Theory};

#[test]
fn diagrams_allow_each_value_that_a_term_has() {
    let (mut exact, mut ruled_out) = (0, 0);
    for seed in 0..1500 {
        let mut generator = Generator::new(seed, Theory::Words);
        let mut diagrams = Diagrams::default();
        let selector = diagrams.selector(&mut generator.terms);
        generator.vars.push(selector);
        let [first, second] = [(); 2].map(|()| generator.term(Sort::Bool, 3));
        let [yes, no] = [(); 2].map(|()| generator.term(Sort::Bits(8), 4));
        let path = generator.terms.ite(selector, first, second);
        let word = generator.terms.ite(selector, yes, no);
        let values = diagrams.values(&mut generator.terms, path, word, 256).map(|found| found.0);
        let is_ruled_out = diagrams.rule_out(&generator.terms, &[path]).is_some();
        ruled_out += usize::from(is_ruled_out);
        exact += usize::from(diagrams.model(&generator.terms, &[path]).is_some());
        for _ in 0..30 {
            let model = generator.model();
            let mut eval = Evaluator::new(&generator.terms, &model);
            if let (true, Some(value)) = (eval.holds(path), eval.eval(word).and_then(|value| value.as_u64())) {
                assert!(!is_ruled_out && values.as_ref().is_none_or(|values| values.contains(&value)), "seed {seed}");
            }
        }
    }
    assert!(exact > 900 && ruled_out > 10, "{exact} models, and {ruled_out} paths ruled out");
}

#[test]
fn a_product_and_a_shift_leave_a_digit_only_if_they_divide() {
    let random = &mut fastrand::Rng::with_seed(5);
    for (multiplier, shift, divisor, divides) in [
        (0xcccc_cccd_u64, 35, 10_u64, true),
        (0x51eb_851f, 37, 100, true),
        (0xcccc_cccc, 35, 10, false),
        (0x1999_999a, 32, 10, false),
        (0xcccc_cccd, 35, 9, false),
    ] {
        let (mut terms, mut diagrams) = (Terms::default(), Diagrams::default());
        let number = terms.var("number", Sort::Bits(32));
        let wide = terms.resize_unsigned(number, 64);
        let [multiplier, factor] = [(64, multiplier), (32, divisor)].map(|(width, value)| terms.bits(width, value));
        let product = terms.bv_mul(wide, multiplier);
        let quotient = terms.extract(product, 63, shift);
        let quotient = terms.resize_unsigned(quotient, 32);
        let multiple = terms.bv_mul(quotient, factor);
        let rest = terms.bv_sub(number, multiple);
        let values = diagrams.values(&mut terms, Terms::TRUE, rest, 256).map(|found| found.0);
        assert_eq!(values, divides.then(|| (0..divisor).collect()));
        let is_digit = |_| {
            let mut model = Model::default();
            model.set(&terms, number, Value::Bits(Bits::new(32, random.u32(..))));
            model.eval(&terms, rest).unwrap().as_u64().unwrap() < divisor
        };
        assert_eq!((0..2000).all(is_digit), divides);
    }
}

#[test]
fn the_quotient_of_a_part_leaves_no_remainder_of_the_whole() {
    let (mut terms, mut diagrams) = (Terms::default(), Diagrams::default());
    let number = terms.var("number", Sort::Bits(64));
    let [narrow_ten, ten] = [32, 64].map(|width| terms.bits(width, 10u8));
    let part = terms.extract(number, 31, 0);
    let quotient = terms.apply(guard_smt::Op::BvUdiv, &[part, narrow_ten]);
    let [quotient, part] = [quotient, part].map(|term| terms.resize_unsigned(term, 64));
    let multiple = terms.bv_mul(quotient, ten);
    for (whole, count) in [(part, Some(10)), (number, None)] {
        let rest = terms.bv_sub(whole, multiple);
        assert_eq!(diagrams.values(&mut terms, Terms::TRUE, rest, 256).map(|found| found.0.len()), count);
    }
}
