//! Generate, verify and repair. A script stands in for the language model: it gives a faulty function first, and a
//! better one once it has seen a counterexample.

use smtguard::code::CodeSpec;
use smtguard::{Gate, Spec};

const DRAFTS: [&str; 2] = [
    "def pages(items: int, size: int) -> int:\n    return items // size\n",
    "def pages(items: int, size: int) -> int:\n    return (items + size - 1) // size\n",
];

fn scripted_model(conversation: &[String]) -> &'static str {
    DRAFTS[usize::from(conversation.iter().any(|message| message.contains("counterexample")))]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let spec = CodeSpec::default().requires("items >= 0 and size > 0").ensures("result * size >= items");
    let gate = Gate::new(spec.compile()?);
    let mut conversation = vec!["Write `pages`, the number of pages that `items` need.".to_owned()];
    for _ in 0..3 {
        let draft = scripted_model(&conversation);
        println!("model:\n{draft}");
        match gate.run(draft.into(), |_| println!("proved, so it is saved")) {
            Ok(()) => return Ok(()),
            Err(refusal) => conversation.push(refusal.to_string()),
        }
        println!("gate: {}\n", conversation[conversation.len() - 1]);
    }
    Err("the model did not repair its function".into())
}
