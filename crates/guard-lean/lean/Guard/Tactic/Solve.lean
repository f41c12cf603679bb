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

/-- The routes for the goal, each with its effort. An effort of zero has no limit. -/
def routes (terms : Array Expr) : MetaM (Array (Nat × TacticM Unit)) := do
  let isConstant := !(← getLCtx).any fun local_ => local_.userName.eraseMacroScopes.toString.startsWith "v"
  let hasBits := mentions terms ``BitVec
  let hasIntegers := terms.any (·.isConstOf ``Int)
  let hasReals := mentions terms ``Reals
  let when (applies : Bool) (routes : Array (Nat × TacticM Unit)) := if applies then routes else #[]
  let linear := do (if hasReals then addFloors else pure ()); search
  let nonlinear (effort : Nat) := when (isNonlinear terms) #[
    (effort, do addQuotients; addSigns; linear),
    (effort, do addQuotients; addSigns; addOrders; linear),
    (effort, do addQuotients; addSigns; addProductsOfComparisons; linear)]
  let canBlast := hasBits || hasIntegers && !hasReals
  return when isConstant #[(0, do toRationals; evaluate)] ++
    when hasBits #[(0, blastAll 5)] ++
    #[(brief, search)] ++ when hasReals #[(brief, linear)] ++ nonlinear brief ++
    when (canBlast && !hasBits) #[(10 * brief, blastAll 5)] ++
    #[(15 * brief, linear)] ++ nonlinear (5 * brief) ++
    when canBlast #[(0, blastAll 600)]

def solve : TacticM Unit := do
  fold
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
