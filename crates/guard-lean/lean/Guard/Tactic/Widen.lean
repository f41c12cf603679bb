import Guard.Tactic.Numbers

/-!
Bounded integers as bit-vectors that are wide enough never to wrap. Each comparison of such integers becomes one of
bit-vectors, so that `bv_decide` can take a question that mixes the two.
-/

namespace Guard.Tactic
open Lean Meta Elab Tactic

/-- `bits` is `number` in two's complement, and that lies between the bounds. -/
structure Spells (number low high : Int) {width : Nat} (bits : BitVec width) : Prop where
  above : low ≤ number
  below : number ≤ high
  value : bits.toInt = number

/-- That a range lies within another, which a signed word of `width` bits holds. -/
def fits (low high wideLow wideHigh : Int) (width : Nat) : Bool :=
  wideLow ≤ low && high ≤ wideHigh && 0 < width && -(2 ^ (width - 1) : Nat) ≤ wideLow && wideHigh < (2 ^ (width - 1) : Nat)

section
variable {a b l₁ h₁ l₂ h₂ : Int} {m n : Nat} {x : BitVec m} {y : BitVec n}

theorem Spells.wrap (s : Spells a l₁ h₁ x) (w) : BitVec.ofInt w a = x.signExtend w := by rw [← s.value]; rfl

theorem spells_of {l h w} {z : BitVec w} (range : l₁ ≤ a ∧ a ≤ h₁) (wraps : BitVec.ofInt w a = z) (ok : fits l₁ h₁ l h w) :
    Spells a l h z := by
  simp [fits] at ok
  exact ⟨by omega, by omega, wraps ▸ BitVec.toInt_ofInt_eq_self (by omega) (by omega) (by omega)⟩

theorem spells_atom (above : l₁ ≤ a) (below : a ≤ h₁) (l h w) (ok : fits l₁ h₁ l h w) : Spells a l h (BitVec.ofInt w a) :=
  spells_of ⟨above, below⟩ rfl ok

theorem spells_constant (a : Int) (bits : Nat) (l h w) (ok : fits a a l h w && BitVec.ofInt w a == BitVec.ofNat w bits) :
    Spells a l h (BitVec.ofNat w bits) := by
  simp at ok; exact spells_of (by omega) ok.2 ok.1

theorem spells_add (s : Spells a l₁ h₁ x) (t : Spells b l₂ h₂ y) (l h w) (ok : fits (l₁ + l₂) (h₁ + h₂) l h w) :
    Spells (a + b) l h (x.signExtend w + y.signExtend w) :=
  spells_of (by grind [Spells]) (by rw [BitVec.ofInt_add, s.wrap, t.wrap]) ok

theorem spells_sub (s : Spells a l₁ h₁ x) (t : Spells b l₂ h₂ y) (l h w) (ok : fits (l₁ - h₂) (h₁ - l₂) l h w) :
    Spells (a - b) l h (x.signExtend w - y.signExtend w) :=
  spells_of (by grind [Spells])
    (by rw [Int.sub_eq_add_neg, BitVec.ofInt_add, BitVec.ofInt_neg, s.wrap, t.wrap, BitVec.sub_eq_add_neg]) ok

theorem spells_neg (s : Spells a l₁ h₁ x) (l h w) (ok : fits (-h₁) (-l₁) l h w) : Spells (-a) l h (-x.signExtend w) :=
  spells_of (by grind [Spells]) (by rw [BitVec.ofInt_neg, s.wrap]) ok

theorem between (above : l₁ ≤ a) (below : a ≤ h₁) (c : Int) : min (l₁ * c) (h₁ * c) ≤ a * c ∧ a * c ≤ max (l₁ * c) (h₁ * c) := by
  have := product_sign (a - l₁) c; have := product_sign (h₁ - a) c; simp only [Int.sub_mul] at *; omega

theorem spells_mul (s : Spells a l₁ h₁ x) (t : Spells b l₂ h₂ y) (l h w)
    (ok : fits (min (min (l₂ * l₁) (h₂ * l₁)) (min (l₂ * h₁) (h₂ * h₁))) (max (max (l₂ * l₁) (h₂ * l₁)) (max (l₂ * h₁) (h₂ * h₁))) l h w) :
    Spells (a * b) l h (x.signExtend w * y.signExtend w) := by
  refine spells_of ?_ (by rw [BitVec.ofInt_mul, s.wrap, t.wrap]) ok
  have both := between s.above s.below b
  rw [Int.mul_comm l₁, Int.mul_comm h₁] at both
  have low := between t.above t.below l₁; have high := between t.above t.below h₁
  generalize min (l₂ * l₁) _ = p, min (l₂ * h₁) _ = q, max (l₂ * l₁) _ = r, max (l₂ * h₁) _ = u at *
  omega

theorem spells_cond (c : Bool) (s : Spells a l₁ h₁ x) (t : Spells b l₂ h₂ y) (l h w) (ok : fits (min l₁ l₂) (max h₁ h₂) l h w) :
    Spells (cond c a b) l h (cond c (x.signExtend w) (y.signExtend w)) :=
  spells_of (by grind [Spells]) (by cases c <;> simp [s.wrap, t.wrap]) ok

theorem spells_unsigned (x : BitVec m) (l h w) (ok : fits 0 ((2 ^ m : Nat) - 1) l h w) :
    Spells (Smt.unsigned x) l h (x.setWidth w) :=
  spells_of (by have := x.isLt; unfold Smt.unsigned; omega) (by simp [Smt.unsigned]) ok

theorem spells_signed (x : BitVec m) (l h w) (ok : fits (-2 ^ (m - 1)) (2 ^ (m - 1) - 1) l h w) :
    Spells x.toInt l h (x.signExtend w) :=
  spells_of ⟨x.le_toInt, x.toInt_le⟩ rfl ok

theorem spells_shift (s : Spells a l₁ h₁ x) (d : Int) (k : Nat) (l h w) (ok : d == (2 ^ k : Nat) && fits (l₁ / d) (h₁ / d) l h w) :
    Spells (a / d) l h ((x.sshiftRight k).signExtend w) := by
  simp only [Bool.and_eq_true, beq_iff_eq] at ok
  have positive : 0 < d := by have := Nat.two_pow_pos k; omega
  refine spells_of ⟨Int.ediv_le_ediv positive s.above, Int.ediv_le_ediv positive s.below⟩ ?_ ok.2
  rw [ok.1, ← s.value, ← Int.shiftRight_eq_div_pow, ← BitVec.toInt_sshiftRight]; rfl

theorem spells_low (a d : Int) (k : Nat) (l h w) (ok : d == (2 ^ k : Nat) && fits 0 ((2 ^ k : Nat) - 1) l h w) :
    Spells (a % d) l h ((BitVec.ofInt k a).setWidth w) := by
  simp only [Bool.and_eq_true, beq_iff_eq] at ok
  have := spells_unsigned (BitVec.ofInt k a) l h w ok.2
  rwa [Smt.unsigned, BitVec.toNat_ofInt, ← ok.1, Int.toNat_of_nonneg] at this
  exact Int.emod_nonneg _ (by have := Nat.two_pow_pos k; omega)

theorem spells_div (s : Spells a l₁ h₁ x) (b : Int) (l h w) (ok : fits (min l₁ (-h₁)) (max h₁ (-l₁)) l h w) :
    Spells (a / b) l h (BitVec.ofInt w (a / b)) :=
  spells_of (by have := Int.natAbs_ediv_le_natAbs a b; have := s.above; have := s.below; omega) rfl ok

theorem spells_mod (s : Spells a l₁ h₁ x) (t : Spells b l₂ h₂ y) (l h w) (ok : fits (min l₁ 0) (max h₁ (max h₂ (-l₂))) l h w) :
    Spells (a % b) l h (BitVec.ofInt w (a % b)) := by
  refine spells_of ?_ rfl ok
  have := s.above; have := s.below; have := t.above; have := t.below
  by_cases zero : b = 0
  · simp only [zero, Int.emod_zero]; omega
  · have := Int.emod_nonneg a zero; have := Int.emod_lt a zero; omega

theorem tie_lt (s : Spells a l₁ h₁ x) (t : Spells b l₂ h₂ y) (w) (ok : m ≤ w && n ≤ w) [Decidable (a < b)] :
    decide (a < b) = (x.signExtend w).slt (y.signExtend w) := by
  simp at ok; simp [BitVec.slt, BitVec.toInt_signExtend_of_le, ok, s.value, t.value]

theorem tie_le (s : Spells a l₁ h₁ x) (t : Spells b l₂ h₂ y) (w) (ok : m ≤ w && n ≤ w) [Decidable (a ≤ b)] :
    decide (a ≤ b) = (x.signExtend w).sle (y.signExtend w) := by
  simp at ok; simp [BitVec.sle, BitVec.toInt_signExtend_of_le, ok, s.value, t.value]

theorem tie_eq (s : Spells a l₁ h₁ x) (t : Spells b l₂ h₂ y) (w) (ok : m ≤ w && n ≤ w) [Decidable (a = b)] :
    decide (a = b) = (x.signExtend w == y.signExtend w) := by
  simp at ok; rw [Bool.eq_iff_iff]; simp [← BitVec.toInt_inj, BitVec.toInt_signExtend_of_le, ok, s.value, t.value]
end

/-- A proof of `Spells`, with its parts. -/
structure Spelled where
  proof : Expr
  number : Expr
  low : Int
  high : Int
  width : Nat
  bits : Expr

/-- No integer is given more bits than this. -/
def widest := 1100

/-- Applies `lemma` to `arguments`, to the range with its width, and to the computed side condition. -/
def spell (lemma : Name) (arguments : Array Expr) (low high : Int) : MetaM (Option Spelled) := do
  let width := (max high (-low - 1)).toNat.log2 + 2
  if width > widest then return none
  let proof := mkAppN (mkConst lemma) (arguments ++ #[toExpr low, toExpr high, toExpr width, computed])
  let type := (← inferType proof).getAppArgs
  return some { proof, number := type[0]!, low, high, width, bits := type[4]! }

def Spelled.one (s : Spelled) : Array Expr := #[s.number, toExpr s.low, toExpr s.high, toExpr s.width, s.bits]

def Spelled.two (s t : Spelled) : Array Expr :=
  #[s.number, t.number, toExpr s.low, toExpr s.high, toExpr t.low, toExpr t.high, toExpr s.width, toExpr t.width, s.bits, t.bits]

def exponent? (term : Expr) : Option Nat := term.nat?.bind fun n => if n = 2 ^ n.log2 then some n.log2 else none

/-- Spells `term` from the spellings of its operands. -/
def spellTerm (known : Std.HashMap Expr Spelled) (term : Expr) : OptionT MetaM Spelled := do
  let get (operand : Expr) : OptionT MetaM Spelled := .mk (pure known[operand]?)
  let binary (lemma : Name) (a b : Expr) (ends : Spelled → Spelled → List Int) (before : Array Expr := #[]) := do
    let (s, t) := (← get a, ← get b)
    .mk (spell lemma (s.two t ++ before ++ #[s.proof, t.proof]) (ends s t).min?.get! (ends s t).max?.get!)
  let widthOf (width : Expr) : OptionT MetaM Nat := evalNat width
  if let some value := term.int? then
    guard ((← inferType term).isConstOf ``Int)
    let bits := (BitVec.ofInt ((max value (-value - 1)).toNat.log2 + 2) value).toNat
    return ← .mk (spell ``spells_constant #[term, toExpr bits] value value)
  match_expr term with
  | HAdd.hAdd _ _ _ _ a b => binary ``spells_add a b fun s t => [s.low + t.low, s.high + t.high]
  | HSub.hSub _ _ _ _ a b => binary ``spells_sub a b fun s t => [s.low - t.high, s.high - t.low]
  | HMul.hMul _ _ _ _ a b => binary ``spells_mul a b fun s t => [s.low, s.high].flatMap fun e => [e * t.low, e * t.high]
  | cond _ c a b => binary ``spells_cond a b (fun s t => [s.low, s.high, t.low, t.high]) #[c]
  | Neg.neg _ _ a => let s ← get a; .mk (spell ``spells_neg (s.one.push s.proof) (-s.high) (-s.low))
  | Smt.unsigned width x => .mk (spell ``spells_unsigned #[width, x] 0 (2 ^ (← widthOf width) - 1))
  | BitVec.toInt width x => let half := 2 ^ ((← widthOf width) - 1); .mk (spell ``spells_signed #[width, x] (-half) (half - 1))
  | HDiv.hDiv _ _ _ _ a b =>
    let s ← get a
    match exponent? b with
    | some k => .mk (spell ``spells_shift (s.one ++ #[s.proof, b, toExpr k]) (s.low / 2 ^ k) (s.high / 2 ^ k))
    | none => .mk (spell ``spells_div (s.one ++ #[s.proof, b]) (min s.low (-s.high)) (max s.high (-s.low)))
  | HMod.hMod type _ _ _ a b =>
    guard (type.isConstOf ``Int)
    match exponent? b with
    | some k => .mk (spell ``spells_low #[a, b, toExpr k] 0 (2 ^ k - 1))
    | none => binary ``spells_mod a b fun s t => [s.low, 0, s.high, t.high, -t.low]
  | _ => failure

/-- The terms that premises bound on both sides by constants. -/
def boundedAtoms : MetaM (Std.HashMap Expr Spelled) := do
  let mut lows : Std.HashMap Expr (Int × Expr) := {}
  let mut known := {}
  for premise in ← getPropHyps do
    let some (_, claim, _) := (← instantiateMVars (← premise.getType)).eq? | continue
    let_expr decide comparison decidable := claim | continue
    let proof := mkApp3 (mkConst ``of_decide_eq_true) comparison decidable (.fvar premise)
    let_expr LE.le type _ a b := comparison | continue
    unless type.isConstOf ``Int do continue
    if let some low := a.int? then lows := lows.insert b (low, proof)
    if let (some high, some (low, above)) := (b.int?, lows[a]?) then
      if let some spelled ← spell ``spells_atom #[a, toExpr low, toExpr high, above, proof] low high then
        known := known.insert a spelled
  return known

/-- The proof that a comparison or a wrapping of spelled integers equals a term of bit-vectors. -/
def restated? (known : Std.HashMap Expr Spelled) (term : Expr) : Option Expr := do
  if let some (width, a) := term.app2? ``BitVec.ofInt then
    let s ← known[a]?
    guard (s.bits != term)
    return mkAppN (mkConst ``Spells.wrap) (s.one ++ #[s.proof, width])
  let (comparison, decidable) ← term.app2? ``decide
  let lemma ← [(``LT.lt, ``tie_lt), (``LE.le, ``tie_le), (``Eq, ``tie_eq)].lookup (← comparison.getAppFn.constName?)
  let (s, t) := (← known[comparison.appFn!.appArg!]?, ← known[comparison.appArg!]?)
  return mkAppN (mkConst lemma) (s.two t ++ #[s.proof, t.proof, toExpr (max s.width t.width), computed, decidable])

/-- Restates what the premises say of bounded integers for bit-vectors. -/
def widen : TacticM Unit := onGoal do
  unless mentions (← subterms) ``Int do return
  addFacts <| (divisions (← subterms)).filterMap fun (n, d) =>
    if (exponent? d).isNone then some (mkApp2 (mkConst ``quotient) n d) else none
  withMainContext do
  let known ← (← subterms).foldlM (init := ← boundedAtoms) fun known term =>
    return (← (spellTerm known term).run).elim known (known.insert term)
  let pre (term : Expr) : SimpM Simp.Step := do
    let some proof := restated? known term | return if term.isAppOf ``BitVec.ofInt then .done { expr := term } else .continue
    return .visit { expr := (← inferType proof).appArg!, proof? := proof }
  let context ← Simp.mkContext { maxSteps := 10000000, dsimp := false } (congrTheorems := ← getSimpCongrTheorems)
  let old ← getPropHyps
  let (new, _) ← liftMetaM <| Simp.SimpM.run context {} { pre } <| old.mapM fun premise => do
    let result ← Simp.simp (← instantiateMVars (← premise.getType))
    mkExpectedTypeHint (← result.mkEqMP (.fvar premise)) result.expr
  addFacts new
  liftMetaTactic1 (·.tryClearMany old)

end Guard.Tactic
