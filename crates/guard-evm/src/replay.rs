//! From a model to a concrete call, and running that call.

use alloy_primitives::{Address, U256, keccak256};
use guard_core::{Context, Error, Finding};
use guard_smt::{Bits, Evaluator, Model, Term, Terms, Value};

use crate::calldata::{self, Shape};
use crate::explore::Loops;
use crate::memory::Source;
use crate::question::{Attempt, Failure, Question};
use crate::run::Breach;
use crate::words::{to_u256, to_ubig};
use crate::{CallResult, EvmCounterexample};

/// A counterexample with more data than this is not built.
const LONGEST_DATA: usize = 1 << 20;

/// The tables, besides storage, that describe the world on entry.
const ENVIRONMENT: [&str; 5] = ["balance", "code_size", "code_hash", "block_hash", "blob_hash"];

impl Question<'_> {
    /// The call that `model` describes.
    pub fn input(&self, attempt: &Attempt<'_>, terms: &Terms, model: &Model) -> Option<EvmCounterexample> {
        let (run, mut eval) = (&attempt.run, Evaluator::new(terms, model));
        // The model's hashes are made up. Keys need the real ones.
        let mut real = model.clone();
        for hash in run.hashes.iter().filter(|hash| terms.value(hash.value).is_none()) {
            let bytes = |&part: &Term| {
                Some(
                    to_u256(&real.eval(terms, part)?)?.to_be_bytes::<32>()[32 - terms.width(part) as usize / 8..]
                        .to_vec(),
                )
            };
            let digest = keccak256(hash.parts.iter().map(bytes).collect::<Option<Vec<_>>>()?.concat());
            real.set(terms, hash.value, Value::Bits(Bits::new(256, to_ubig(digest.into()))));
        }
        let mut keys = Evaluator::new(terms, &real);
        let mut entries = |table: usize, eval: &mut Evaluator<'_>| {
            let entries = run.tables[table].entries.iter().rev();
            entries
                .filter_map(|&(key, value)| Some((to_u256(&keys.eval(key)?)?, to_u256(&eval.eval(value)?)?)))
                .collect::<Vec<_>>()
        };
        let mut data = |table: usize, size: Term, prefix: &[u8], eval: &mut Evaluator<'_>| {
            let size = usize::try_from(eval.eval(size)?.as_u64()?).ok().filter(|&size| size <= LONGEST_DATA)?;
            let mut bytes = [prefix, &vec![0; size + 32]].concat();
            for (offset, word) in entries(table, eval).into_iter().filter(|entry| entry.0 < U256::from(size)) {
                bytes[offset.to::<usize>()..][..32].copy_from_slice(&word.to_be_bytes::<32>());
            }
            bytes.truncate(size);
            Some(bytes.into())
        };
        let Source::Table { prefix: Some(selector), size, .. } = attempt.message.calldata.source else { return None };
        let selector = (eval.eval(selector)?.as_u64()? as u32).to_be_bytes();
        let mut input = EvmCounterexample {
            calldata: data(attempt.calldata, size, &selector, &mut eval)?,
            caller: Address::from_word(to_u256(&eval.eval(attempt.message.caller)?)?.into()),
            value: to_u256(&eval.eval(attempt.message.value)?)?,
            ..EvmCounterexample::default()
        };
        for callee in run.callees.iter().filter(|callee| model.eval(terms, callee.is_made) == Some(Value::Bool(true))) {
            input.calls.push(CallResult {
                success: eval.holds(callee.success),
                returned: data(callee.table, callee.size, &[], &mut eval)?,
            });
        }
        for (at, table) in run.tables.iter().enumerate() {
            match table.name {
                "storage" => input.storage.extend(entries(at, &mut eval)),
                name if !ENVIRONMENT.contains(&name) => {}
                name => input.environment.extend(
                    entries(at, &mut eval).into_iter().map(|(key, value)| (format!("{name}({key:#x})"), value)),
                ),
            }
        }
        input
            .environment
            .extend(run.inputs.iter().filter_map(|(name, word)| Some((name.clone(), to_u256(&eval.eval(*word)?)?))));
        Some(input)
    }

    /// Runs `input`. If it breaks the spec, this gives it with only what the run read, and what it breaks.
    pub fn replay(
        &self,
        input: &EvmCounterexample,
        cx: &Context,
    ) -> Result<Option<(EvmCounterexample, Vec<Finding>)>, Error> {
        let listed = self.code.artifact.abi.iter().flat_map(|abi| abi.functions());
        let call = self
            .declared
            .function
            .map(|declared| declared.0)
            .into_iter()
            .chain(listed)
            .find_map(|function| calldata::decoded(function, &input.calldata));
        let run = match self.attempt(Loops::Unrolled(u32::MAX), true, Some(input), cx) {
            Err(Failure::Malformed(error)) => return Err(error),
            Ok(Attempt { run, .. })
                if run.ledger.admits_all() && (call.is_some() || self.declared.function.is_none()) =>
            {
                run
            }
            _ => return Ok(None),
        };
        // A nested argument is not checked for being well formed, and a postcondition may rely on that.
        let is_checked = self.declared.function.is_none_or(|(_, shapes)| !shapes.contains(&Shape::Nested));
        let mut findings: Vec<Finding> = Vec::new();
        for (breach, trail) in run.ledger.certain_breaches() {
            if is_checked || !matches!(breach, Breach::Ensures(_)) {
                let (rule, _, message) = self.describe(*breach);
                findings.extend(
                    Some(Finding::new(rule, message, self.code.span(trail)))
                        .filter(|finding| !findings.contains(finding)),
                );
            }
        }
        let read = |name: &str| {
            let keys = run.tables.iter().filter(move |table| table.name == name).flat_map(|table| &table.entries);
            keys.filter_map(|entry| to_u256(run.terms.value(entry.0)?)).collect::<Vec<U256>>()
        };
        let mut shown = EvmCounterexample { call, ..input.clone() };
        shown.storage = read("storage").into_iter().map(|slot| (slot, input.entry("storage", slot))).collect();
        shown.environment.retain(|name, _| match name.split_once('(') {
            Some((table, _)) => read(table).iter().any(|key| *name == format!("{table}({key:#x})")),
            None => run.inputs.iter().any(|input| input.0 == *name),
        });
        Ok((!findings.is_empty()).then_some((shown, findings)))
    }
}
