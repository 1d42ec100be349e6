name: Neo
description: Runs one task with the Neo coding agent. The step fails unless the model finished.

inputs:
  prompt:
    description: The task.
    required: true
  options:
    description: Flags of `neo run`, one a line and with no quotes, such as `--until cargo test`.
    default: ""
  working-directory:
    description: The folder to work in.
    default: .
  version:
    description: The release to use, or `latest`. By default, the one that this action is taken from.
    default: ""

outputs:
  answer:
    description: The model's last reply.
    value: ${{ steps.run.outputs.answer }}
  report:
    description: The path of a file that holds what `neo run --json` printed.
    value: ${{ steps.run.outputs.report }}

# Inputs reach the scripts as variables only, so no text in them is ever read as shell code.
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        NEO_ACTION_REPOSITORY: ${{ github.server_url }}/${{ github.action_repository || github.repository }}
        NEO_ACTION_REF: ${{ github.action_ref }}
        NEO_ACTION_VERSION: ${{ inputs.version }}
      run: '"$GITHUB_ACTION_PATH/install.sh"'
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        NEO_ACTION_BINARY: ${{ steps.install.outputs.binary }}
        NEO_ACTION_PROMPT: ${{ inputs.prompt }}
        NEO_ACTION_OPTIONS: ${{ inputs.options }}
      run: '"$GITHUB_ACTION_PATH/run.sh"'
