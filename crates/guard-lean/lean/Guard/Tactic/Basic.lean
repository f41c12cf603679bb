import Lean
import Guard.Smt

/-!
What the tactics share. No tactic is trusted: the kernel checks the proofs that they build.
Each works on a goal `False`, and most only add facts to it.
-/

namespace Guard.Tactic
open Lean Meta Elab Tactic

/-- Runs `tactic` for at most `effort` thousand heartbeats, which unlike time are the same on every machine.
It is undone if it fails. -/
def attempt (effort : Nat) (tactic : TacticM Unit) : TacticM Bool := do
  let saved ← saveState
  tryCatchRuntimeEx
    (withCurrHeartbeats <| withTheReader Core.Context ({ · with maxHeartbeats := effort * 1000 }) do
      withoutRecover tactic
      return true)
    fun _ => do saved.restore; return false

def run (tactic : TacticM (TSyntax `tactic)) : TacticM Unit := do
  unless (← getUnsolvedGoals).isEmpty do evalTactic (← tactic)

def onGoal (action : TacticM Unit) : TacticM Unit := do
  unless (← getUnsolvedGoals).isEmpty do withMainContext action

def premises : TacticM (Array Expr) := withMainContext do
  (← getPropHyps).mapM fun premise => do instantiateMVars (← premise.getType)

partial def collect (term : Expr) : StateM (Std.HashSet Expr × Array Expr) Unit := do
  if (← get).1.contains term then return
  modify fun (seen, terms) => (seen.insert term, terms)
  match term with
  | .app .. => collect term.getAppFn; term.getAppArgs.forM collect
  | .forallE _ domain body _ | .lam _ domain body _ => collect domain; collect body
  | .mdata _ body => collect body
  | _ => pure ()
  unless term.hasLooseBVars do modify fun (seen, terms) => (seen, terms.push term)

/-- Each subterm of the premises that no quantifier binds into, once, and after its parts. -/
def subterms : TacticM (Array Expr) := do
  return ((← premises).forM collect |>.run ({}, #[])).2.2

/-- Whether `name`, or a name under it, is among `terms`. -/
def mentions (terms : Array Expr) (name : Name) : Bool := terms.any (·.constName?.any name.isPrefixOf)

/-- The proof of a `… = true` that the kernel can compute. -/
def computed : Expr := reflBoolTrue

/-- Adds what each of `proofs` proves as a premise. -/
def addFacts (proofs : Array Expr) : TacticM Unit := liftMetaTactic1 fun goal => do
  let facts ← proofs.mapM fun value => return { userName := ← mkFreshUserName `fact, type := ← inferType value, value }
  return (← goal.assertHypotheses facts).2

/-- Puts a new variable in place of each of `terms`, so that nothing is known of it but what the premises say. -/
def hide (terms : Array Expr) : TacticM Unit := liftMetaTactic1 fun goal => do
  let (_, goal) ← goal.revert (← getPropHyps)
  let (_, goal) ← goal.generalize (terms.map ({ expr := · })) .reducible
  return (← goal.intros).2

/-- Puts each definition in place of its name, as a shared term, and makes each binder a premise. -/
def introduce : TacticM Unit := liftMetaTactic1 fun goal => do
  let expanded ← Core.transform (← instantiateMVars (← goal.getType)) fun
    | .letE _ _ value body _ => return .visit (body.instantiate1 value)
    | .mdata _ body => return .visit body
    | term => return if term.isHeadBetaTarget then .visit term.headBeta else .continue
  return (← (← goal.replaceTargetDefEq expanded).intros).2

/-- Every two of `items`, if there are at most `most` such pairs. -/
def pairs {α} (items : Array α) (most : Nat) : Array (α × α) :=
  if items.size * (items.size - 1) / 2 > most then #[] else
  items.zipIdx.flatMap fun (item, place) => (items.extract 0 place).map (·, item)

theorem div_eq {z x y} : Smt.div z x y = bif decide (y = 0) then z x else x / y := by simp [Smt.div]
theorem mod_eq {z x y} : Smt.mod z x y = bif decide (y = 0) then z x else x % y := by simp [Smt.mod]
open Classical in
theorem over_eq {R} [Reals R] {z : R → R} {x y} : Smt.over z x y = bif decide (y = 0) then z x else x / y := by
  simp [Smt.over]
theorem over_numeral {R} [Reals R] (z : R → R) (x : R) (n : Nat) (nonzero : (n != 0) = true) :
    Smt.over z x (OfNat.ofNat n) = x / OfNat.ofNat n := by
  have := Grind.IsCharP.ofNat_eq_zero_iff (α := R) 0 n
  simp_all [Smt.over]

simproc_decl overNumeral (@Smt.over _ (_) _ _ _) := fun term => do
  let_expr OfNat.ofNat _ n _ := term.appArg! | return .continue
  unless n.rawNatLit?.any (· != 0) do return .continue
  let proof := mkAppN (mkConst ``over_numeral) (term.getAppArgs.pop ++ #[n, computed])
  return .visit { expr := (← inferType proof).appArg!, proof? := proof }

theorem cond_again {α} {c} {x y z : α} : cond c x (cond c y z) = cond c x z := by cases c <;> rfl
theorem cond_apply {α β} {c} {f g : α → β} {x} : (cond c f g) x = cond c (f x) (g x) := by cases c <;> rfl
theorem store_bits {n β} {array : BitVec n → β} {key value other} :
    Smt.store array key value other = bif other == key then value else array other := by simp [Smt.store]
theorem store_int {β} {array : Int → β} {key value other} :
    Smt.store array key value other = bif decide (other = key) then value else array other := by simp [Smt.store]

/-- Unfolds SMT-LIB's operators, and computes what is constant. -/
def fold : TacticM Unit := run `(tactic|
  simp (maxSteps := 10000000) -failIfUnchanged only [div_eq, mod_eq, ↓overNumeral, over_eq, cond_again, cond_apply, store_bits,
    store_int, Smt.abs, ↓cond_true, ↓cond_false, cond_true, cond_false, Bool.cond_self, decide_true, decide_false, eq_self, beq_self_eq_true,
    Bool.and_true, Bool.true_and, Bool.and_false, Bool.false_and, Bool.or_true, Bool.true_or, Bool.or_false,
    Bool.false_or, Bool.not_true, Bool.not_false, Bool.not_not, Bool.and_self, Bool.or_self, Bool.and_not_self,
    Bool.not_and_self, Bool.false_eq_true, Int.reduceAdd, Int.reduceSub, Int.reduceMul, Int.reduceDiv, Int.reduceMod,
    Int.reduceNeg, Int.reduceEq, Int.reduceLT, Int.reduceLE, Int.add_zero, Int.zero_add, Int.sub_zero, Int.mul_one,
    Int.one_mul, Int.mul_zero, Int.zero_mul, Int.ediv_one, Int.lt_irrefl, Int.sub_self, ge_iff_le, gt_iff_lt,
    Bool.not_or_self, Bool.or_not_self] at *)

theorem is_false {b : Bool} (computed : (!b) = true) (claimed : b = true) : False := by simp_all

/-- Has the kernel compute `atom`, and gives the proof of it or of its negation. -/
def compute (atom : Expr) : MetaM (Option (Bool × Expr)) := do
  let .ok value := Kernel.whnf (← getEnv) (← getLCtx) atom | return none
  unless value.isConstOf ``true || value.isConstOf ``false do return none
  let truth := value.isConstOf ``true
  return (truth, mkExpectedPropHint computed (← mkEq (if truth then atom else mkApp (mkConst ``not) atom) (toExpr true)))

/-- Closes the goal if a premise computes to false. -/
def evaluate : TacticM Unit := onGoal <| liftMetaFinishingTactic fun goal => do
  for premise in ← getPropHyps do
    let some (_, atom, _) := (← instantiateMVars (← premise.getType)).eq? | continue
    if let some (false, proof) ← compute atom then
      return ← goal.assign (mkApp3 (mkConst ``is_false) atom proof (.fvar premise))
  throwError "no premise computes to false"

end Guard.Tactic
