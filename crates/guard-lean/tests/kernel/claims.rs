//! Each way to a proof, and the places where SMT-LIB and Lean differ.

use std::time::Duration;

use guard_base::conversion::Conversion;
use guard_lean::{Trust, Unproved};

use crate::{assert_unproved, check, lean, theorem};

const NAMES: &str = "(declare-fun i () Int) (declare-fun j () Int) (declare-fun r () Real) (declare-fun q () Real)
    (declare-fun v () (_ BitVec 8)) (declare-fun w () (_ BitVec 8)) (declare-fun s () String) (declare-fun f (Int) Int)
    (declare-fun m () (Array (_ BitVec 8) (_ BitVec 8))) (declare-fun a () (Array Int Int))";

#[test]
fn false_claims_are_refuted() {
    let Some(mut lean) = lean() else { return };
    for claim in [
        "(= (* 2 i) (+ (* 2 j) 1))",
        "(and (= i j) (< (f i) (f j)))",
        "(and (< i j) (distinct (select (store a i 1) j) (select a j)))",
        "(and (= (bvsub v w) #x00) (distinct (select m v) (select m w)))",
        "(distinct (bvudiv v #x00) #xff)",
        "(not (forall ((k (_ BitVec 8))) (bvule (bvand k v) k)))",
        "(and (forall ((k Int)) (< (f k) k)) (< i (f i)))",
        "(< (bv2nat v) (bv2nat (bvand v w)))",
        "(and (< 0 j) (<= j (mod i j)))",
        "(< (* i i) 0)",
        "(and (< 0.0 r) (< r q) (<= (* q q) (* r q)))",
        "(and (< r 3.0) (<= 3 (to_int r)))",
        r#"(and (str.prefixof "ab" s) (str.in_re s (re.* (str.to_re "a"))))"#,
        r#"(and (str.contains s "abc") (< (str.len s) 3))"#,
    ] {
        let result = check(&mut lean, &format!("{NAMES} (assert {claim})"));
        assert!(result.is_ok(), "{claim}: {result:?}");
    }
}

#[test]
fn a_conversion_is_known_by_its_whole_definition() {
    let Some(mut lean) = lean() else { return };
    let definitions = Conversion::ToInteger(8).definition() + &Conversion::ToBits(8).definition();
    let script = format!("{NAMES} {definitions} (assert (distinct (w8 (u8 v)) v))");
    assert!(check(&mut lean, &script).is_ok());
    assert_unproved(&mut lean, &script.replacen(" 128 0)", " 127 0)", 1));
}

#[test]
fn what_only_lean_would_find_false_is_not_refuted() {
    let Some(mut lean) = lean() else { return };
    for claim in [
        "(= (div 1 0) 5)",
        "(= (mod 1 0) 5)",
        "(= (/ 1.0 0.0) 5.0)",
        "(distinct (div 1 0) (div 2 0))",
        "(and (= j 0) (distinct (mod i j) i))",
        "(= (* r r) 2.0)",
        "(= (* (/ 1.0 0.0) (/ 1.0 0.0)) 2.0)",
        "(= (bvudiv v #x00) #xff)",
        "(= (bvsdiv #x80 #x00) #x01)",
        "(< (- 1 2) 0)",
        r#"(and (= (str.len s) 1) (str.in_re s (re.range "\u{d800}" "\u{dfff}")))"#,
    ] {
        assert_unproved(&mut lean, &format!("{NAMES} (assert {claim})"));
    }
}

#[test]
fn the_compiler_is_trusted_only_where_it_ran() {
    let Some(mut lean) = lean() else { return };
    assert_eq!(check(&mut lean, "(declare-fun i () Int) (assert (< i i))"), Ok(Trust::Kernel));
    let bits = format!("{NAMES} (assert (distinct (bvadd (bvand v w) (bvor v w)) (bvadd v w)))");
    assert_eq!(check(&mut lean, &bits), Ok(Trust::Compiler));
}

#[test]
fn a_theorem_that_outlasts_its_time_fails_and_the_next_is_checked() {
    let Some(mut lean) = lean() else { return };
    let words = "(declare-fun x () (_ BitVec 64)) (declare-fun y () (_ BitVec 64))";
    let hard = theorem(&format!("{words} (assert (distinct x (bvadd (bvmul (bvudiv x y) y) (bvurem x y))))")).unwrap();
    let late = Unproved::Failed("Lean found no proof in the time allowed".into());
    assert_eq!(lean.check(&hard, Duration::ZERO), Err(late));
    assert_unproved(&mut lean, &format!("{words} (assert (distinct x y))"));
    assert!(check(&mut lean, &format!("{words} (assert (distinct x x))")).is_ok());
}
