# Says whether a pull request makes a lane worse. It has no key, and writes no record.
# Copy to .github/workflows/, and replace OWNER/coregov@COMMIT and LANE. The lane has `rule = "no-regression"`.
# `ci/weights REVISION FOLDER` is a script of yours, which downloads that revision's weights.
# With no weights, leave out that step and `--artifact`.
name: Verdict

on:
  pull_request:
  merge_group:

permissions:
  contents: read

env:
  LANE: sums
  # A pull request is checked out as a merge, whose first parent is the branch that it goes into.
  BASELINE: ${{ github.event.merge_group.base_sha || 'HEAD^1' }}

jobs:
  verdict:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: OWNER/coregov@COMMIT
        with:
          trust: ${{ vars.COREGOV_TRUST }}
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the harness
        run: pip install --requirement ci/requirements.txt
      - name: Download both sides' weights
        run: |
          ci/weights HEAD model/weights
          ci/weights "$BASELINE" "$RUNNER_TEMP/baseline"
      - name: Compare
        run: |
          coregov verdict "$LANE" --baseline "$BASELINE" --artifact "$RUNNER_TEMP/baseline" --markdown \
            >> "$GITHUB_STEP_SUMMARY"
