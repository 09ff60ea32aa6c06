# Measures what a release lacks, and proposes it, with a holdout key that only CI holds.
# Copy to .github/workflows/, and replace OWNER/coregov@COMMIT. The environment `holdout` has the secret HOLDOUT_KEY.
# `ci/weights REVISION FOLDER` is a script of yours, which downloads that revision's weights. Keep all that this job
# installs or runs outside the sandbox under ci/, where code owners review it: it could take the key.
name: Release

on: workflow_dispatch

concurrency: holdout

permissions: {}

env:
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
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the harness
        run: pip install --requirement ci/requirements.txt
      - name: Download the weights
        run: ci/weights HEAD model/weights
      - name: Measure, and propose
        env:
          HOLDOUT_KEY: ${{ secrets.HOLDOUT_KEY }}
        run: coregov propose --measure --push origin --commit --key <(printf '%s\n' "$HOLDOUT_KEY") < /dev/null
      # The job's token can't push to a protected branch, and a pull request that it opened would start no checks
      # by itself. A failed attempt is pushed too: one with no result would make the next bound stricter.
      - name: Push the records, for reviewers
        if: always()
        run: |
          if [ "$(git rev-parse HEAD)" != "$GITHUB_SHA" ]; then
            branch=claims/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT
            git push origin "HEAD:refs/heads/$branch"
            echo "The records are on the branch $branch. Ratify there, and open a pull request." >> "$GITHUB_STEP_SUMMARY"
          fi
