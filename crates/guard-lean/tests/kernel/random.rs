//! Seeded terms over every operator mean the same to Lean as to cvc5.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use guard_base::sexp;

use crate::{assert_unproved, check, lean};

/// Each sort's letter, its name, and its forms. `$` and a letter stand for a term of that sort.
#[rustfmt::skip]
const SORTS: [(char, &str, &[&str]); 6] = [
    ('b', "Bool", &[
        "(not $b)", "(and $b $b $b)", "(or $b $b)", "(xor $b $b $b)", "(=> $b $b)", "(= $b $b)", "(distinct $b $b)",
        "(= $i $i)", "(distinct $i $i)", "(< $i $i)", "(<= $i $i)", "(> $i $i)", "(>= $i $i)", "(< $r $r)", "(<= $r $r)",
        "(= $r $r)", "(= $v $v)", "(distinct $v $v)", "(bvult $v $v)", "(bvule $v $v)", "(bvslt $v $v)", "(bvsle $v $v)",
        "(= $s $s)", "(str.< $s $s)", "(str.prefixof $s $s)", "(str.suffixof $s $s)", "(str.contains $s $s)",
    ]),
    ('i', "Int", &[
        "(+ $i $i)", "(- $i $i $i)", "(- $i)", "(* $i $i)", "(abs $i)", "(div $i (- 3))", "(div $i 2)", "(mod $i (- 3))",
        "(let ((n $i) (d $i)) (ite (= d 0) n (mod n d)))", "(let ((n $i)) (let ((n 1) (d n)) (- n d)))", "(to_int $r)",
        "(bv2nat $v)", "(str.len $s)", "(str.indexof $s $s $i)", "(str.to_code $s)", "(str.to_int $s)",
    ]),
    ('r', "Real", &["(+ $r $r)", "(- $r $r)", "(- $r)", "(* $r $r)", "(/ $r 1.25)", "(to_real $i)", "(ite $b $r $r)"]),
    ('v', "(_ BitVec 4)", &[
        "(bvadd $v $v)", "(bvsub $v $v)", "(bvmul $v $v)", "(bvudiv $v $v)", "(bvurem $v $v)", "(bvsdiv $v $v)",
        "(bvsrem $v $v)", "(bvand $v $v)", "(bvor $v $v)", "(bvxor $v $v)", "(bvnot $v)", "(bvneg $v)", "(bvshl $v $v)",
        "(bvlshr $v $v)", "(bvashr $v $v)", "((_ extract 5 2) (concat $v $v))", "((_ extract 5 2) ((_ sign_extend 3) $v))",
        "((_ zero_extend 2) ((_ extract 3 2) $v))", "((_ int2bv 4) $i)", "(ite $b $v $v)",
    ]),
    ('s', "String", &["(str.++ $s $s)", "(str.substr $s $i $i)", "(str.replace $s $s $s)", "(str.from_code $i)", "(str.from_int $i)"]),
    ('l', "RegLan", &[
        "(re.++ $l $l)", "(re.union $l $l)", "(re.inter $l $l)", "(re.comp $l)", "(re.* $l)", "((_ re.loop 1 2) $l)",
        "((_ re.loop 0 1) $l)", "((_ re.loop 2 1) $l)",
    ]),
];

fn constants(sort: char) -> &'static [&'static str] {
    match sort {
        'b' => &["true", "false"],
        'i' => &["0", "0", "1", "2", "7", "97", "(- 1)", "(- 7)"],
        'r' => &["0.0", "1.0", "0.05", "(- 2.5)", "(/ 1.0 3.0)"],
        'v' => &["#x0", "#x0", "#x1", "#b0011", "#x8", "#xf", "(_ bv13 4)"],
        's' => &[
            r#""""#,
            r#""a""#,
            r#""ab""#,
            r#""bab""#,
            r#""07""#,
            r#""""""""#,
            r#""\u{2ffff}""#,
            r#""a\u{5c}\u{d800}""#,
        ],
        _ => &["re.none", "re.all", "re.allchar", r#"(str.to_re "")"#, r#"(str.to_re "ab")"#, r#"(re.range "a" "b")"#],
    }
}

fn fill(random: &mut Rng, form: &str, depth: u32) -> String {
    let mut parts = form.split('$');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        let (sort, _, forms) = SORTS.iter().find(|(sort, ..)| part.starts_with(*sort)).unwrap();
        let form = *random.choice(if depth == 0 { constants(*sort) } else { forms }).unwrap();
        text + &fill(random, form, depth.saturating_sub(1)) + &part[1..]
    })
}

fn cvc5(commands: &str) -> String {
    let mut command = Command::new("cvc5");
    command.args(["--lang=smt2", "--strings-exp", "--produce-models", "--incremental"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "(set-logic ALL)\n{commands}").unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

/// That each of `terms` has the value that cvc5 gives it.
fn equations(terms: &[String]) -> Vec<String> {
    let reply = cvc5(&format!("(check-sat) (get-value ({}))", terms.join(" ")));
    let reply = sexp::parse(&reply).unwrap();
    let values = reply[1].list().unwrap().iter().map(|pair| pair.list().unwrap()[1].to_string());
    // It prints a fraction with integers.
    let real = |value: String| match value.strip_prefix("(/ ") {
        Some(_) => value.replace(')', " )").split(' ').map(decimal).collect::<Vec<_>>().join(" "),
        None => value,
    };
    terms.iter().zip(values).map(|(term, value)| format!("(= {term} {})", real(value))).collect()
}

fn decimal(token: &str) -> String {
    format!("{token}{}", if token.parse::<u128>().is_ok() { ".0" } else { "" })
}

#[test]
fn every_operator_has_the_value_that_cvc5_gives_it() {
    let Some(mut lean) = lean().filter(|_| guard_testing::is_installed("cvc5")) else { return };
    let mut random = Rng::with_seed(26);
    let forms = SORTS[..5].iter().flat_map(|(_, _, forms)| forms.iter());
    for form in forms {
        let terms: Vec<String> = (0..guard_testing::mutants(12)).map(|_| fill(&mut random, form, 0)).collect();
        let all = format!("(and {})", equations(&terms).join(" "));
        let denial = format!("(assert (not {all}))");
        assert!(check(&mut lean, &denial).is_ok(), "{denial}");
        assert_unproved(&mut lean, &format!("(assert {all})"));
    }
}

#[test]
fn a_satisfiable_script_never_checks() {
    let Some(mut lean) = lean().filter(|_| guard_testing::is_installed("cvc5")) else { return };
    let mut random = Rng::with_seed(27);
    for _ in 0..guard_testing::mutants(40) {
        let (sort, name, _) = random.choice(&SORTS[..5]).unwrap();
        let term = fill(&mut random, &format!("${sort}"), 2);
        // One constant becomes a variable, so the constant's value is a model.
        let (inner, inner_name, _) = random.choice(&SORTS[1..5]).unwrap();
        let constant = format!(" {}", random.choice(constants(*inner)).unwrap());
        let equation = equations(&[term]).remove(0).replacen(&format!("{constant} "), " x ", 1);
        let commands = format!("(declare-fun x () {inner_name}) (declare-fun y () {name}) (assert {equation})");
        // The same digits may have been an index.
        if crate::theorem(&commands).is_ok() {
            assert_unproved(&mut lean, &commands);
        }
    }
}

#[test]
fn languages_are_empty_just_if_cvc5_finds_them_so() {
    let Some(mut lean) = lean().filter(|_| guard_testing::is_installed("cvc5")) else { return };
    let mut random = Rng::with_seed(28);
    let mut empty = 0;
    for round in 0..guard_testing::mutants(60) {
        let text = if round % 2 == 0 { "x".to_owned() } else { fill(&mut random, "$s", 0) };
        let [first, second] = [0; 2].map(|_| fill(&mut random, "$l", 2));
        let commands = format!(
            "(declare-fun x () String) (assert (str.in_re {text} {first})) (assert (not (str.in_re {text} {second})))"
        );
        if cvc5(&format!("{commands} (check-sat)")) == "unsat\n" {
            assert!(check(&mut lean, &commands).is_ok(), "{commands}");
            empty += 1;
        } else {
            assert_unproved(&mut lean, &commands);
        }
    }
    assert!(empty >= 10, "{empty}");
}
