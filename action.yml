name: loadline
description: Check that a container image's libraries load and that its CUDA code fits your GPUs

inputs:
  image:
    description: A file, a directory, the name of an image in Docker, or docker://NAME for one in a registry
    required: true
  dockerfile:
    description: The Dockerfile on whose lines the findings are shown
  args:
    description: More options for `loadline check`, quoted as in a shell
  program:
    description: The loadline to use; without it, the one on PATH, of this action's release, or built with cargo
  cache:
    description: Whether to keep the layer cache between runs, true or false. Forks of a public repository can read it
    default: ${{ github.event.repository.private == true }}

outputs:
  sarif:
    description: The path of the SARIF report
    value: ${{ steps.check.outputs.sarif }}
  json:
    description: The path of the JSON report
    value: ${{ steps.check.outputs.json }}
  html:
    description: The path of the HTML report
    value: ${{ steps.check.outputs.html }}
  markdown:
    description: The path of the Markdown report
    value: ${{ steps.check.outputs.markdown }}

runs:
  using: composite
  # Inputs travel as variables, so that none is ever read as shell code.
  steps:
    - id: plan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.ci/action-program.sh" plan
      env:
        LOADLINE: ${{ inputs.program }}

    - id: kept
      if: steps.plan.outputs.key
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/loadline
        key: ${{ steps.plan.outputs.key }}
    - if: steps.plan.outputs.key && steps.kept.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.ci/action-program.sh" obtain
      env:
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
    - if: steps.plan.outputs.key && steps.kept.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/loadline
        key: ${{ steps.plan.outputs.key }}

    # An entry never changes, so each run restores the job's latest and saves a new one.
    - if: inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/loadline-layers
        key: loadline-layers-${{ github.job }}-${{ steps.plan.outputs.run }}
        restore-keys: loadline-layers-${{ github.job }}-
    - id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.ci/action.sh"
      env:
        IMAGE: ${{ inputs.image }}
        DOCKERFILE: ${{ inputs.dockerfile }}
        ARGS: ${{ inputs.args }}
        LOADLINE: ${{ steps.plan.outputs.program }}
        KEEPS_LAYERS: ${{ inputs.cache }}
    - if: ${{ !cancelled() && inputs.cache == 'true' && steps.check.outputs.json }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/loadline-layers
        key: loadline-layers-${{ github.job }}-${{ steps.plan.outputs.run }}
