import Guard.Regular
import Guard.Tactic.Basic

/-!
Facts about strings. An atom that speaks of one string and of constants says that the string is in a regular language.
Where some such atoms cannot hold together, the checker of emptiness shows it.
-/

namespace Guard.Tactic
open Lean Meta Elab Tactic

/-- The truth of `atom` says whether `text` is in `language`. -/
def Says (atom : Bool) (text : Text) (language : Re) : Prop := atom = true ↔ language.Has text

def letters (least most : Nat) : Re := .loop least most (.range 0 0x2ffff)

theorem power_letters {count text} : Power (Re.range 0 0x2ffff).Has count text ↔ text.length = count := by
  induction count generalizing text with
  | zero => simp [Power]
  | succ count ih =>
    cases text with
    | nil => simp [Re.power_nil, Re.Has]
    | cons first rest => have := first.isLt; rw [Re.power_cons]; simp [Re.Has.eq_4, and_assoc]; grind

theorem says_in (text language) : Says (text.isIn language) text language := by simp [Says, Text.isIn, Smt.holds]
theorem says_eq (text only : Text) : Says (decide (text = only)) text (.word only) := by simp [Says, Re.Has]
theorem says_eq' (text only : Text) : Says (decide (only = text)) text (.word only) := by simp [Says, Re.Has, eq_comm]
theorem says_starts (text part : Text) : Says (part.starts text) text (.cat (.word part) .all) := by
  simp [Says, Re.Has, Text.starts, List.IsPrefix]; grind
theorem says_ends (text part : Text) : Says (part.ends text) text (.cat .all (.word part)) := by
  simp [Says, Re.Has, Text.ends, List.IsSuffix]; grind
theorem says_includes (text part : Text) : Says (text.includes part) text (.cat .all (.cat (.word part) .all)) := by
  simp only [Says, Re.Has, Text.includes, decide_eq_true_eq]
  exact ⟨fun ⟨u, v, _⟩ => ⟨u, part ++ v, by grind, trivial, _, _, rfl, rfl, trivial⟩, by grind⟩
theorem says_short (text : Text) (most : Nat) : Says (decide (text.size ≤ most)) text (letters 0 most) := by
  simp [Says, letters, Re.Has.eq_10, power_letters, Text.size]
theorem says_not {atom text language} (says : Says atom text language) : Says (!atom) text language.comp := by
  simp [Says, Re.Has, ← show _ ↔ _ from says]
theorem says_and {a b text r s} (left : Says a text r) (right : Says b text s) : Says (a && b) text (r.inter s) := by
  simp_all [Says, Re.Has]
theorem says_constant {atom text language} (says : Says atom text language) :
    Says atom text ((Re.word text).inter language) := by simp_all [Says, Re.Has]

/-- The most states that one search visits, each counted as often as it is reached. -/
def fuel := 3000000

theorem says_never {atom text language} (says : Says atom text language) (empty : language.isEmpty fuel = true) :
    (!atom) = true := by simpa [Says, Re.isEmpty_sound empty] using says

theorem size_nonneg (text : Text) : 0 ≤ text.size := by simp [Text.size]
theorem size_zero (text : Text) : text.size = 0 ↔ text = [] := by simp [Text.size]
theorem size_append (u v : Text) : (u ++ v).size = u.size + v.size := by simp [Text.size]
theorem size_slice (text : Text) (start count) : (text.slice start count).size =
    if start < 0 then 0 else max 0 (min count (text.size - start)) := by
  simp only [Text.slice, Text.size]; split <;> simp <;> omega
theorem size_includes (text part : Text) : text.includes part → part.size ≤ text.size := by
  simpa [Text.includes, Text.size] using List.IsInfix.length_le
theorem size_starts (part text : Text) : part.starts text → part.size ≤ text.size := by
  simpa [Text.starts, Text.size] using List.IsPrefix.length_le
theorem size_ends (part text : Text) : part.ends text → part.size ≤ text.size := by
  simpa [Text.ends, Text.size] using List.IsSuffix.length_le
theorem size_constant (text : Text) (size : Int) (computed : (text.size == size) = true) : text.size = size := by
  simpa using computed

def text? (term : Expr) : Option Text :=
  match_expr term with
  | Text.of string => if let .lit (.strVal string) := string then some (.of string) else none
  | Text.ofCodes codes => do Text.ofCodes (← (← codes.listLit?).2.mapM Expr.nat?)
  | _ => none

/-- The value of a term that is a constant language. -/
partial def language? (term : Expr) : OptionT (StateM (Std.HashMap Expr Re)) Re := do
  if let some known := (← get)[term]? then return known
  let language ← match_expr (meta := false) term with
    | Re.none => pure .none
    | Re.all => pure .all
    | Re.word text => .word <$> .mk (pure (text? text))
    | Re.range low high => .mk (pure (.range <$> low.nat? <*> high.nat?))
    | Re.cat a b => .cat <$> language? a <*> language? b
    | Re.union a b => .union <$> language? a <*> language? b
    | Re.inter a b => .inter <$> language? a <*> language? b
    | Re.comp a => .comp <$> language? a
    | Re.star a => .star <$> language? a
    | Re.loop least most a => .mk (pure (.loop <$> least.nat? <*> most.nat?)) <*> language? a
    | letters least most => .mk (pure (letters <$> least.nat? <*> most.nat?))
    | _ => failure
  modify (·.insert term language)
  return language

/-- A proof of `Says`, with its language's value, and the atoms that it joins. -/
structure Literal where
  proof : Expr
  language : Re
  atoms : List (Nat × Bool)

/-- The string that `term` speaks of, and a proof of what it says. For a bound on a length, those are of bounds near it. -/
def sayings (term : Expr) : Array (Expr × Expr) :=
  let about (lemma : Name) (text other : Expr) :=
    if other.hasFVar then #[] else #[(text, mkApp2 (mkConst lemma) text other)]
  let bounds (size bound : Expr) := match size.app1? ``Text.size, bound.nat? with
    | some text, some bound => #[bound - 1, bound].flatMap fun most => about ``says_short text (toExpr most)
    | _, _ => #[]
  match_expr term with
  | Text.isIn text language => about ``says_in text language
  | Text.starts part text => about ``says_starts text part
  | Text.ends part text => about ``says_ends text part
  | Text.includes text part => about ``says_includes text part
  | Eq _ a b =>
    if (text? b).isSome then about ``says_eq a b else if (text? a).isSome then about ``says_eq' b a
    else bounds a b ++ bounds b a
  | LE.le _ _ a b => bounds a b ++ bounds b a
  | LT.lt _ _ a b => bounds a b ++ bounds b a
  | _ => #[]

/-- The least sets of at most `most` of the `literals` that no string satisfies. -/
def conflicts (literals : Array Literal) (most : Nat) : MetaM (Array Literal) := do
  let mut found := #[]
  let mut level := literals
  let mut tries := 3000
  for size in [1:most + 1] do
    let mut next := #[]
    for set in level do
      if tries = 0 || found.any (·.atoms.all set.atoms.contains) then continue
      tries := tries - 1
      if set.language.isEmpty fuel then found := found.push set
      else if size < most then
        for other in literals do
          if other.atoms.head!.1 > set.atoms.head!.1 then
            let proof ← mkAppM ``says_and #[set.proof, other.proof]
            next := next.push ⟨proof, set.language.inter other.language, other.atoms ++ set.atoms⟩
    level := next
  return found

theorem all_cons {r rs} (all : (r :: rs).all (Re.isEmpty fuel) = true) :
    r.isEmpty fuel = true ∧ rs.all (Re.isEmpty fuel) = true := by simpa only [List.all_cons, Bool.and_eq_true] using all

/-- Proves that each of `sets` is false. Lean compiles the languages, and runs the checker on them. -/
def refuteAll (sets : Array Literal) : MetaM (Array Expr) := do
  if sets.isEmpty then return #[]
  let languages ← mkListLit (mkConst ``Re) (← sets.toList.mapM fun set => return (← inferType set.proof).appArg!)
  let claim ← mkAppM ``List.all #[languages, mkApp (mkConst ``Re.isEmpty) (mkConst ``fuel)]
  let .success all ← withOptions (·.setBool `compiler.extract_closed false) (nativeEqTrue `regular claim)
    | throwError "a language is not empty"
  let mut (all, rest, facts) := (all, languages, #[])
  for set in sets do
    let both := mkApp3 (mkConst ``all_cons) rest.appFn!.appArg! rest.appArg! all
    facts := facts.push (mkAppN (mkConst ``says_never) ((← inferType set.proof).getAppArgs ++ #[set.proof, .proj ``And 0 both]))
    (all, rest) := (.proj ``And 1 both, rest.appArg!)
  return facts

/-- Adds the conflicts among at most `most` atoms about one string. -/
def addConflicts (most : Nat) : TacticM Unit := onGoal do
  let all := (← subterms).flatMap sayings |>.toList.eraseDups.toArray
  let mut sets := #[]
  for (text, about) in (all.zipIdx.groupByKey (·.1.1)).toArray do
    let mut literals := #[]
    for ((_, says), number) in about do
      for (truth, proof) in [(true, says), (false, ← mkAppM ``says_not #[says])] do
        let proof ← if text.hasFVar then pure proof else mkAppM ``says_constant #[proof]
        if let some language := (language? (← inferType proof).appArg!).run.run' {} |>.run then
          literals := literals.push ⟨proof, language, [(number, truth)]⟩
    sets := sets ++ (← conflicts literals (if text.hasFVar then most else 1))
  addFacts (← refuteAll sets)

def addSizes : TacticM Unit := onGoal do
  let terms ← subterms
  unless mentions terms ``Text.size do return
  addFacts <| ← terms.flatMapM fun term => do
    let fact (lemma : Name) (arguments : Array Expr) := pure #[mkAppN (mkConst lemma) arguments]
    if let some text := text? term then
      return ← fact ``size_constant #[term, toExpr text.size, computed]
    match_expr term with
    | Text.size text => return (← fact ``size_nonneg #[text]) ++ (← fact ``size_zero #[text])
    | HAppend.hAppend type _ _ _ u v => if type.isAppOf ``BitVec then pure #[] else fact ``size_append #[u, v]
    | Text.slice _ _ _ => fact ``size_slice term.getAppArgs
    | Text.includes _ _ => fact ``size_includes term.getAppArgs
    | Text.starts _ _ => fact ``size_starts term.getAppArgs
    | Text.ends _ _ => fact ``size_ends term.getAppArgs
    | _ => pure #[]

/-- Adds the value of each comparison that calls a function on constant strings. -/
def addValues : TacticM Unit := onGoal do
  let isCall (term : Expr) := term.constName?.any fun name =>
    name == ``HAppend.hAppend || name == ``List.instLT || name.getPrefix == ``Text && ![``Text.of, ``Text.ofCodes].contains name
  let atoms := (← subterms).filter fun term =>
    !term.hasFVar && [``decide, ``Text.starts, ``Text.ends].any term.isAppOf && term.isApp && (term.find? isCall).isSome
  addFacts (← atoms.filterMapM fun atom => return (← compute atom).map (·.2))

/-- Replaces each language by a variable, so that no later tactic looks inside. -/
def hideLanguages : TacticM Unit := onGoal do
  let hidden := (← subterms).filterMap fun term =>
    if term.isAppOfArity ``Text.isIn 2 then some term.appArg! else none
  liftMetaTactic1 fun goal => do
    let hidden := hidden.toList.eraseDups.toArray
    let (_, goal) ← goal.revert (← getPropHyps)
    let binders := hidden.map fun _ => (`language, fun _ => pure (mkConst ``Re))
    let type ← withLocalDeclsD binders fun names => do
      let table := Std.HashMap.ofList (hidden.zip names).toList
      mkForallFVars names ((← instantiateMVars (← goal.getType)).replace (table[·]?))
    let general ← goal.withContext (mkFreshExprSyntheticOpaqueMVar type)
    goal.assign (mkAppN general hidden)
    return (← general.mvarId!.intros).2

end Guard.Tactic
