import Guard.Riscv
import Guard.Tactic.Solve

/-! Symbolic execution of `Guard.Riscv`, one proved step at a time. -/

namespace Guard.Tactic
open Lean Meta Elab Tactic Riscv

deriving instance DecidableEq, ToExpr for Riscv.Op
deriving instance DecidableEq, ToExpr for Riscv.Test
deriving instance DecidableEq, ToExpr for Riscv.Operand
deriving instance DecidableEq, ToExpr for Riscv.Instruction

section
variable {n : Nat} {program : Program} {policy : Policy n} {goal : State n → Prop}

theorem reaches_next (s t : State n) (instruction) (allowed : Bool)
    (fetched : decide (program.fetch n s.pc.toNat = some instruction) = true)
    (permitted : permits policy s instruction = allowed) (executed : execute s instruction = t) :
    allowed = true → Reaches program policy goal t → Reaches program policy goal s :=
  fun ok rest => .later instruction (of_decide_eq_true fetched) (permitted ▸ ok) (executed ▸ rest)

theorem fetched_at {registers memory} (pc : BitVec n) (instruction)
    (fetched : decide (program.fetch n pc.toNat = some instruction) = true) :
    decide (program.fetch n (State.mk registers memory pc).pc.toNat = some instruction) = true := fetched

theorem reaches_either {registers memory} {c : Bool} {a b : BitVec n}
    (yes : c = true → Reaches program policy goal ⟨registers, memory, a⟩)
    (no : (!c) = true → Reaches program policy goal ⟨registers, memory, b⟩) :
    Reaches program policy goal ⟨registers, memory, cond c a b⟩ := by cases c <;> simp_all

/-! The kernel adds in unary where a term has a variable, so it must not be left to take a state apart by itself. -/
theorem registers_mk {r m pc} : (@Riscv.State.mk n r m pc).registers = r := (rfl)
theorem memory_mk {r m pc} : (@Riscv.State.mk n r m pc).memory = m := (rfl)
theorem pc_mk {r m pc} : (@Riscv.State.mk n r m pc).pc = pc := (rfl)

theorem offsets (x : BitVec n) (a b : Nat) : x + .ofNat n a + .ofNat n b = x + (.ofNat n a + .ofNat n b) := x.add_assoc _ _
theorem same_base (x a b : BitVec n) : (x + a == x + b) = (a == b) := by rw [Bool.eq_iff_iff]; simp
theorem same_base_left (x a : BitVec n) : (x + a == x) = (a == 0#n) := by simpa using same_base x a 0#n
theorem same_base_right (x a : BitVec n) : (x == x + a) = (0#n == a) := by simpa using same_base x 0#n a
theorem by_denial {b : Bool} (absurd : (!b) = true → False) : b = true := by simpa using absurd
end

def definitions : List Name :=
  [``execute, ``Riscv.State.put, ``Riscv.State.get, ``Riscv.State.operand, ``Riscv.Op.apply, ``Riscv.Test.holds,
    ``Riscv.read, ``Riscv.write, ``permits, ``allBytes, ``inFrame]

-- Lean derives a definition's equations on first use, which would otherwise be in every theorem.
run_meta definitions.forM (discard <| getEqnsFor? ·)

/-- Computes with states, as far as their values are known. -/
def simplifier : TacticM (Expr → MetaM Simp.Result) := do
  let { ctx, simprocs, .. } ← mkSimpContext (eraseLocal := false) <| ← `(tactic|
    simp (maxSteps := 10000000) -implicitDefEqProofs -proj only [registers_mk, memory_mk, pc_mk, List.getD_cons_zero, List.getD_cons_succ,
      List.set_cons_zero, List.set_cons_succ, List.cons_beq_cons, List.beq_nil_eq, List.isEmpty_nil, store_bits, offsets,
      same_base, same_base_left, same_base_right, BitVec.add_zero, BitVec.zero_add, BitVec.or_zero, BitVec.zero_mul,
      BitVec.mul_one, BitVec.setWidth_eq, BitVec.shiftLeft_zero, BitVec.sshiftRight_zero, BitVec.sshiftRight_eq',
      beq_self_eq_true, cond_true, cond_false, if_true, if_false, Bool.and_true, Bool.true_and, Bool.or_true,
      Bool.true_or, Bool.not_true, Bool.not_false])
  -- Equations, unlike unfolding, leave the kernel nothing to compute.
  let mut theorems := ctx.simpTheorems[0]!
  for definition in definitions do
    for equation in (← getEqnsFor? definition).getD #[] do theorems ← theorems.addConst equation
  let ctx := ctx.setSimpTheorems #[theorems]
  let simprocs := simprocs.push (← Simp.getSimprocs)
  return fun term => (·.1) <$> simp term ctx simprocs

/-- The parts of a goal `Reaches …`. -/
structure Position where
  /-- The width, the program, the policy and what is to be reached. -/
  setting : Array Expr
  n : Nat
  program : Program
  state : Expr

def position? (type : Expr) : Option Position := do
  guard (type.isAppOfArity ``Reaches 5)
  let setting := type.getAppArgs.pop
  let words := (← setting[1]!.listLit?).2
  let program ← words.mapM fun pair => do pure (← pair.appFn!.appArg!.nat?, ← pair.appArg!.nat?)
  return { setting, n := ← setting[0]!.nat?, program, state := type.appArg! }

def word? (term : Expr) : MetaM (Option Nat) := return (← getBitVecValue? term).map (·.2.toNat)

/-- Runs `tactic` on `goal`, which it must close. -/
def within (goal : MVarId) (tactic : TacticM Unit) : TacticM Unit := do
  setGoals [goal]
  withMainContext tactic
  unless (← getUnsolvedGoals).isEmpty do throwError "a goal is left"

/-- Proves `False` from the path's conditions. A guess gets only the quick route. -/
def refute (isGuess : Bool) (goal : MVarId) : TacticM Unit := within goal do
  unless isGuess do return ← solve
  fold
  discard <| attempt 0 hideRemainders
  onGoal (blastAll 5)

/-- Proves a goal `… = true`. -/
def establish (simplify : Expr → MetaM Simp.Result) (isGuess : Bool) (goal : MVarId) : TacticM Unit := goal.withContext do
  let claim := (← instantiateMVars (← goal.getType)).headBeta.appFn!.appArg!
  let result ← simplify claim
  let simpler ← mkFreshExprSyntheticOpaqueMVar (← mkEq result.expr (toExpr true))
  goal.assign (← mkEqTrans (← result.getProof) simpler)
  if result.expr.isConstOf ``true then return ← simpler.mvarId!.assign computed
  let [denial] ← simpler.mvarId!.applyConst ``by_denial | throwError "it is no truth value"
  refute isGuess (← denial.intro1).2

/-- Runs one instruction. It gives the goal that its access is allowed, and the goal for the next state. -/
def advance (simplify : Expr → MetaM Simp.Result) (goal : MVarId) (here : Position) (instruction : Riscv.Instruction) :
    MetaM (MVarId × MVarId) := goal.withContext do
  let #[n, program, policy, _] := here.setting | throwError "no setting"
  let #[_, registers, memory, pc] := here.state.getAppArgs | throwError "no state"
  let instruction := toExpr instruction
  let allowed ← simplify (mkApp4 (mkConst ``permits) n policy here.state instruction)
  let next ← simplify (mkApp3 (mkConst ``execute) n here.state instruction)
  let access ← mkFreshExprSyntheticOpaqueMVar (← mkEq allowed.expr (toExpr true))
  let rest ← mkFreshExprSyntheticOpaqueMVar (mkAppN (mkConst ``Reaches) (here.setting.push next.expr))
  let fetched := mkAppN (mkConst ``fetched_at) #[n, program, registers, memory, pc, instruction, computed]
  goal.assign <| mkAppN (mkConst ``reaches_next) <| here.setting ++
    #[here.state, next.expr, instruction, allowed.expr, fetched, ← allowed.getProof, ← next.getProof, access, rest]
  return (access.mvarId!, rest.mvarId!)

end Guard.Tactic
