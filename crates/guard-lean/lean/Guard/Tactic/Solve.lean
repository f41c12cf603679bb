import Guard.Tactic.Bits
import Guard.Tactic.Reals
import Guard.Tactic.Strings
import Guard.Tactic.Widen

/-! The tactic `smt`, which tries the ways to refute an SMT-LIB script, the cheapest first. -/

namespace Guard.Tactic
open Lean Meta Elab Tactic

/-- An effort, in thousands of heartbeats, that takes a second or two. -/
def brief := 20000

def blastAll (seconds : Nat) : TacticM Unit := do
  addWitnesses
  fold
  widen
  bits seconds

/-- A comparison with more distinct subterms than this is large. -/
def large := 400

/-- Makes each large comparison a mere truth value. An obligation often holds whatever they say. -/
def hideLarge : TacticM Unit := onGoal do
  let atoms := (← subterms).filter fun term =>
    term.isAppOfArity ``decide 2 && (collect term |>.run ({}, #[])).2.2.size > large
  if atoms.isEmpty then throwError "no comparison is large"
  hide atoms.reverse

/-- The routes for the goal, each with its effort. An effort of zero has no limit. -/
def routes (terms : Array Expr) : MetaM (Array (Nat × TacticM Unit)) := do
  let isConstant ← (terms.filter (·.isFVar)).allM fun term => return !(← term.fvarId!.getUserName).toString.startsWith "v"
  let hasBits := mentions terms ``BitVec
  let hasIntegers := terms.any (·.isConstOf ``Int)
  let hasReals := mentions terms ``Reals
  let when (applies : Bool) (routes : Array (Nat × TacticM Unit)) := if applies then routes else #[]
  let linear := do (if hasReals then addFloors else pure ()); search
  let nonlinear (effort : Nat) := when (isNonlinear terms) #[
    (effort, do addQuotients; addSigns; linear),
    (effort, do addQuotients; addSigns; addOrders; linear),
    (effort, do addSquares; linear),
    (effort, do addQuotients; addSigns; addProductsOfComparisons; linear)]
  let canBlast := hasBits || hasIntegers && !hasReals
  return when isConstant #[(0, do toRationals; evaluate)] ++
    when hasBits #[(0, do hideRemainders; blastAll 5), (0, blastAll 5)] ++
    #[(brief, search)] ++ when hasReals #[(brief, linear)] ++ nonlinear brief ++
    when (canBlast && !hasBits) #[(10 * brief, blastAll 5)] ++
    #[(15 * brief, linear)] ++ nonlinear (5 * brief) ++
    when canBlast #[(0, blastAll 600)]

/-- The equation of a variable and a constant that `premise` gives. A word that is read as signed gives one too. -/
def pinning? (premise : FVarId) : TacticM (Option Expr) := do
  let some (_, claim, _) := (← instantiateMVars (← premise.getType)).eq? | return none
  if claim.isAppOfArity ``BEq.beq 4 && claim.appFn!.appArg!.isFVar && !claim.appArg!.hasFVar then
    return ← mkAppM ``eq_of_beq #[.fvar premise]
  let_expr decide equation _ := claim | return none
  let some (type, left, value) := equation.eq? | return none
  unless type.isConstOf ``Int && value.int?.isSome do return none
  if left.isFVar then return ← mkAppM ``of_decide_eq_true #[.fvar premise]
  let_expr cond _ _ word _ := left | return none
  unless word.isFVar && value.nat?.isSome && (collectFVars {} left).fvarIds.size = 1 do return none
  let goals ← getGoals
  let proof ← mkFreshExprSyntheticOpaqueMVar (← mkEq word value)
  let others ← (← getPropHyps).filterM fun other => return (collectFVars {} (← other.getType)).fvarIds != #[word.fvarId!]
  let isProved ← attempt brief do setGoals [← proof.mvarId!.tryClearMany others]; search
  setGoals goals
  if isProved then instantiateMVars proof else return none

/-- Puts its value in place of each variable that a premise fixes. -/
def pin : TacticM Unit := onGoal do
  let equations ← (← getPropHyps).filterMapM pinning?
  if equations.isEmpty then return
  addFacts equations
  liftMetaTactic1 fun goal => some <$> substVars goal
  fold

def solve : TacticM Unit := do
  if ← attempt brief (do hideLarge; fold; search) then return
  fold
  pin
  onGoal do
  for (effort, route) in ← routes (← subterms) do
    if ← attempt effort route then return
  throwError "Lean found no proof"

elab "smt" : tactic => do
  introduce
  unless mentions (← subterms) ``Text do return ← solve
  addValues
  for most in [1, 2, 4] do
    if ← attempt 0 (do addConflicts most; addSizes; hideLanguages; solve) then return
  throwError "Lean found no proof"

end Guard.Tactic
