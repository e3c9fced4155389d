# Beside rbac.yml: answers the summary's checkbox, and comments such as "/rbacbot declare".
# It works once it is on the default branch.
name: RBAC commands

on:
  issue_comment:
    types: [created, edited] # a tick of the checkbox is an edit

permissions:
  contents: write # to push the commit; with `read`, the reply holds a patch instead
  pull-requests: write # to reply
  checks: read # to notice a push that came after the command

jobs:
  command:
    # This only saves a runner. The Action itself checks the comment, and who wrote or ticked it.
    if: >-
      github.event.issue.pull_request && (
        (github.event.action == 'created' && startsWith(github.event.comment.body, '/rbacbot')) ||
        (startsWith(github.event.comment.body, '<!-- rbacbot:v1 summary') && contains(github.event.comment.body, '- [x] **Commit'))
      )
    concurrency:
      group: rbac-command-${{ github.event.issue.number }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: OWNER/rbacbot@v1
        # Repeat the review's `paths` and `config` here, if it has any: a command needs them.
