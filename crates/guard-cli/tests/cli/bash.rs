//! Word expansion against real Bash, which is given assignments and `printf` only.

use std::io::Write;
use std::process::{Command, Stdio};

use guard_core::Verdict;
use guard_rules::shell::quote;

use crate::{check, spec};

const VALUES: &[&str] = &["''", "a", "'a b'", "' a  b '", "a:b::c", "x/y.tar.gz", "'a*'", "': a'", "$'a\\tb\\n'"];
const SEPARATORS: &[&str] = &["", "", "", "IFS=:;", "IFS=': ';", "IFS=;"];
const PIECES: &str = r#"w 1 . / , = \$ \  '' "" 'q r' $'\x41\n' ~ ~/d {a,b} {,c} {1..3} {a} {} {08..10} {a,{b,c}} $x $y $u "$x" "$y" "$u"
    ${x} ${u:-d} ${x:-"d e"} ${u-d} ${x:+p} "${u:+p}" "${u:-'s'}" ${u:=n} ${#x} ${x#*/} ${x##*.} ${x%.*} ${x%%[.:]*} ${x/a/Z} ${x//[ab]/}
    ${x/#a/Z} ${x/%b/Z} ${x:1} ${x:1:2} ${x^^} $@ "$@" $* "$*" $1 "$2" $# "${v[@]}" ${v[1]} "${v[*]}" ${#v[@]} $((2+3*4)) $((7/2-1<<2))"#;

/// What Bash prints for each script, or nothing if it is not installed.
fn bash_prints(scripts: &[String]) -> Option<Vec<String>> {
    let mut bash = Command::new("bash");
    let bash = bash.env_clear().env("HOME", "/home/dev").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let Ok(mut bash) = bash else {
        guard_testing::skip("bash");
        return None;
    };
    let input: String = scripts.iter().map(|script| format!("({script}); printf '\\0'\n")).collect();
    let mut stdin = bash.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = String::from_utf8(bash.wait_with_output().unwrap().stdout).unwrap();
    Some(output.split_terminator('\0').map(str::to_owned).collect())
}

#[test]
fn words_expand_as_in_bash() {
    let mut random = fastrand::Rng::with_seed(4);
    let pieces = PIECES.replace(r"\ ", r"\_").replace("q r", "q_r").replace("d e", "d_e");
    let pieces: Vec<String> = pieces.split_whitespace().map(|piece| piece.replace('_', " ")).collect();
    let scripts: Vec<String> = (0..1500)
        .map(|_| {
            let [x, y, first, second] = [(); 4].map(|()| random.choice(VALUES).unwrap());
            let word: String = (0..random.usize(1..4)).map(|_| random.choice(&pieces).unwrap().as_str()).collect();
            let separators = random.choice(SEPARATORS).unwrap();
            format!("set -f -- {first} {second}; x={x} y={y} v=({second} {x}); {separators} printf '<%s>' - {word}")
        })
        .collect();
    let Some(printed) = bash_prints(&scripts) else { return };
    assert_eq!(printed.len(), scripts.len());

    let (mut exact, mut wrong) = (0, Vec::new());
    for (script, printed) in scripts.iter().zip(&printed) {
        // A program without a model spoils the proof if the comparison can lead to it.
        let is_skipped = |operator: &str| {
            let command = format!("unset u; [[ \"$({script})\" == {} ]] {operator} unmodelled", quote(printed));
            check(spec(), &command).is_proved()
        };
        exact += usize::from(is_skipped("||"));
        wrong.extend(is_skipped("&&").then(|| format!("{script}  =>  {printed:?}")));
    }
    assert!(wrong.is_empty(), "{} expansions differ:\n{}", wrong.len(), wrong.join("\n"));
    assert!(exact * 10 >= scripts.len() * 8, "only {exact} expansions are exact");
}
