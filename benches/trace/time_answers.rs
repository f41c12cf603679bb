//! Times the answer-only call and the whole check, for `benches/trace/speed.py`.
//!
//! Each line of standard input is a JSON list of a problem, a solution and the expected answer. Each line of output
//! says whether the answer matched, and gives the best of five times of each call in microseconds.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use guard_core::{Spec, Verifier};
use guard_trace::{AnswerMatch, Trace, TraceSpec, check_answer};

fn micros<T>(call: impl Fn() -> T) -> f64 {
    let once = |_| {
        let started = Instant::now();
        black_box(call());
        started.elapsed().as_secs_f64() * 1e6
    };
    (0..5).map(once).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in std::io::stdin().lines() {
        let [problem, solution, answer]: [String; 3] = serde_json::from_str(&line?)?;
        let spec = TraceSpec::default().problem(problem).answer(&answer);
        let whole = micros(|| spec.clone().compile()?.verify(&Trace::from(solution.as_str())));
        let matches = check_answer(&solution, &answer) == AnswerMatch::Equal;
        println!("[{matches}, {}, {whole}]", micros(|| check_answer(&solution, &answer)));
    }
    Ok(())
}
