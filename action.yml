name: smtguard diff
description: Proves that a change to Python code keeps its behaviour, or shows an input on which it differs.
inputs:
  base:
    description: The revision to compare with. The checkout must have it.
    default: ${{ github.event.pull_request.base.sha }}
  paths:
    description: The files and folders to compare, one a line. The default is the whole repository.
    default: ""
  no-new-crashes:
    description: If `true`, asks only that the new version raises on no input that the old one handled.
    default: "false"
  fail-on-unknown:
    description: If `true`, a function that is neither proved nor refuted fails the step too.
    default: "false"
  package:
    description: A wheel of smtguard, as a path or URL. The default builds the action's own source, which takes minutes.
    default: ""
runs:
  using: composite
  steps:
    - name: Install guard
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
      run: |
        python3 -m venv "$RUNNER_TEMP/smtguard"
        "$RUNNER_TEMP/smtguard/bin/pip" install --quiet "${PACKAGE:-$GITHUB_ACTION_PATH/crates/smtguard-py}"
    - name: Compare the two versions
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        PATHS: ${{ inputs.paths }}
        NO_NEW_CRASHES: ${{ inputs.no-new-crashes }}
        FAIL_ON_UNKNOWN: ${{ inputs.fail-on-unknown }}
      run: |
        arguments=(--markdown "--diff=${BASE:?outside a pull request, set the input base}")
        [ "$NO_NEW_CRASHES" != true ] || arguments+=(--no-new-crashes)
        arguments+=(--)
        while IFS= read -r path; do [ -z "$path" ] || arguments+=("$path"); done <<<"$PATHS"
        status=0
        "$RUNNER_TEMP/smtguard/bin/guard" code "${arguments[@]}" >>"$GITHUB_STEP_SUMMARY" || status=$?
        [ "$status" != 3 ] || [ "$FAIL_ON_UNKNOWN" = true ] || status=0
        exit "$status"
