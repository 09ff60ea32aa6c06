# Makes one attempt on a measured lane whose key only CI holds. Copy to .github/workflows/, and replace
# OWNER/coregov@COMMIT and LANE. The environment `holdout` has the secret HOLDOUT_KEY.
name: Measure

on: workflow_dispatch

permissions: {}

env:
  LANE: sums
  COREGOV_TRUST: ${{ vars.COREGOV_TRUST }}
  GIT_AUTHOR_NAME: coregov CI
  GIT_AUTHOR_EMAIL: ci@example.invalid
  GIT_COMMITTER_NAME: coregov CI
  GIT_COMMITTER_EMAIL: ci@example.invalid

jobs:
  # The subject runs in the sandbox, so it finds neither the key nor the token that can push.
  measure:
    runs-on: ubuntu-latest
    environment: holdout
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/coregov@COMMIT
        with:
          trust: ${{ vars.COREGOV_TRUST }}
      - name: Measure, and propose
        env:
          HOLDOUT_KEY: ${{ secrets.HOLDOUT_KEY }}
        run: |
          signed() { coregov "$@" --commit --key <(printf '%s\n' "$HOLDOUT_KEY") < /dev/null; }
          signed run "$LANE" --split public
          signed run "$LANE" --split holdout --push origin
          signed propose
      # A failed attempt is pushed too. One with no result would make the next bound stricter.
      - name: Push the records, for a pull request
        if: always()
        run: git push origin "HEAD:refs/heads/measured/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
