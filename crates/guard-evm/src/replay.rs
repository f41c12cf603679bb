//! From a model to a concrete call, and running that call.

use alloy_primitives::{Address, Bytes, U256};
use guard_core::{Context, Error, Finding};
use guard_smt::{Evaluator, Model, Path, Term, Terms};

use crate::calldata::{self, Shape};
use crate::explore::Loops;
use crate::memory::Source;
use crate::question::{Attempt, Failure, Question};
use crate::run::{Breach, Run};
use crate::store::Origin;
use crate::words::{Words, to_u256};
use crate::{CallResult, Calldata, EvmCounterexample};

/// A counterexample with more data than this is not built.
pub(crate) const LONGEST_DATA: usize = 1 << 20;

/// Reads words, tables and data off a model.
pub(crate) struct Reading<'a> {
    run: &'a Run<'a>,
    pub values: Evaluator<'a>,
    /// The model's hashes are made up. Keys need the real ones.
    keys: Evaluator<'a>,
}

impl<'a> Reading<'a> {
    /// `real` is `model` with real hashes.
    pub fn new(run: &'a Run<'a>, terms: &'a Terms, model: &'a Model, real: &'a Model) -> Self {
        Self { run, values: Evaluator::new(terms, model), keys: Evaluator::new(terms, real) }
    }

    pub fn word(&mut self, word: Term) -> Option<U256> {
        to_u256(&self.values.eval(word)?)
    }

    pub fn address(&mut self, word: Term) -> Option<Address> {
        Some(Address::from_word(self.word(word)?.into()))
    }

    fn entries(&mut self, table: usize) -> Vec<(U256, U256)> {
        let entries = self.run.tables[table].entries.iter().rev();
        entries.filter_map(|&(key, value)| Some((to_u256(&self.keys.eval(key)?)?, self.word(value)?))).collect()
    }

    /// The bytes of `source`, if it is a table. Its prefix is a selector.
    pub fn data(&mut self, source: &Source) -> Option<Bytes> {
        let &Source::Table { prefix, table, size } = source else { return None };
        let size = usize::try_from(self.word(size)?).ok().filter(|&size| size <= LONGEST_DATA)?;
        let mut bytes = vec![0; size + 32];
        if let Some(selector) = prefix {
            bytes[..4].copy_from_slice(&u32::try_from(self.word(selector)?).ok()?.to_be_bytes());
        }
        for (offset, word) in self.entries(table).into_iter().filter(|entry| entry.0 < U256::from(size)) {
            bytes[offset.to::<usize>()..][..32].copy_from_slice(&word.to_be_bytes::<32>());
        }
        bytes.truncate(size);
        Some(bytes.into())
    }

    /// Gives `input` the storage and the environment that the run read.
    pub fn surround(&mut self, input: &mut EvmCounterexample) {
        for (at, table) in self.run.tables.iter().enumerate() {
            match table.origin {
                Origin::Storage => input.storage.extend(self.entries(at)),
                Origin::Environment(map) => {
                    input.environment.extend(self.entries(at).into_iter().map(|(key, value)| (map.entry(key), value)));
                }
                Origin::Data | Origin::Unknown | Origin::Callee | Origin::Loop => {}
            }
        }
        input
            .environment
            .extend(self.run.inputs.iter().filter_map(|(name, word)| Some((name.clone(), self.word(*word)?))));
    }
}

impl Question<'_> {
    /// The call that `model` describes.
    pub fn input(&self, attempt: &Attempt<'_>, terms: &Terms, model: &Model) -> Option<EvmCounterexample> {
        let run = &attempt.run;
        let real = run.with_real_hashes(terms, model)?;
        let mut reading = Reading::new(run, terms, model, &real);
        let mut input = EvmCounterexample {
            calldata: reading.data(&attempt.message.calldata.source)?,
            caller: reading.address(attempt.message.caller)?,
            value: reading.word(attempt.message.value)?,
            ..EvmCounterexample::default()
        };
        for callee in &run.callees {
            if reading.values.holds(run.paths.condition(callee.path)) {
                let returned = reading.data(&callee.returned.source)?;
                input.calls.resize(input.calls.len().max(callee.index + 1), CallResult::default());
                input.calls[callee.index] = CallResult { success: reading.values.holds(callee.success), returned };
            }
        }
        reading.surround(&mut input);
        Some(input)
    }

    /// Runs `input`. If it breaks the spec, this gives it with only what the run read, and what it breaks.
    pub fn replay(
        &self,
        input: &EvmCounterexample,
        cx: &Context,
    ) -> Result<Option<(EvmCounterexample, Vec<Finding>)>, Error> {
        let listed = self.artifact.abi.iter().flat_map(|abi| abi.functions());
        let call = self
            .declared
            .function
            .map(|declared| declared.0)
            .into_iter()
            .chain(listed)
            .find_map(|function| calldata::decoded(function, &input.calldata));
        let must_decode = self.declared.function.is_some() && self.calldata == Calldata::WellFormed;
        let is_decoded =
            self.declared.function.is_some_and(|(function, _)| calldata::decoded(function, &input.calldata).is_some());
        let mut run = match self.attempt(Loops::Unrolled(u32::MAX), true, Some(input), cx) {
            Err(Failure::Malformed(error)) => return Err(error),
            Ok(Attempt { run, .. }) if run.ledger.admits_all() && (is_decoded || !must_decode) => run,
            Ok(_) | Err(Failure::Exhausted(_)) => return Ok(None),
        };
        // A nested argument is not checked for being well formed, and a postcondition may rely on that.
        let is_checked = self.declared.function.is_none_or(|(_, shapes)| !shapes.contains(&Shape::Nested));
        let mut findings: Vec<Finding> = Vec::new();
        for (breach, trail) in run.ledger.certain_breaches() {
            if is_checked || !matches!(breach, Breach::Ensures(_)) {
                let (rule, _, message) = self.describe(*breach);
                findings.extend(
                    Some(Finding::new(rule, message, self.code.span(self.artifact, trail)))
                        .filter(|finding| !findings.contains(finding)),
                );
            }
        }
        if findings.is_empty() || run.realism().contains(&Terms::FALSE) {
            return Ok(None);
        }
        Ok(Some((EvmCounterexample { call, ..as_read(&mut run, input) }, findings)))
    }
}

/// `input`, with only what its `run` read, and with what known code really returned.
pub(crate) fn as_read(run: &mut Run<'_>, input: &EvmCounterexample) -> EvmCounterexample {
    let mut shown = input.clone();
    let mut names: Vec<String> = run.inputs.iter().map(|input| input.0.clone()).collect();
    shown.storage.clear();
    for table in &run.tables {
        let keys = table.entries.iter().filter_map(|entry| run.terms.known(entry.0));
        match table.origin {
            Origin::Storage => {
                shown.storage.extend(keys.map(|slot| (slot, input.storage.get(&slot).copied().unwrap_or_default())))
            }
            Origin::Environment(map) => names.extend(keys.map(|key| map.entry(key))),
            Origin::Data | Origin::Unknown | Origin::Callee | Origin::Loop => {}
        }
    }
    shown.environment.retain(|name, _| names.contains(name));
    // In a comparison the list serves both contracts, so an entry on which they differ stays as it was given.
    let mut results = std::collections::BTreeMap::new();
    for callee in std::mem::take(&mut run.callees) {
        let returned = run.known_slice(Path::default(), &callee.returned);
        let result = run.terms.as_bool(callee.success).zip(returned);
        let result = result.map(|(success, returned)| CallResult { success, returned: returned.into() });
        let given = input.calls.get(callee.index).cloned().unwrap_or_default();
        let result = result.unwrap_or_else(|| given.clone());
        results
            .entry(callee.index)
            .and_modify(|known| {
                if *known != result {
                    *known = given
                }
            })
            .or_insert(result);
    }
    shown.calls = results.into_values().collect();
    shown
}
