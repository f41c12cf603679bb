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

/-- An address as a base, if it is not constant, and a literal offset. -/
def offsetOf (address : Expr) : MetaM (Option Expr × Nat) := do
  let literal? (term : Expr) := return (← getBitVecValue? term).map (·.2.toNat)
  if let some offset ← literal? address then return (none, offset)
  let_expr HAdd.hAdd _ _ _ _ base offset := address | return (address, 0)
  return ((← literal? offset).map (some base, ·)).getD (address, 0)

/-- Ackermann's reduction: equal arguments give equal results. -/
def congruences : TacticM (Array Expr) := withMainContext do
  let calls := (← subterms).filter fun term => term.isApp && term.getAppFn.isFVar
  (calls.groupByKey (·.getAppFn)).toArray.flatMapM fun (function, calls) =>
    (pairs calls 20000).filterMapM fun (a, b) => do
      let ((base, offset), (other, otherOffset)) := (← offsetOf a.appArg!, ← offsetOf b.appArg!)
      if base == other && offset != otherOffset then return none
      let lemma := if a.getAppNumArgs = 1 then ``congruent else ``congruent₂
      observing? (mkAppM lemma (#[function] ++ a.getAppArgs ++ b.getAppArgs))

theorem remainder_below {n : Nat} (x y : BitVec n) : (y == 0#n || (x % y).ult y) = true := by
  by_cases zero : y = 0#n
  · simp [zero]
  · have : 0 < y.toNat := BitVec.toNat_pos_of_ne_zero zero
    simp [BitVec.ult, Nat.mod_lt _ this]

theorem signed_remainder {n : Nat} (x y : BitVec n) : (x.srem y == cond x.msb (-(x.abs % y.abs)) (x.abs % y.abs)) = true := by
  simp only [BitVec.srem_eq, BitVec.abs_eq]; cases x.msb <;> cases y.msb <;> simp

/-- Keeps of each remainder by an unknown only that it is below its divisor, which spares the circuit of a division. -/
def hideRemainders : TacticM Unit := onGoal do
  let signed := (← subterms).filter fun term => term.isAppOfArity ``BitVec.srem 3 && term.appArg!.hasFVar
  addFacts (signed.map (mkAppN (mkConst ``signed_remainder) ·.getAppArgs))
  let unsigned := (← subterms).filter fun term =>
    term.isAppOfArity ``HMod.hMod 6 && term.getAppArgs[0]!.isAppOf ``BitVec && term.appArg!.hasFVar
  if unsigned.isEmpty then throwError "there is no remainder"
  withMainContext do addFacts (← unsigned.mapM (mkAppM ``remainder_below <| ·.getAppArgs.extract 4))
  hide (signed ++ unsigned).reverse

/-- Fails at once if the SAT solver finds values, without the cost of printing them. -/
def blast (seconds : Nat) : TacticM Unit := onGoal <| IO.FS.withTempFile fun _ file => do
  let context ← Tactic.BVDecide.TacticContext.new file
    { timeout := seconds, maxSteps := 10000000, structures := false, enums := false, fixedInt := false,
      embeddedConstraintSubst := false }
  liftMetaFinishingTactic fun goal => do
    let .ok _ ← Tactic.BVDecide.bvDecide' goal context | throwError "the SAT solver finds values"

/-- Where the congruences are many, it first tries to do without. -/
def bits (seconds : Nat) : TacticM Unit := onGoal do
  let facts ← congruences
  if ← pure (facts.size > 40 : Bool) <&&> attempt 0 (blast seconds) then return
  addFacts facts
  blast seconds

end Guard.Tactic
