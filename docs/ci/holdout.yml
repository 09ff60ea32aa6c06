# The release of a `reported` lane: scores it with a command of yours, with a holdout key that only CI holds.
# Copy to .github/workflows/, and replace OWNER/coregov@COMMIT, LANE, public.jsonl and `python eval.py`.
# The environment `holdout` has the secret HOLDOUT_KEY.
name: Score the holdout

on: workflow_dispatch

concurrency: holdout

permissions: {}

env:
  LANE: sums
  GIT_AUTHOR_NAME: coregov CI
  GIT_AUTHOR_EMAIL: ci@example.invalid
  GIT_COMMITTER_NAME: coregov CI
  GIT_COMMITTER_EMAIL: ci@example.invalid

jobs:
  # One job records the access and scores, so that no scoring can be run again without a record of its own.
  score:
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
      - name: Score the open cases
        run: python eval.py public.jsonl "$RUNNER_TEMP/public.jsonl"
      # The key goes through a pipe, and `exec` replaces the shell. So when the harness starts, the key
      # is in no file, and in the environment of neither the harness nor its parent.
      - name: Score the holdout
        env:
          HOLDOUT_KEY: ${{ secrets.HOLDOUT_KEY }}
        run: |
          key=$HOLDOUT_KEY
          unset HOLDOUT_KEY
          coregov evidence add "$LANE" "$RUNNER_TEMP/public.jsonl" --split public --commit \
            --key <(printf '%s\n' "$key") < /dev/null
          exec coregov holdout exec "$LANE" --push origin --commit --key <(printf '%s\n' "$key") \
            -- python eval.py '{cases}' '{out}/results.jsonl' < /dev/null
      - name: Propose
        env:
          HOLDOUT_KEY: ${{ secrets.HOLDOUT_KEY }}
        run: coregov propose --commit --key <(printf '%s\n' "$HOLDOUT_KEY") < /dev/null
      # The job's token can't push to a protected branch, and a pull request that it opened would start no checks
      # by itself.
      - name: Push the records, for reviewers
        if: always()
        run: |
          if [ "$(git rev-parse HEAD)" != "$GITHUB_SHA" ]; then
            branch=claims/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT
            git push origin "HEAD:refs/heads/$branch"
            echo "The records are on the branch $branch. Ratify there, and open a pull request." >> "$GITHUB_STEP_SUMMARY"
          fi
