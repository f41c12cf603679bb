/-!
What the operators of SMT-LIB mean, where Lean has no function of its own for them. These definitions are trusted.
-/

namespace Guard
open Lean.Grind Std

/-- An ordered field with a floor. The real numbers are one, so what holds of all of these holds of them. -/
class Reals (R : Type) extends Field R, LE R, LT R, IsLinearOrder R, LawfulOrderLT R where
  ordered : OrderedRing R
  floor : R → Int
  floor_le (x : R) : intCast.intCast (floor x) ≤ x
  lt_floor (x : R) : x < intCast.intCast (floor x) + 1

attribute [instance] Reals.ordered

/-- The laws are consistent. -/
example : Reals Rat where
  ordered := inferInstance
  floor := Rat.floor
  floor_le := Rat.floor_le
  lt_floor x := by have := Rat.lt_floor_add_one x; rw [Rat.intCast_add] at this; exact this

namespace Smt

open Classical in
noncomputable def holds (claim : Prop) : Bool := decide claim

def abs (x : Int) : Int := if x < 0 then -x else x

/-- Both languages round so that the remainder is not negative. -/
def div (byZero : Int → Int) (x y : Int) : Int := if y = 0 then byZero x else x / y

def mod (byZero : Int → Int) (x y : Int) : Int := if y = 0 then byZero x else x % y

open Classical in
noncomputable def over {R : Type} [Reals R] (byZero : R → R) (x y : R) : R := if y = 0 then byZero x else x / y

def toReal (R : Type) [Reals R] (x : Int) : R := Ring.intCast.intCast x

def unsigned {width : Nat} (x : BitVec width) : Int := x.toNat

def store {α β : Type} [DecidableEq α] (array : α → β) (key : α) (value : β) : α → β :=
  fun other => if other = key then value else array other

end Smt

/-- SMT-LIB's characters are the code points up to U+2FFFF. -/
abbrev Letter := Fin 0x30000

abbrev Text := List Letter

namespace Text

def ofCodes (codes : List Nat) : Text := codes.map (Fin.ofNat _)

def of (string : String) : Text := ofCodes (string.toList.map Char.toNat)

def size (text : Text) : Int := text.length

def slice (text : Text) (start count : Int) : Text :=
  if start < 0 then [] else (text.drop start.toNat).take count.toNat

def starts (part text : Text) : Bool := part.isPrefixOf text

def ends (part text : Text) : Bool := part.isSuffixOf text

def indexOf (text part : Text) (start : Int) : Int :=
  match (List.range (text.length + 1)).find? fun (place : Nat) => start ≤ place && starts part (text.drop place) with
  | some place => if start < 0 then -1 else place
  | none => -1

open Classical in
noncomputable def includes (text part : Text) : Bool := decide (part <:+: text)

def replaceFirst (text old new : Text) : Text :=
  let place := indexOf text old 0
  if place < 0 then text else text.take place.toNat ++ new ++ text.drop (place.toNat + old.length)

def toCode : Text → Int
  | [letter] => letter.val
  | _ => -1

def fromCode (code : Int) : Text := if 0 ≤ code ∧ code < 0x30000 then ofCodes [code.toNat] else []

def toInt (text : Text) : Int :=
  if text ≠ [] ∧ text.all fun letter => 48 ≤ letter.val ∧ letter.val ≤ 57 then
    text.foldl (fun (sum : Int) letter => 10 * sum + (letter.val - 48 : Nat)) 0
  else -1

def fromInt (number : Int) : Text :=
  if number < 0 then [] else ofCodes ((Nat.toDigits 10 number.toNat).map Char.toNat)

end Text

/-- A regular expression, with intersection and complement. -/
inductive Re where
  | none
  | all
  | word (text : Text)
  | range (low high : Nat)
  | cat (first second : Re)
  | union (left right : Re)
  | inter (left right : Re)
  | comp (body : Re)
  | star (body : Re)
  | loop (least most : Nat) (body : Re)
with
  /-- Only the search uses this. -/
  @[computed_field] digest : Re → UInt64
    | .none => 1
    | .all => 2
    | .word text => mixHash 3 (hash text)
    | .range low high => mixHash (hash low) (hash high)
    | .cat a b => mixHash 4 (mixHash a.digest b.digest)
    | .union a b => mixHash 5 (mixHash a.digest b.digest)
    | .inter a b => mixHash 6 (mixHash a.digest b.digest)
    | .comp a => mixHash 7 a.digest
    | .star a => mixHash 8 a.digest
    | .loop least most a => mixHash (mixHash (hash least) (hash most)) a.digest

/-- The texts that are so many texts of `language` in a row. -/
def Power (language : Text → Prop) : Nat → Text → Prop
  | 0, text => text = []
  | count + 1, text => ∃ u v, text = u ++ v ∧ language u ∧ Power language count v

def Re.Has : Re → Text → Prop
  | .none, _ => False
  | .all, _ => True
  | .word only, text => text = only
  | .range low high, text => ∃ letter : Letter, text = [letter] ∧ low ≤ letter.val ∧ letter.val ≤ high
  | .cat a b, text => ∃ u v, text = u ++ v ∧ a.Has u ∧ b.Has v
  | .union a b, text => a.Has text ∨ b.Has text
  | .inter a b, text => a.Has text ∧ b.Has text
  | .comp a, text => ¬a.Has text
  | .star a, text => ∃ count, Power a.Has count text
  | .loop least most a, text => ∃ count, least ≤ count ∧ count ≤ most ∧ Power a.Has count text

noncomputable def Text.isIn (text : Text) (language : Re) : Bool := Smt.holds (language.Has text)

end Guard
