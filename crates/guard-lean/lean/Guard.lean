import Guard.Tactic.Loops
