name: RBAC review
description: Reviews the Kubernetes RBAC changes of a pull request, and suggests fixes that it has tried.
branding:
  icon: shield
  color: blue

inputs:
  token:
    description: The token to fetch commits and to post with.
    default: ${{ github.token }}
  paths:
    description: Review only the charts and manifests at, below or around these paths of the repository, one a line. Empty means the whole repository.
    default: ""
  config:
    description: The configuration file, read from the base. Empty means .rbacbot.yaml or .rbacbot.yml, if there is one.
    default: ""
  fail-on:
    description: The lowest level of a new finding that fails the check (error, warning or never).
    default: error
  offline:
    description: true to fetch no remote chart. One that is needed is then reported as a gap.
    default: "false"
  shard:
    description: I/N, such as 2/4. Review only that share of the charts, save the report, and publish nothing.
    default: ""
  reports:
    description: The saved reports of all shards (files, globs or folders, one a line), to merge and publish in place of a review.
    default: ""

outputs:
  verdict:
    description: pass or fail.
    value: ${{ steps.review.outputs.verdict }}
  findings:
    description: The number of new findings.
    value: ${{ steps.review.outputs.findings }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.review.outputs.report }}

runs:
  using: composite
  steps:
    - id: review
      name: Review
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh" # the expression would give the host's path in a job's container
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_REPORTS: ${{ inputs.reports }}
        RBACBOT_MATRIX: ${{ toJSON(matrix) }}
