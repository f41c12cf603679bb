import Guard.Tactic.Basic

/-! Integers and reals go to `grind`. Its arithmetic is linear, so it is given facts about products and quotients. -/

namespace Guard.Tactic
open Lean Meta Elab Tactic Lean.Grind Std

theorem not_true_iff {b : Bool} : (!b) = true ↔ ¬b = true := by simp

/-- States the premises as propositions, where they were truth values. -/
def toPropositions : TacticM Unit := run `(tactic|
  simp (maxSteps := 10000000) -failIfUnchanged only [Bool.and_eq_true, Bool.or_eq_true, not_true_iff,
    decide_eq_true_eq, beq_iff_eq, bne_iff_ne, Lean.Grind.cond_eq_ite, Smt.holds, Smt.unsigned] at *)

def search : TacticM Unit := do
  toPropositions
  run `(tactic| grind -verbose (splits := 10000) (gen := 1000) (liaSteps := 1000000))

section
variable {α : Type} [CommRing α] [LE α] [LT α] [LawfulOrderLT α] [IsLinearOrder α] [OrderedRing α]

theorem product_sign (a b : α) :
    (0 ≤ a → 0 ≤ b → 0 ≤ a * b) ∧ (a ≤ 0 → b ≤ 0 → 0 ≤ a * b) ∧ (0 ≤ a → b ≤ 0 → a * b ≤ 0) ∧ (a ≤ 0 → 0 ≤ b → a * b ≤ 0) :=
  ⟨OrderedRing.mul_nonneg, OrderedRing.mul_nonneg_of_nonpos_of_nonpos, OrderedRing.mul_nonpos_of_nonneg_of_nonpos,
    OrderedRing.mul_nonpos_of_nonpos_of_nonneg⟩

theorem product_strict (a b : α) :
    (0 < a → 0 < b → 0 < a * b) ∧ (a < 0 → b < 0 → 0 < a * b) ∧ (0 < a → b < 0 → a * b < 0) ∧ (a < 0 → 0 < b → a * b < 0) :=
  ⟨OrderedRing.mul_pos, OrderedRing.mul_pos_of_neg_of_neg, OrderedRing.mul_neg_of_pos_of_neg,
    OrderedRing.mul_neg_of_neg_of_pos⟩

theorem squares (a b : α) : 0 ≤ a → 0 ≤ b → (a < b → a * a < b * b) ∧ (b < a → b * b < a * a) := by
  have := (product_strict (b - a) (a + b)).1; have := (product_strict (a - b) (a + b)).1; grind
end

/-- Between integers, `a < b` leaves a gap of one. -/
theorem product_gap (a b c : Int) : a < b → (0 ≤ c → a * c + c ≤ b * c) ∧ (c ≤ 0 → b * c ≤ a * c + c) := by
  have := product_sign (b - a - 1) c; grind

theorem quotient (n d : Int) : (decide (d = 0) || decide (n = d * (n / d) + n % d) && decide (0 ≤ n % d) &&
    (decide (n % d < d) || decide (n % d < -d))) = true := by
  by_cases zero : d = 0
  · simp [zero]
  · have := Int.emod_nonneg n zero; have := Int.emod_lt n zero; have := Int.mul_ediv_add_emod n d
    simp; omega

theorem quotient_range (n d : Int) : 0 < d → (0 ≤ n → 0 ≤ n / d ∧ n / d ≤ n ∧ n % d ≤ n) ∧ (n < 0 → n / d < 0) ∧
    (0 ≤ n → n < d → n / d = 0 ∧ n % d = n) ∧ (d ≤ n → 1 ≤ n / d ∧ n % d + d ≤ n) := by
  have := quotient n d; have := product_gap (n / d) 0 d; have := product_gap 0 (n / d) d
  have := product_sign (n / d) (d - 1); grind (splits := 40)

/-- The dividend and divisor of each quotient or remainder of integers. -/
def divisions (terms : Array Expr) : Array (Expr × Expr) :=
  List.toArray <| List.eraseDups <| terms.toList.filterMap fun term =>
    match_expr term with
    | HDiv.hDiv type _ _ _ n d => if type.isConstOf ``Int then some (n, d) else none
    | HMod.hMod type _ _ _ n d => if type.isConstOf ``Int then some (n, d) else none
    | _ => none

/-- Whether `term` speaks of no variable but the field of reals and its laws. -/
partial def isConstant (term : Expr) : Bool :=
  !term.hasFVar || term.isAppOf ``OfNat.ofNat || (term.isAppOf ``Neg.neg && isConstant term.appArg!) ||
    [``HDiv.hDiv, ``HMul.hMul].any (term.isAppOfArity · 6) && isConstant term.appArg! && isConstant term.appFn!.appArg!

/-- The factors of each product of two unknowns. -/
def products (terms : Array Expr) : Array (Expr × Expr) := terms.filterMap fun term =>
  match_expr term with
  | HMul.hMul type _ _ _ a b => if type.isAppOf ``BitVec || isConstant a || isConstant b then none else some (a, b)
  | _ => none

def isNonlinear (terms : Array Expr) : Bool := !(products terms).isEmpty || (divisions terms).any (·.2.hasFVar)

def addQuotients : TacticM Unit := onGoal do
  addFacts <| ((divisions (← subterms)).filter (·.2.hasFVar)).flatMap fun (n, d) =>
    #[mkApp2 (mkConst ``quotient) n d, mkApp2 (mkConst ``quotient_range) n d]

def signs (a b : Expr) : MetaM (Array Expr) := do
  let strict ← mkAppM ``product_strict #[a, b]
  return #[← mkAppM ``product_sign #[a, b], strict]

def addSigns : TacticM Unit := onGoal do
  addFacts (← (products (← subterms)).flatMapM fun (a, b) => signs a b)

/-- Roots are compared by their squares. -/
def addSquares : TacticM Unit := onGoal do
  let terms ← subterms
  let roots := (products terms).filterMap fun (a, b) => if a == b && a.isFVar then some a else none
  addFacts <| ← terms.filterMapM fun term => do
    unless term.isAppOfArity ``Eq 3 || [``LE.le, ``LT.lt].any (term.isAppOfArity · 4) do return none
    unless roots.any (·.occurs term) do return none
    observing? (mkAppM ``squares #[term.appFn!.appArg!, term.appArg!])

/-- Two products with a factor in common are ordered as their other factors are. -/
def addOrders : TacticM Unit := onGoal do
  let both := (products (← subterms)).flatMap fun (a, b) => if a == b then #[(a, b)] else #[(a, b), (b, a)]
  let mut facts := #[]
  for (common, others) in (both.groupByKey (·.1)).toArray do
    let type ← inferType common
    if type.isConstOf ``Int then
      for (a, b) in pairs (others.map (·.2) |>.push (mkIntLit 0)) 30 do
        facts := facts ++ #[mkApp3 (mkConst ``product_gap) a b common, mkApp3 (mkConst ``product_gap) b a common]
    else
      for (a, b) in pairs (others.map (·.2) |>.push (← mkNumeral type 1)) 30 do
        facts := facts ++ (← signs (← mkSub a b) common)
  addFacts facts

/-- Multiplies the comparisons that speak of a factor by each other, as in a Positivstellensatz of degree two. -/
def addProductsOfComparisons : TacticM Unit := onGoal do
  let terms ← subterms
  let factors := (products terms).flatMap fun (a, b) => #[a, b]
  let variables := (factors.forM collect |>.run ({}, #[])).2.2.filter (·.isFVar)
  let isLinear (term : Expr) := (products (collect term |>.run ({}, #[])).2.2).isEmpty
  let gaps ← terms.filterMapM fun term => do
    unless [``LE.le, ``LT.lt, ``GE.ge].any (term.isAppOfArity · 4) && isLinear term do return none
    let (a, b) := (term.appFn!.appArg!, term.appArg!)
    if variables.any (fun x => x != term.getAppArgs[0]! && (a.containsFVar x.fvarId! || b.containsFVar x.fvarId!))
    then some <$> mkSub a b else pure none
  let gaps := gaps.toList.eraseDups.toArray.extract 0 10
  addFacts <| ← (pairs gaps 45 ++ gaps.zip gaps).flatMapM fun (a, b) => return (← observing? (signs a b)).getD #[]

end Guard.Tactic
