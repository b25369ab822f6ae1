name: igor
description: Groups a fuzzer's crashes by root cause, reports them, and fails until they are fixed.

inputs:
  findings:
    description: The crashing inputs, as files, folders or fuzzers' output folders.
    required: true
  target:
    description: The command that was fuzzed, such as "./target @@". Give this or "oss-fuzz".
    default: ""
  oss-fuzz:
    description: A folder of harnesses, as OSS-Fuzz builds them. "findings" then has a folder for each.
    default: ""
  options:
    description: Further options of "igor triage", such as "--budget 10m".
    default: ""
  accept:
    description: The ids of bugs that do not fail the job.
    default: ""
  category:
    description: A name for this target. Each has its own cache and its own alerts.
    default: default
  working-directory:
    description: Where the triage runs.
    default: .
  upload:
    description: Whether to send the bugs to code scanning, "true" or "false".
    default: "true"
  disclose:
    description: Whether a public repository's log and summary show the bugs, "true" or "false".
    default: "false"
  fresh-start:
    description: The last day, as YYYY-MM-DD, on which a job may start without the cache of earlier ones.
    default: ""

outputs:
  folder:
    description: The output folder, from the workspace.
    value: ${{ steps.prepare.outputs.folder }}
  sarif:
    description: The SARIF file, if the triage finished.
    value: ${{ steps.triage.outputs.sarif }}
  failing:
    description: The ids of the bugs that fail the job, with spaces between them.
    value: ${{ steps.triage.outputs.failing }}

# Values reach the script through its environment only, so that no shell reads them as code.
runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/scripts/action" prepare
      env:
        INPUT_CATEGORY: ${{ inputs.category }}
        INPUT_UPLOAD: ${{ inputs.upload }}

    # A run that overlapped with this one's last attempt may have saved a newer folder without
    # that attempt's crashes. So a re-run fetches both.
    - id: attempt
      if: github.run_attempt != '1'
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.prepare.outputs.folder }}
        key: ${{ steps.prepare.outputs.key }}
        restore-keys: ${{ steps.prepare.outputs.run-prefix }}
    - if: steps.attempt.outputs.cache-matched-key != ''
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/scripts/action" set-aside
      env:
        INPUT_CATEGORY: ${{ inputs.category }}
    - uses: actions/cache/restore@v6
      with:
        path: ${{ steps.prepare.outputs.folder }}
        key: ${{ steps.prepare.outputs.key }}
        restore-keys: ${{ steps.prepare.outputs.prefix }}

    - id: triage
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/scripts/action" triage
      env:
        INPUT_FINDINGS: ${{ inputs.findings }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_OSS_FUZZ: ${{ inputs.oss-fuzz }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_CATEGORY: ${{ inputs.category }}
        INPUT_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_DISCLOSE: ${{ inputs.disclose }}
        INPUT_FRESH_START: ${{ inputs.fresh-start }}

    # Also after a failure or a cancellation: the fuzzer may not find these inputs again.
    - if: always() && steps.triage.outputs.started == 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.prepare.outputs.folder }}
        key: ${{ steps.prepare.outputs.key }}

    # Without the earlier bugs, an upload would close their alerts.
    - if: inputs.upload == 'true' && steps.triage.outputs.loss == ''
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.triage.outputs.sarif }}
        checkout_path: ${{ steps.triage.outputs.checkout }}
        category: ${{ inputs.category }}

    - shell: bash
      run: exec "$GITHUB_ACTION_PATH/scripts/action" gate
      env:
        INPUT_CATEGORY: ${{ inputs.category }}
        FAILING: ${{ steps.triage.outputs.failing }}
        UNSEEN_INPUTS: ${{ steps.triage.outputs.unseen }}
