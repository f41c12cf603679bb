import Guard.Smt
import Std.Data.HashSet

/-!
A checker of emptiness for regular expressions, by Antimirov's partial derivatives, and the proof that it is sound.
-/

namespace Guard.Re

deriving instance DecidableEq for Re

/-- Equality that stops at shared parts, of which derivatives mostly consist. -/
def same (a b : Re) : Decidable (a = b) :=
  withPtrEqDecEq a b fun _ =>
    if differs : a.digest ≠ b.digest then isFalse fun equal => differs (equal ▸ rfl) else
    match a, b with
    | cat a b, cat c d | union a b, union c d | inter a b, inter c d =>
      have := same a c; have := same b d; decidable_of_iff (a = c ∧ b = d) (by simp)
    | comp a, comp c | star a, star c => have := same a c; decidable_of_iff (a = c) (by simp)
    | a, b => inferInstance

instance (priority := high) : DecidableEq Re := same

instance : Hashable Re := ⟨digest⟩

def nullable : Re → Bool
  | none | range .. => false
  | all | star _ => true
  | word text => text.isEmpty
  | cat a b | inter a b => a.nullable && b.nullable
  | union a b => a.nullable || b.nullable
  | comp a => !a.nullable
  | loop least most a => least ≤ most && (least == 0 || a.nullable)

theorem power_nil {language count} : Power language count [] ↔ count = 0 ∨ language [] := by
  induction count with
  | zero => simp [Power]
  | succ count ih => simp [Power, and_assoc, ih]; grind

theorem nullable_iff {r : Re} : r.nullable ↔ r.Has [] := by
  induction r with
  | star a => exact ⟨fun _ => ⟨0, rfl⟩, fun _ => rfl⟩
  | loop least most a ih =>
    simp only [nullable, Has, power_nil]
    exact ⟨fun _ => ⟨least, by grind⟩, by grind⟩
  | word text => cases text <;> simp [nullable, Has]
  | comp a ih => simp [nullable, Has, ← ih]
  | _ => simp_all [nullable, Has, and_assoc]

theorem power_cons {language count letter text} :
    Power language count (letter :: text) ↔
      ∃ fewer u v, count = fewer + 1 ∧ text = u ++ v ∧ language (letter :: u) ∧ Power language fewer v := by
  refine ⟨fun has => ?_, fun ⟨_, u, v, more, split, first, rest⟩ => more ▸ ⟨letter :: u, v, split ▸ rfl, first, rest⟩⟩
  induction count with
  | zero => cases has
  | succ count ih =>
    obtain ⟨_ | ⟨_, u⟩, v, split, first, rest⟩ := has
    · cases split
      obtain ⟨_, u, v, rfl, split, second, rest⟩ := ih rest
      exact ⟨_, u, v, rfl, split, second, [], v, rfl, first, rest⟩
    · cases split; exact ⟨_, u, v, rfl, rfl, first, rest⟩

def AnyHas (parts : List Re) (text : Text) : Prop := ∃ part ∈ parts, part.Has text

@[simp] theorem anyHas_nil {text} : ¬AnyHas [] text := by simp [AnyHas]

@[simp] theorem anyHas_cons {r rs text} : AnyHas (r :: rs) text ↔ r.Has text ∨ AnyHas rs text := by simp [AnyHas]

@[simp] theorem anyHas_append {rs ss text} : AnyHas (rs ++ ss) text ↔ AnyHas rs text ∨ AnyHas ss text := by
  induction rs <;> simp [*, or_assoc]

def followedBy (last : Re) : List Re → List Re
  | [] => []
  | word [] :: rest => last :: followedBy last rest
  | first :: rest => cat first last :: followedBy last rest

theorem followedBy_has {last parts text} :
    AnyHas (followedBy last parts) text ↔ ∃ u v, text = u ++ v ∧ AnyHas parts u ∧ last.Has v := by
  fun_induction followedBy last parts <;> simp [Has, *] <;> grind

def meet : Re → Re → Re
  | all, r | r, all => r
  | a, b => inter a b

theorem meet_has {a b text} : (meet a b).Has text ↔ a.Has text ∧ b.Has text := by
  unfold meet; split <;> simp [Has]

/-- Members are kept in order and once each, so that a complement has finitely many derivatives. -/
def insert (new : Re) : List Re → List Re
  | [] => [new]
  | first :: rest =>
    if new.digest < first.digest then new :: first :: rest
    else if new = first then first :: rest
    else first :: insert new rest

theorem insert_has {new parts text} : AnyHas (insert new parts) text ↔ new.Has text ∨ AnyHas parts text := by
  fun_induction insert new parts <;> simp [*] <;> grind

def sorted : List Re → List Re
  | [] => []
  | first :: rest => insert first (sorted rest)

theorem sorted_has {parts text} : AnyHas (sorted parts) text ↔ AnyHas parts text := by
  induction parts <;> simp [sorted, insert_has, *]

def unions : List Re → Re
  | [] => none
  | first :: rest => union first (unions rest)

theorem unions_has {parts text} : (unions parts).Has text ↔ AnyHas parts text := by
  induction parts <;> simp [unions, Has, *]

def noneOf (parts : List Re) : List Re :=
  if parts.isEmpty then [all] else if all ∈ parts then [] else [comp (unions (sorted parts))]

theorem noneOf_has {parts text} : AnyHas (noneOf parts) text ↔ ¬AnyHas parts text := by
  unfold noneOf
  split
  · simp_all [Has]
  split
  · simpa using ⟨all, ‹_›, trivial⟩
  · simp [Has, unions_has, sorted_has]

/-- What may follow a letter, and how many further letters have the same answer. -/
structure Step where
  parts : List Re
  further : Nat

def stepRange (code low high : Nat) (rest : Text) : Step :=
  if code < low then ⟨[], low - code - 1⟩ else if code ≤ high then ⟨[word rest], high - code⟩ else ⟨[], 0x30000⟩

def step (code : Nat) : Re → Step
  | none | word [] => ⟨[], 0x30000⟩
  | all => ⟨[all], 0x30000⟩
  | word (first :: rest) => stepRange code first.val first.val rest
  | range low high => stepRange code low high []
  | union a b =>
    let x := step code a; let y := step code b
    ⟨x.parts ++ y.parts, min x.further y.further⟩
  | cat a b =>
    let x := step code a
    if a.nullable then let y := step code b; ⟨followedBy b x.parts ++ y.parts, min x.further y.further⟩
    else ⟨followedBy b x.parts, x.further⟩
  | inter a b =>
    let x := step code a
    if x.parts.isEmpty then x else
    let y := step code b
    ⟨x.parts.flatMap fun part => y.parts.map (meet part), min x.further y.further⟩
  | comp a => let x := step code a; ⟨noneOf x.parts, x.further⟩
  | star a => let x := step code a; ⟨followedBy (star a) x.parts, x.further⟩
  | loop least most a =>
    if most = 0 then ⟨[], 0x30000⟩ else
    let x := step code a; ⟨followedBy (loop (least - 1) (most - 1) a) x.parts, x.further⟩

theorem cat_cons {a b : Re} {letter text} : (cat a b).Has (letter :: text) ↔
    (∃ u v, text = u ++ v ∧ a.Has (letter :: u) ∧ b.Has v) ∨ a.nullable ∧ b.Has (letter :: text) := by
  rw [nullable_iff]
  constructor
  · rintro ⟨_ | ⟨_, u⟩, v, split, first, second⟩ <;> cases split
    · exact .inr ⟨first, second⟩
    · exact .inl ⟨u, v, rfl, first, second⟩
  · rintro (⟨u, v, rfl, both⟩ | both)
    · exact ⟨_ :: u, v, rfl, both⟩
    · exact ⟨[], _, rfl, both⟩

theorem step_has {code} {letter : Letter} (low : code ≤ letter.val) (r : Re) :
    letter.val ≤ code + (step code r).further → ∀ text, r.Has (letter :: text) ↔ AnyHas (step code r).parts text := by
  induction r with
  | none | all => simp [step, Has]
  | word only =>
    cases only <;> simp only [step, stepRange] <;> repeat' split
    all_goals simp [Has, Fin.ext_iff] <;> omega
  | range low high =>
    simp only [step, stepRange]; repeat' split
    all_goals simp [Has, and_assoc] <;> grind
  | union a b iha ihb => simp only [step, Has, anyHas_append]; intro _ _; rw [iha (by omega), ihb (by omega)]
  | cat a b iha ihb =>
    simp only [step, cat_cons]; split <;> dsimp only <;> intro _ _
    · simp [followedBy_has, iha (by omega), ihb (by omega), ‹a.nullable›]
    · simp [followedBy_has, iha (by omega), ‹¬a.nullable›]
  | inter a b iha ihb =>
    simp only [step, Has]; split
    next empty => intro near _; rw [iha near, List.isEmpty_iff.mp empty]; simp
    · dsimp only; intro _ _; rw [iha (by omega), ihb (by omega)]
      simp only [AnyHas, List.mem_flatMap, List.mem_map]
      exact ⟨fun ⟨⟨x, hx, p⟩, y, hy, q⟩ => ⟨_, ⟨x, hx, y, hy, rfl⟩, meet_has.mpr ⟨p, q⟩⟩, by grind [meet_has]⟩
  | comp a ih => intro near _; simp [step, Has, noneOf_has, ih near]
  | star a ih =>
    intro near _; simp only [step, Has, followedBy_has, power_cons, ih near]
    exact ⟨by grind, fun ⟨u, v, split, first, _, rest⟩ => ⟨_, _, u, v, rfl, split, first, rest⟩⟩
  | loop least most a ih =>
    simp only [step]; split <;> intro near _
    · simp [Has, power_cons]; omega
    · simp only [Has, followedBy_has, power_cons, ih near]
      exact ⟨fun ⟨_, _, _, count, u, v, _, split, first, rest⟩ => ⟨u, v, split, first, count, by omega, by omega, rest⟩,
        fun ⟨u, v, split, first, count, _, _, rest⟩ => ⟨count + 1, by omega, by omega, _, u, v, rfl, split, first, rest⟩⟩

/-- What may follow any letter from `code` on. -/
def successors (r : Re) (code : Nat) : List Re :=
  if code < 0x30000 then let x := step code r; x.parts ++ successors r (code + x.further + 1) else []

theorem successors_has {r : Re} {code text} {letter : Letter} (has : r.Has (letter :: text)) :
    code ≤ letter.val → AnyHas (successors r code) text := by
  fun_induction successors r code with
  | case1 code _ x ih =>
    intro low
    by_cases near : letter.val ≤ code + x.further
    · exact anyHas_append.mpr (.inl ((step_has low r near text).mp has))
    · exact anyHas_append.mpr (.inr (ih (by omega)))
  | case2 => omega

/-- Whether the automaton's states run out before the fuel does, with none that accepts. -/
def search : Nat → List Re → Std.HashSet Re → Bool
  | 0, _, _ => false
  | _, [], _ => true
  | fuel + 1, r :: pending, seen =>
    if r ∈ seen then search fuel pending seen
    else !r.nullable && search fuel (successors r 0 ++ pending) (seen.insert r)

theorem search_closed {fuel pending seen} : search fuel pending seen → ∃ states : Re → Prop,
    (∀ r ∈ pending, states r) ∧ (∀ r ∈ seen, states r) ∧
    ∀ r, states r → r ∈ seen ∨ ¬r.nullable ∧ ∀ next ∈ successors r 0, states next := by
  fun_induction search fuel pending seen with
  | case1 => simp
  | case2 _ seen => exact fun _ => ⟨(· ∈ seen), by grind⟩
  | case3 _ _ _ _ _ ih => intro ends; obtain ⟨states, _⟩ := ih ends; exact ⟨states, by grind⟩
  | case4 _ _ _ _ _ ih => intro ends; obtain ⟨states, _⟩ := ih (by grind); exact ⟨states, by grind⟩

def isEmpty (fuel : Nat) (r : Re) : Bool := search fuel [r] ∅

theorem isEmpty_sound {fuel r} (empty : isEmpty fuel r) (text : Text) : ¬r.Has text := by
  obtain ⟨states, start, -, closed⟩ := search_closed empty
  suffices ∀ r, states r → ¬r.Has text from this r (start r (by simp))
  induction text with
  | nil => grind [nullable_iff]
  | cons letter text ih =>
    intro r state has
    obtain ⟨next, follows, has⟩ := successors_has has (Nat.zero_le _)
    exact ih next (((closed r state).resolve_left (by simp)).2 next follows) has

end Guard.Re
