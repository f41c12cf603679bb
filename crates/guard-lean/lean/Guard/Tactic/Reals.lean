import Guard.Tactic.Numbers

/-! Reals that are constant are computed as rationals. Floors are tied to the integers by their order. -/

namespace Guard.Tactic
open Lean Meta Elab Tactic Lean.Grind Std Field.NormNum
open Classical
attribute [local instance] Semiring.natCast Ring.intCast

variable {R : Type} [Reals R]

theorem toReal_add (i j) : Smt.toReal R (i + j) = Smt.toReal R i + Smt.toReal R j := Ring.intCast_add i j
theorem toReal_sub (i j) : Smt.toReal R (i - j) = Smt.toReal R i - Smt.toReal R j := Ring.intCast_sub i j
theorem toReal_mul (i j) : Smt.toReal R (i * j) = Smt.toReal R i * Smt.toReal R j := Ring.intCast_mul i j
theorem toReal_neg (i) : Smt.toReal R (-i) = -Smt.toReal R i := Ring.intCast_neg i
theorem toReal_numeral (n : Nat) : Smt.toReal R (no_index (OfNat.ofNat n)) = OfNat.ofNat n := Ring.intCast_ofNat n
theorem toReal_cond (c i j) : Smt.toReal R (cond c i j) = cond c (Smt.toReal R i) (Smt.toReal R j) := by cases c <;> rfl

theorem toReal_le {i j : Int} (le : i ≤ j) : Smt.toReal R i ≤ Smt.toReal R j := by
  have : 0 ≤ Smt.toReal R (j - i) := OrderedRing.nonneg_intCast_of_nonneg _ (by omega)
  rw [toReal_sub] at this; grind

variable (R) in
theorem toReal_order (i j : Int) : (i ≤ j → Smt.toReal R i ≤ Smt.toReal R j) ∧ (j ≤ i → Smt.toReal R j ≤ Smt.toReal R i) ∧
    (i < j → Smt.toReal R i + 1 ≤ Smt.toReal R j) ∧ (j < i → Smt.toReal R j + 1 ≤ Smt.toReal R i) := by
  have next {i j : Int} (lt : i < j) : Smt.toReal R i + 1 ≤ Smt.toReal R j := by
    rw [← toReal_numeral 1, ← toReal_add]; exact toReal_le lt
  exact ⟨toReal_le, toReal_le, next, next⟩

theorem floor_range (x : R) : Smt.toReal R (Reals.floor x) ≤ x ∧ x < Smt.toReal R (Reals.floor x) + 1 :=
  ⟨Reals.floor_le x, Reals.lt_floor x⟩

theorem ofRat_nonneg (q : Rat) : 0 ≤ (ofRat q : R) ↔ 0 ≤ q := by
  have positive : 0 < (q.den : R) := OrderedRing.pos_natCast_of_pos _ q.den_pos
  have := toReal_order R 0 q.num
  rw [ofRat, Field.div_eq_mul_inv, Field.IsOrdered.le_mul_inv_iff_mul_le _ _ positive, ← Rat.num_nonneg]
  rw [toReal_numeral, Smt.toReal] at this; grind

theorem ofRat_le (p q : Rat) : (ofRat p : R) ≤ ofRat q ↔ p ≤ q := by
  have := ofRat_nonneg (R := R) (q - p); rw [ofRat_sub] at this; grind
theorem ofRat_lt (p q : Rat) : (ofRat p : R) < ofRat q ↔ p < q := by have := ofRat_le (R := R) q p; grind
theorem ofRat_eq (p q : Rat) : (ofRat p : R) = ofRat q ↔ p = q := by
  have := ofRat_le (R := R) q p; have := ofRat_le (R := R) p q; grind
theorem ofRat_numeral (n : Nat) : no_index (OfNat.ofNat n : R) = ofRat n := ofNat_eq n
theorem ofRat_int (i : Int) : Smt.toReal R i = ofRat i := intCast_eq i
theorem ofRat_cond (c p q) : cond c (ofRat p : R) (ofRat q) = ofRat (cond c p q) := by cases c <;> rfl
theorem ofRat_floor (q : Rat) : Reals.floor (ofRat q : R) = q.floor := by
  have ⟨low, high⟩ := floor_range (ofRat q : R)
  rw [← show Smt.toReal R 1 = 1 from toReal_numeral 1, ← toReal_add] at high
  rw [ofRat_int, ofRat_le, ← Rat.le_floor_iff] at low
  rw [ofRat_int, ofRat_lt, ← Rat.floor_lt_iff] at high
  omega

/-- Restates what is said of constant reals for the rationals, which the kernel can compute with. -/
def toRationals : TacticM Unit := run `(tactic|
  simp (maxSteps := 10000000) -failIfUnchanged only [ofRat_numeral, ofRat_int, ofRat_cond, ofRat_floor, ofRat_le,
    ofRat_lt, ofRat_eq, ← ofRat_add, ← ofRat_sub, ← ofRat_mul, ← ofRat_div, ← ofRat_neg] at *)

def pushCasts : TacticM Unit := run `(tactic|
  simp -failIfUnchanged only [toReal_add, toReal_sub, toReal_mul, toReal_neg, toReal_numeral, toReal_cond] at *)

/-- Bounds each floor, and orders the integers that stand as reals among themselves and against the constants. -/
def addFloors : TacticM Unit := onGoal do
  addFacts (← (← subterms).filterMapM fun term =>
    if term.isAppOfArity ``Reals.floor 3 then some <$> mkAppM ``floor_range #[term.appArg!] else pure none)
  pushCasts
  onGoal do
  let terms ← subterms
  let casts := terms.filter (·.isAppOfArity ``Smt.toReal 3)
  let some first := casts[0]? | return
  let order (i j : Expr) := mkAppN (mkConst ``toReal_order) (first.getAppArgs.pop ++ #[i, j])
  let integers := casts.map (·.appArg!)
  let constants := (0 :: terms.toList.filterMap (·.int?)).eraseDups.take 12 |>.toArray.map mkIntLit
  addFacts ((pairs integers 60).map order.uncurry ++ integers.flatMap fun i => constants.map (order i))
  pushCasts

end Guard.Tactic
