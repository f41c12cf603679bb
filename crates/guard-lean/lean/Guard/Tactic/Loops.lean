import Guard.Tactic.Run

/-!
The tactic `riscv`, which follows every path of a program. A loop is unrolled, or else gets an invariant and a ranking
function, which are guessed from one turn: each register keeps its value, moves by a constant, or may be anything.
-/

namespace Guard.Tactic
open Lean Meta Elab Tactic Riscv

section
variable {n : Nat} {program : Program} {policy : Policy n} {goal : State n → Prop}

/-- `shape k t` is the state at the head after `k` turns, which takes from `t` whatever may be anything. -/
theorem by_induction (shape : BitVec n → State n → State n) (invariant : BitVec n → State n → Bool)
    (rank : BitVec n → State n → BitVec n)
    (turn : ∀ k t, invariant k t = true →
      (∀ u, (invariant (k + 1#n) u && (rank (k + 1#n) u).ult (rank k t)) = true →
        Reaches program policy goal (shape (k + 1#n) u)) → Reaches program policy goal (shape k t))
    (t) (starts : invariant 0#n t = true) : Reaches program policy goal (shape 0#n t) := by
  generalize 0#n = k at starts
  induction left : (rank k t).toNat using Nat.strongRecOn generalizing k t with
  | _ _ ih => exact turn k t starts fun u next => by simp [BitVec.ult] at next; exact ih _ (left ▸ next.2) u _ next.1 rfl

theorem reaches_same {these those memory pc} (known : Reaches program policy goal ⟨those, memory, pc⟩)
    (same : (these == those) = true) : Reaches program policy goal ⟨these, memory, pc⟩ := eq_of_beq same ▸ known
end

structure Search where
  simplify : Expr → MetaM Simp.Result
  /-- How often a path may fork at one instruction. With none, loops get invariants. -/
  turns : Option Nat
  /-- The instructions that this try may still run. -/
  fuel : IO.Ref Nat

structure Path where
  /-- The addresses of the branches at which it has forked. -/
  forks : List Nat := []
  /-- The head of each loop that it is in, with the hypothesis of the induction. -/
  loops : List (Nat × Expr) := []
  last : Nat := 0

def Search.spend (search : Search) : MetaM Unit := do
  if (← search.fuel.modifyGet fun fuel => (fuel, fuel - 1)) = 0 then throwError "the run is too long"

/-- The last address that jumps back to `head`, if it is the head of a loop. -/
def latch? (here : Position) (head : Nat) : Option Nat := List.max? <| here.program.filterMap fun (address, word) =>
  match decode here.n word with
  | some (.branch _ _ _ offset) | some (.jal 0 offset) => if offset ≤ 0 && address + offset == head then some address else none
  | _ => none

def registersOf (state : Expr) : Array Expr := (state.getAppArgs[1]!.listLit?.map (·.2.toArray)).getD #[]

/-- The states in which one turn comes back to `head`, and the conditions on the way. It proves nothing. -/
partial def oneTurn (search : Search) (here : Position) (head latch : Nat) (state : Expr) (isFirst := true) :
    StateT (Array Expr × Array Expr) MetaM Unit := do
  search.spend
  if let some (_, condition, a, b) := state.appArg!.app4? ``cond then
    modify fun (states, conditions) => (states, conditions.push condition)
    return ← [a, b].forM fun pc => oneTurn search here head latch (.app state.appFn! pc) false
  let some pc ← word? state.appArg! | return
  if pc = head && !isFirst then return ← modify fun (states, conditions) => (states.push state, conditions)
  let some instruction := if head ≤ pc && pc ≤ latch then here.program.fetch here.n pc else none | return
  let next ← search.simplify (mkApp3 (mkConst ``execute) here.setting[0]! state (toExpr instruction))
  oneTurn search here head latch next.expr false

/-- The shape of a loop's states, and the pairs of an invariant and a ranking function to try. -/
def guesses (search : Search) (here : Position) (head latch : Nat) : TacticM (Expr × Array (Expr × Expr)) := do
  let n := here.n
  let word (value : Nat) := toExpr (BitVec.ofNat n value)
  let type ← inferType (word 0)
  let entry := registersOf here.state
  let memory := here.state.appFn!.appArg!
  let sentinels := (← subterms).filterMap fun term => if term.isApp && term.appFn! == memory then some term.appArg! else none
  let stateType ← inferType here.state
  withLocalDeclD `k type fun k => withLocalDeclD `t stateType fun t => do
  withLocalDeclsDND (.replicate 32 (`r, type)) fun names => do
    let state (registers : Array Expr) (memory : Expr) := do
      mkAppM ``Riscv.State.mk #[← mkListLit type registers.toList, memory, word head]
    let names := names.set! 0 (word 0)
    let (_, states, conditions) ← oneTurn search here head latch (← state names memory) |>.run (#[], #[])
    -- Each register's step, if every turn gives it the same.
    let steps ← names.mapIdxM fun number name => do
      let moves ← states.mapM fun state => offsetOf (registersOf state)[number]!
      return moves[0]?.bind fun (_, step) => if moves.all (· == (if number = 0 then none else some name, step)) then some step else none
    let now ← steps.mapIdxM fun number step => match step with
      | some 0 => pure entry[number]!
      | some step => do mkAdd entry[number]! (← mkMul k (word step))
      | none => do mkAppM ``List.getD #[← mkAppM ``Riscv.State.registers #[t], toExpr number, word 0]
    let isStoring := states.any (·.appFn!.appArg! != memory)
    let shape ← state now (← if isStoring then mkAppM ``Riscv.State.memory #[t] else pure memory)
    let stepOf (term : Expr) : MetaM (Option Nat) := do
      return (← offsetOf term).1.elim (some 0) fun base => (names.idxOf? base).bind (steps[·]!)
    let mut counts := #[]
    for condition in conditions do
      let comparison := (condition.app1? ``not).getD condition
      let (a, b) := (comparison.appFn!.appArg!, comparison.appArg!)
      let (some p, some q) := (← stepOf a, ← stepOf b) | continue
      let slope := (BitVec.ofNat n p - .ofNat n q).toInt
      if slope = 0 then continue
      let gap ← if slope > 0 then mkSub b a else mkSub a b
      let count ← mkAppM ``HShiftRight.hShiftRight #[gap.replaceFVars (names.extract 1) (entry.extract 1), toExpr slope.natAbs.log2]
      counts := counts ++ #[count, ← mkAdd count (word 1)]
    for (step, start) in steps.zip entry do
      if step == some 1 then counts := counts ++ (← sentinels.mapM (mkSub · start))
    let counted ← counts.mapM fun count => return (← mkAppM ``BitVec.ule #[k, count], ← mkSub count k)
    let moving := (steps.zip now).filterMap fun (step, value) => if step == some 0 then none else some value
    let tested := (names.zip (steps.zip now)).filterMap fun (name, step, value) =>
      if step != some 0 && conditions.any (name.occurs ·) then some value else none
    let moving := (tested ++ moving).toList.eraseDups.take 3 |>.toArray
    let mut ranks := moving
    for (a, b) in pairs moving 3 do ranks := ranks ++ #[← mkSub a b, ← mkSub b a]
    for change in [``BitVec.abs, ``BitVec.reverse] do ranks := ranks ++ (← moving.mapM (mkAppM change #[·]))
    let mut ranked := ranks.map (toExpr true, ·)
    if let #[a, b] := moving then
      let nonzero ← mkAppM ``and #[← mkAppM ``BitVec.ult #[word 0, a], ← mkAppM ``BitVec.ult #[word 0, b]]
      ranked := ranked.push (nonzero, ← mkAppM ``cond #[← mkAppM ``BitVec.ult #[a, b], b, a])
    let close := mkLambdaFVars #[k, t]
    return (← close shape, ← (counted ++ ranked).mapM fun (invariant, rank) => return (← close invariant, ← close rank))

/-- Closes `goal` with `known`, which says the same of a state with equal registers once `condition` holds. -/
def conclude (search : Search) (goal : MVarId) (known : Expr) : TacticM Unit := goal.withContext do
  let .forallE _ condition conclusion _ := (← inferType known).headBeta | throwError "no condition"
  let proved ← mkFreshExprSyntheticOpaqueMVar condition
  let here := (← instantiateMVars (← goal.getType)).getAppArgs
  let #[_, these, memory, pc] := here.back!.getAppArgs | throwError "no state"
  let #[_, those, expected, _] := conclusion.appArg!.headBeta.getAppArgs | throwError "no state"
  unless expected == memory || expected.isAppOf ``Riscv.State.memory do throwError "the memory has changed"
  let same ← mkFreshExprSyntheticOpaqueMVar (← mkEq (← mkAppM ``BEq.beq #[these, those]) (toExpr true))
  goal.assign (mkAppN (mkConst ``reaches_same) (here.pop ++ #[these, those, memory, pc, .app known proved, same]))
  establish search.simplify true proved.mvarId!
  establish search.simplify true same.mvarId!

/-- Follows every run from the goal's state to its end. It leaves the goals `… = true` that it meets, since they are
not worth proving before each loop is seen to end. -/
partial def follow (search : Search) (path : Path) (goal : MVarId) (isAtHead := false) : TacticM (List MVarId) := goal.withContext do
  search.spend
  let type := (← instantiateMVars (← goal.getType)).headBeta.consumeMData
  let goal ← goal.replaceTargetDefEq type
  if type.isAppOf ``And then return ← (← goal.applyConst ``And.intro).flatMapM (follow search {} ·)
  let some here := position? type | return [goal]
  let pc := here.state.appArg!
  if pc.isAppOf ``cond then
    let times := path.forks.count path.last
    if times ≥ search.turns.getD 1 then throwError "a loop goes on"
    let #[_, condition, a, b] := pc.getAppArgs | throwError "no branch"
    let lemma := mkAppN (mkConst ``reaches_either) (here.setting ++ here.state.getAppArgs.extract 1 3 ++ #[condition, a, b])
    return ← (← goal.apply lemma).flatMapM fun side => do
      let (_, side) ← side.intro1
      if ← pure (times != 0) <&&> attempt 0 (do refute true (← side.exfalso)) then return []
      follow search { path with forks := path.last :: path.forks } side
  let address? ← word? pc
  let some (address, instruction) := address?.bind fun address => (here.program.fetch here.n address).map (address, ·)
    | let rest ← mkFreshExprSyntheticOpaqueMVar (here.setting[3]!.beta #[here.state])
      goal.assign (mkAppN (mkConst ``Reaches.here) (here.setting ++ #[here.state, rest]))
      follow search {} rest.mvarId!
  if let (false, some hypothesis) := (isAtHead, path.loops.lookup address) then
    conclude search goal (.app hypothesis here.state)
    return []
  if let (false, none, some latch) := (isAtHead, search.turns, latch? here address) then
    setGoals [goal]
    let (shape, guesses) ← guesses search here address latch
    for (invariant, rank) in guesses do
      let isProved ← attempt 0 do
        let rule := mkAppN (mkConst ``by_induction) (here.setting ++ #[shape, invariant, rank])
        let turn ← mkFreshExprSyntheticOpaqueMVar (← Core.betaReduce (← inferType rule).bindingDomain!)
        conclude search goal (mkApp2 rule turn here.state)
        let (names, turn) ← turn.mvarId!.introN 4
        let left ← follow search { path with loops := (address, .fvar names[3]!) :: path.loops } turn true
        left.forM (establish search.simplify true)
      if isProved then return []
    throwError "no invariant is found"
  let (access, rest) ← advance search.simplify goal here instruction
  return access :: (← follow search { path with last := address } rest)

theorem pinned {n : Nat} {x : BitVec n} {value : Int} (equal : decide (x.toInt = value) = true) : x = .ofInt n value := by
  simp [← of_decide_eq_true equal]

/-- Puts its value in place of each register that a premise fixes. -/
def pinRegisters : TacticM Unit := do
  for _ in [0:32] do
    let facts ← withMainContext do (← getPropHyps).filterMapM fun premise => observing? do
      -- Unifying an order with an equation would count up to its bound in unary.
      let some (_, claim, _) := (← instantiateMVars (← premise.getType)).eq? | failure
      guard ((claim.app2? ``decide).any (·.1.isEq))
      let fact ← withReducible (mkAppM ``pinned #[.fvar premise])
      let some (_, register, value) := (← inferType fact).eq? | failure
      guard (register.isFVar && !value.hasFVar)
      return fact
    let some fact := facts[0]? | return
    liftMetaTactic1 fun goal => do let (equation, goal) ← goal.note `pinned fact; subst goal equation

elab "riscv" : tactic => do
  introduce
  pinRegisters
  let goal ← getMainGoal
  let simplify ← withMainContext simplifier
  let some here := position? (← instantiateMVars (← goal.getType)) | throwError "it is no claim about a program"
  let hasLoop := here.program.any (latch? here ·.1 |>.isSome)
  let isComparison := (here.setting[3]!.find? (·.isConstOf ``Reaches)).isSome
  for turns in if hasLoop && !isComparison then [some 1, none, some 34] else [some 34] do
    let isProved ← attempt 0 do
      (← follow { simplify, turns, fuel := ← IO.mkRef 3000 } {} goal).forM (establish simplify false)
    if isProved then return ← setGoals []
  if here.program.any fun (_, word) => (decode here.n word).isNone && word % 128 != 0b1110011 then
    throwError "unsupported: a word that is no instruction of I or M"
  throwError "Lean found no proof"

end Guard.Tactic
