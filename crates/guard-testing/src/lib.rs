//! What smtguard's tests share. It is a dependency of tests alone, so it may print and panic.

use std::io::Write;
use std::process::Command;

/// Says that the running test, or a part of it, is skipped because the oracle `missing` is not installed.
///
/// # Panics
/// In CI, where every oracle must be there.
pub fn skip(missing: &str) {
    assert!(std::env::var_os("CI").is_none(), "{missing} is not installed");
    say_skipped(&format!("{missing} is not installed"));
}

/// Says that a test is skipped because the CPU lacks `extension`. Nobody can install that, so CI may skip it too.
pub fn skip_without_hardware(extension: &str) {
    say_skipped(&format!("this CPU has no {extension}"));
}

/// Says that a test is skipped because Lean is not installed. It is optional, so only the run that installs it, which
/// sets `GUARD_LEAN`, must have it.
///
/// # Panics
/// If `GUARD_LEAN` is set.
pub fn skip_without_lean(why: &dyn std::fmt::Display) {
    assert!(std::env::var_os("GUARD_LEAN").is_none(), "{why}");
    say_skipped(&why.to_string());
}

fn say_skipped(why: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // The harness hides what `eprintln!` prints in a test that passes.
    let _ = writeln!(std::io::stderr(), "SKIPPED in {test}: {why}");
}

/// Whether the oracle `program` can be started. If not, see [`skip`].
pub fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().inspect_err(|_| skip(program)).is_ok()
}

/// How many mutants a test tries: `usual`, or what `GUARD_MUTANTS` says.
///
/// # Panics
/// If that is not a number.
pub fn mutants(usual: usize) -> usize {
    std::env::var("GUARD_MUTANTS").map_or(usual, |count| count.parse().expect("GUARD_MUTANTS is a number"))
}

/// The bits of a float of `width` bits that is often special, or near to where rounding or a conversion changes.
pub fn float(width: u32, mut random: impl FnMut() -> u64) -> u64 {
    let stored = if width == 32 { 23 } else { 52 };
    let top = (1 << (width - 1 - stored)) - 1;
    let (bias, any, ones) = (top / 2, random(), (1 << stored) - 1);
    let exponents =
        [0, 0, 1, top, top - 1, bias - 1, bias, bias, bias + 1, bias + 31, bias + 63, bias + any % 64, any % top];
    let fractions = [0, 0, 1, ones, 1 << (stored - 1), any & ones, any & ones, any << (stored - 4) & ones];
    let mut pick = |values: &[u64]| values[random() as usize % values.len()];
    pick(&[0, 1]) << (width - 1) | pick(&exponents) << stored | pick(&fractions)
}
