import Std.Tactic.BVDecide
import Guard.Tactic.Basic

/-! Bit-vectors go to `bv_decide`. It knows no functions and no quantifiers, so it is given facts about those. -/

namespace Guard.Tactic
open Lean Meta Elab Tactic

theorem witness {α : Type} [Inhabited α] (body : α → Bool) :
    ∃ x, (Smt.holds (∀ x, body x = true) == body x) = true := by
  by_cases all : ∀ x, body x = true
  · exact ⟨default, by simp [Smt.holds, all]⟩
  · obtain ⟨x, fails⟩ := Classical.not_forall.mp all
    exact ⟨x, by simp only [Smt.holds, all]; simp [fails]⟩

theorem instance_at {α : Type} (body : α → Bool) (x) : (!Smt.holds (∀ x, body x = true) || body x) = true := by
  by_cases all : ∀ x, body x = true <;> simp [Smt.holds, all]

/-- Gives each `∀` a value at which it fails if it fails at all, and states each at all of those values. -/
def addWitnesses : TacticM Unit := onGoal do
  let bodies := (← subterms).filterMap fun term => do
    let .forallE name type body info ← term.app1? ``Smt.holds | none
    return Expr.lam name type (← body.eq?).2.1 info
  let mut values := #[]
  for body in bodies do
    let goal ← getMainGoal
    let #[case] ← goal.withContext do
      let (fact, goal) ← goal.note `some (← mkAppM ``witness #[body])
      goal.cases fact
      | throwError "no witness"
    replaceMainGoal [case.mvarId]
    values := values.push case.fields[0]!
  withMainContext <| addFacts <| ← withMainContext <| bodies.flatMapM fun body => values.filterMapM fun value => do
    if body.bindingDomain! == (← inferType value) then some <$> mkAppM ``instance_at #[body, value] else pure none

theorem congruent {n : Nat} {β : Type} [BEq β] [LawfulBEq β] (f : BitVec n → β) (x y) :
    (!(x == y) || f x == f y) = true := by by_cases x = y <;> simp [*]

theorem congruent₂ {m n : Nat} {β : Type} [BEq β] [LawfulBEq β] (f : BitVec m → BitVec n → β) (x u y v) :
    (!(x == y && u == v) || f x u == f y v) = true := by by_cases x = y <;> by_cases u = v <;> simp [*]

/-- An address without its constant offset. -/
def base (address : Expr) : Expr :=
  if !address.hasFVar then mkConst ``Unit
  else if address.isAppOfArity ``HAdd.hAdd 6 && !address.appArg!.hasFVar then address.appFn!.appArg! else address

/-- Ackermann's reduction: equal arguments give equal results. It tells whether there was anything to add. -/
def addCongruences : TacticM Bool := withMainContext do
  let calls := (← subterms).filter fun term => term.isApp && term.getAppFn.isFVar
  let facts ← (calls.groupByKey (·.getAppFn)).toArray.flatMapM fun (function, calls) =>
    (pairs calls 5000).filterMapM fun (a, b) => do
      if a.getAppNumArgs = 1 && base a.appArg! == base b.appArg! && !a.appArg!.hasFVar then return none
      let lemma := if a.getAppNumArgs = 1 then ``congruent else ``congruent₂
      observing? (mkAppM lemma (#[function] ++ a.getAppArgs ++ b.getAppArgs))
  addFacts facts
  return !facts.isEmpty

/-- Fails at once if the SAT solver finds values, without the cost of printing them. -/
def blast (seconds : Nat) : TacticM Unit := onGoal <| IO.FS.withTempFile fun _ file => do
  let context ← Tactic.BVDecide.TacticContext.new file
    { timeout := seconds, maxSteps := 10000000, structures := false, enums := false, fixedInt := false }
  liftMetaFinishingTactic fun goal => do
    let .ok _ ← Tactic.BVDecide.bvDecide' goal context | throwError "the SAT solver finds values"

def bits (seconds : Nat) : TacticM Unit := onGoal do
  if ← attempt 0 (blast seconds) then return
  unless ← addCongruences do throwError "there are no functions"
  blast seconds

end Guard.Tactic
