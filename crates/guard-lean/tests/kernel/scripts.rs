//! What the translator makes of scripts that are not trusted. These tests need no Lean.

use guard_lean::Project;

use crate::theorem;

#[test]
fn no_name_comment_or_string_reaches_lean_as_code() {
    let commands = r#"; -/ axiom comment : False
        (declare-fun x_sorry () String)
        (assert (= x_sorry """) := by sorry -- \u{a}#eval \u{5c}"))"#;
    let source = theorem(commands).unwrap().source().to_owned();
    let [before, string, after] = source.split('"').collect::<Vec<_>>()[..] else { panic!("{source}") };
    assert!(string.chars().all(|char| char.is_ascii_alphanumeric() || char == '\\'), "{string}");
    assert!(string.split('\\').skip(1).all(|escape| escape.starts_with("u00")), "{string}");
    assert!(!before.contains("sorry") && !before.contains("axiom") && !after.contains("sorry"), "{source}");
}

#[test]
fn what_is_ill_formed_or_not_listed_is_refused() {
    for commands in [
        "(push 1) (assert false) (pop 1)",
        "(assert false) (reset)",
        "(check-sat) (assert false)",
        "(assert (< 1 1.0))",
        "(assert 1)",
        "(assert (= #x0 #b0))",
        "(assert (= 1 1 2))",
        "(assert (< 1x 0))",
        "(assert (< -1 0))",
        "(assert sorry)",
        "(assert (= ((_ extract 4 0) #x0) #b00000))",
        "(assert (= ((_ zero_extend 4294967295) #x0) #x0))",
        "(assert (= (_ bv1 0) (_ bv1 0)))",
        "(assert (= re.all re.all))",
        r#"(assert (= "\u0041" "A"))"#,
        r#"(assert (= "\u{30000}" "A"))"#,
        r#"(assert (= "é" "A"))"#,
        "(declare-fun x () Int) (declare-fun x () Bool)",
        "(declare-fun false () Bool) (assert false)",
        "(define-fun not ((x Bool)) Bool x)",
        "(define-fun f ((x Int)) Int (f x))",
        "(define-fun f ((x Int)) Int x) (assert (< x 0))",
        "(assert (let ((x 1) (x 2)) (< x 0)))",
        "(declare-fun x () (_ FloatingPoint 11 53))",
        "(assert (forall ((a (Array Int Int))) false))",
    ] {
        assert!(theorem(commands).is_err(), "{commands}");
    }
    assert!(theorem(&format!("(assert {}true{})", "(not ".repeat(199), ")".repeat(199))).is_ok());
    assert!(theorem(&format!("(assert {}true{})", "(not ".repeat(9999), ")".repeat(9999))).is_err());
}

#[test]
fn a_project_stays_in_its_folder_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut project = Project::create(folder.path()).unwrap();
    let kept = project.keep("../up", [("../../a b.smt2", &theorem("(assert false)").unwrap())]).unwrap();
    assert_eq!(kept, folder.path().join("Bundles/B1____up"));
    assert!(kept.join("T1_______a_b_smt2.lean").is_file());
    assert!(Project::create(folder.path()).is_err());
}
