# Scores a holdout whose key only CI holds. Copy to .github/workflows/, and replace
# OWNER/coregov@COMMIT, LANE and the harness's command. The environment `holdout` has the secret HOLDOUT_KEY.
name: Score the holdout

on: workflow_dispatch

concurrency: holdout

permissions: {}

env:
  LANE: sums
  COREGOV_TRUST: ${{ vars.COREGOV_TRUST }}
  GIT_AUTHOR_NAME: coregov CI
  GIT_AUTHOR_EMAIL: ci@example.invalid
  GIT_COMMITTER_NAME: coregov CI
  GIT_COMMITTER_EMAIL: ci@example.invalid

jobs:
  # The access is on the remote before any case is decrypted. No code of the repository runs here.
  announce:
    runs-on: ubuntu-latest
    environment: holdout
    permissions:
      contents: write
    outputs:
      commit: ${{ steps.push.outputs.commit }}
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/coregov@COMMIT
        with:
          trust: ${{ vars.COREGOV_TRUST }}
      - name: Record the access
        env:
          HOLDOUT_KEY: ${{ secrets.HOLDOUT_KEY }}
        run: coregov holdout announce "$LANE" --commit --key <(printf '%s\n' "$HOLDOUT_KEY") < /dev/null
      - name: Push it
        id: push
        run: |
          git push origin "HEAD:$GITHUB_REF"
          echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"

  # The harness runs in a job that can't push.
  score:
    needs: announce
    runs-on: ubuntu-latest
    environment: holdout
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ needs.announce.outputs.commit }}
          persist-credentials: false
      - uses: OWNER/coregov@COMMIT
        with:
          trust: ${{ vars.COREGOV_TRUST }}
      # The key goes through a pipe, and `exec` replaces the shell. So when the harness starts, the key
      # is in no file, and in the environment of neither the harness nor its parent.
      - name: Score
        env:
          HOLDOUT_KEY: ${{ secrets.HOLDOUT_KEY }}
        run: |
          key=$HOLDOUT_KEY
          unset HOLDOUT_KEY
          exec coregov holdout exec "$LANE" --key <(printf '%s\n' "$key") \
            -- python eval.py '{cases}' '{out}/results.jsonl' < /dev/null
      - name: Collect the records
        run: git diff --cached --no-renames --diff-filter=A -- holdouts proposals > "$RUNNER_TEMP/records.patch"
      - uses: actions/upload-artifact@v4
        with:
          name: records
          path: ${{ runner.temp }}/records.patch

  # This job has no key, and checks what the last one left before it pushes.
  publish:
    needs: score
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.ref }}
      - uses: OWNER/coregov@COMMIT
        with:
          trust: ${{ vars.COREGOV_TRUST }}
      - uses: actions/download-artifact@v4
        with:
          name: records
          path: ${{ runner.temp }}
      - name: Push the results
        run: |
          git apply --index --include='holdouts/*.json' --include='proposals/*.json' "$RUNNER_TEMP/records.patch"
          coregov verify --staged
          git commit --quiet --message "Score the holdout of $LANE"
          git push origin "HEAD:$GITHUB_REF"
