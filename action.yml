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
    description: An installed loadline to use; without it, this action builds its own with cargo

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
  steps:
    - id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.ci/action.sh"
      # Inputs travel as variables, so that none is ever read as shell code.
      env:
        IMAGE: ${{ inputs.image }}
        DOCKERFILE: ${{ inputs.dockerfile }}
        ARGS: ${{ inputs.args }}
        LOADLINE: ${{ inputs.program }}
