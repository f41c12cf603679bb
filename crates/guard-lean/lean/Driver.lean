import Lean

/-!
Checks the files whose paths come on standard input, each from the same environment, so that Lean starts only once.
The answer for each is a line of JSON: its errors, and the axioms under its theorem `obligation`.
-/
open Lean Elab

def check (env : Environment) (path : String) : IO Json := do
  let input := Parser.mkInputContext (← IO.FS.readFile path) path
  let (_, position, messages) ← Parser.parseHeader input
  let options := Elab.async.set {} false
  let state := (← IO.processCommands input position (Command.mkState env messages options)).commandState
  let errors ← (state.messages.toList.filter (·.severity == .error)).mapM (·.data.toString)
  let axioms ← match state.env.toKernelEnv.find? `obligation with
    | some (.thmInfo _) =>
      let collect : CoreM _ := collectAxioms `obligation
      some <$> collect.toIO' { fileName := path, fileMap := input.fileMap } { env := state.env }
    | _ => pure none
  return json% { errors: $(errors.map fun error => (error.take 400).toString), axioms: $axioms }

unsafe def main (modules : List String) : IO Unit := do
  initSearchPath (← getBuildDir)
  enableInitializersExecution
  let env ← importModules (modules.toArray.map ({ module := ·.toName })) {} (loadExts := true)
  let answers ← IO.getStdout
  repeat
    answers.putStrLn "end-of-answer"
    answers.flush
    let path := (← (← IO.getStdin).getLine).trimAscii.toString
    if path.isEmpty then break
    answers.putStrLn (← check env path).compress
