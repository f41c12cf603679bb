//! Seeded property tests. Certificates hold terms as they were written, so a solver that confirms one has checked us.

use std::io::Write;
use std::process::Command;

use guard_base::{Context, Span};
use guard_smt::{Decision, Effort, Ledger, Question, Report, Sort, Status, Term, Terms, Verdict, obligation};

use crate::generate::{Generator, Theory};

const THEORIES: [Theory; 6] =
    [Theory::Integers, Theory::Reals, Theory::Words, Theory::FloatOrder, Theory::Floats, Theory::Strings];

/// `SMT_SEEDS=20 cargo test` runs twenty times the usual number of cases.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("SMT_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

/// The answer of `solver` to each script.
fn answers(solver: &str, scripts: &[String]) -> Vec<String> {
    let mut file = tempfile::Builder::new().suffix(".smt2").tempfile().unwrap();
    writeln!(file, "(set-logic ALL)").unwrap();
    for script in scripts {
        writeln!(file, "(push 1)\n{}(pop 1)", script.replace("(set-logic ALL)", "")).unwrap();
    }
    let output = match solver {
        "z3" => Command::new(guard_smt::solver::find_z3().expect("run `guard setup`"))
            .arg("-t:300")
            .arg(file.path())
            .output(),
        _ => Command::new("cvc5").args(["--incremental", "--tlimit-per=100"]).arg(file.path()).output(),
    };
    let Ok(output) = output else {
        guard_testing::skip(solver);
        return Vec::new();
    };
    let answers: Vec<String> = String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
    assert_eq!(answers.len(), scripts.len(), "{solver}: {:?}", answers.iter().find(|line| line.contains("error")));
    answers
}

fn assert_unsatisfiable(solver: &str, scripts: &[String]) {
    let answers = answers(solver, scripts);
    for (script, answer) in scripts.iter().zip(&answers) {
        assert!(answer == "unsat" || answer == "unknown", "{solver} says {answer} to\n{script}");
    }
    let confirmed = answers.iter().filter(|answer| *answer == "unsat").count();
    assert!(confirmed * 10 >= answers.len() * 8, "{solver} confirmed only {confirmed} of {}", answers.len());
}

fn script(terms: &Terms, seed: u64, assertions: &[Term]) -> String {
    obligation(terms, &format!("seed {seed}"), assertions).unwrap().script
}

#[test]
fn a_folded_term_equals_the_term_as_written() {
    let mut scripts = Vec::new();
    for (theory, count) in [(Theory::Integers, 300), (Theory::Reals, 60), (Theory::Words, 900)] {
        for seed in seeds(count) {
            let mut generator = Generator::new(seed, theory);
            let sort = if seed % 2 == 0 { Sort::Bool } else { generator.scalar_sort() };
            let term = generator.term(sort, 3);
            if !term.is_identical(term.simplified()) {
                let differs = generator.terms.ne(term, term.simplified());
                scripts.push(script(&generator.terms, seed, &[differs]));
            }
        }
    }
    assert!(scripts.len() > 500);
    assert_unsatisfiable("z3", &scripts);
    assert_unsatisfiable("cvc5", &scripts[..scripts.len().min(250)]);
}

#[test]
fn the_evaluator_and_the_ranges_agree_with_z3() {
    let mut scripts = Vec::new();
    for (theory, seed) in THEORIES.into_iter().flat_map(|theory| seeds(200).map(move |seed| (theory, seed))) {
        let mut generator = Generator::new(seed, theory);
        let sort = if seed % 3 == 0 { Sort::Bool } else { generator.scalar_sort() };
        let term = generator.term(sort, 3);
        let (model, terms) = (generator.model(), &mut generator.terms);
        let value = model.eval(terms, term).unwrap();
        let whole = value.as_int().cloned().or(value.as_bits().map(|bits| bits.unsigned().clone().into()));
        assert!(whole.is_none_or(|whole| terms.range(term).contains(&whole)), "seed {seed}");
        let value = terms.constant(value);
        let mut assertions = vec![terms.ne(term, value)];
        for &var in &generator.vars {
            let value = terms.constant(model.eval(terms, var).unwrap());
            assertions.push(terms.eq(var, value));
        }
        scripts.push(script(terms, seed, &assertions));
    }
    assert_unsatisfiable("z3", &scripts);
}

fn conjunction(seed: u64, theory: Theory) -> (Generator, Vec<Term>) {
    let mut generator = Generator::new(seed, theory);
    let assertions = (0..2 + seed % 4).map(|at| generator.term(Sort::Bool, 1 + (seed + at) as u32 % 3)).collect();
    (generator, assertions)
}

#[test]
fn what_linear_reasoning_refutes_has_no_solution() {
    let mut scripts = Vec::new();
    for theory in [Theory::Integers, Theory::Reals, Theory::Words, Theory::FloatOrder] {
        for seed in seeds(if theory == Theory::Words { 4000 } else { 1200 }) {
            let (generator, assertions) = conjunction(seed, theory);
            if !assertions.contains(&Terms::FALSE)
                && Question::new(&assertions).plainly_unsat(&generator.terms).is_some()
            {
                scripts.push(script(&generator.terms, seed, &assertions));
            }
        }
    }
    assert!(scripts.len() > 500, "only {} were refuted", scripts.len());
    assert_unsatisfiable("z3", &scripts);
    assert_unsatisfiable("cvc5", &scripts[..scripts.len().min(250)]);
}

#[test]
fn every_encoding_keeps_a_solution() {
    let mut scripts = Vec::new();
    for seed in seeds(400) {
        // The term has this value at this point, and that must stay possible in each encoding.
        let mut generator = Generator::new(seed, Theory::Words);
        let sort = generator.scalar_sort();
        let term = generator.term(sort, 3);
        let (model, terms) = (generator.model(), &mut generator.terms);
        let mut point = Terms::TRUE;
        for &var in generator.vars.iter().chain([&term]) {
            let value = terms.constant(model.eval(terms, var).unwrap());
            let here = terms.eq(var, value);
            point = terms.and(point, here);
        }
        let never = terms.var("never", Sort::Bool);
        let contradiction = terms.and_not(never, never);
        let mut ledger = Ledger::default();
        ledger.assume(point);
        ledger.must_be_impossible(contradiction, format!("seed {seed}"), Span::default());
        let report: Report<()> = ledger.conclude(terms, Effort::Full, &Context::default().certifying(), |_, _| None);
        assert_eq!(report.status(), Status::Proved, "seed {seed}");
        let stated = report.evidence.unwrap().obligations.remove(0);
        for script in stated.alternatives.into_iter().chain([stated.script]) {
            let (premises, _) = script.rsplit_once("(assert ").unwrap();
            scripts.push(format!("{premises}(check-sat)\n"));
        }
    }
    for (script, answer) in scripts.iter().zip(answers("z3", &scripts)) {
        assert!(answer == "sat" || answer == "unknown", "{answer} to\n{script}");
    }
}

#[test]
fn every_decision_is_right() {
    let mut scripts = Vec::new();
    for theory in [Theory::Integers, Theory::Reals, Theory::Words, Theory::FloatOrder] {
        for seed in seeds(if theory == Theory::Words { 800 } else { 150 }) {
            let (generator, assertions) = conjunction(seed, theory);
            let terms = &generator.terms;
            match Question::new(&assertions).decide(terms, Effort::Quick, &Context::default()) {
                Decision::Impossible(_) => scripts.push(script(terms, seed, &assertions)),
                // A solution over the reals may be irrational, which no model holds.
                Decision::Possible(_)
                    if theory == Theory::Reals && script(terms, seed, &assertions).contains("(* ") => {}
                Decision::Possible(model) => {
                    let holds = |&assertion: &Term| model.eval(terms, assertion).unwrap().as_bool().unwrap();
                    assert!(assertions.iter().all(holds), "{}", script(terms, seed, &assertions));
                }
                Decision::Undecided(reason) => assert!(reason.message.contains("could not decide"), "{reason}"),
            }
        }
    }
    assert_unsatisfiable("z3", &scripts);
}
