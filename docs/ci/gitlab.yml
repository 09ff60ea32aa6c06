# Add to .gitlab-ci.yml, and replace LANE. In the project's CI/CD variables, set COREGOV_TRUST to the pin, and
# COREGOV_SOURCE to git+https://HOST/OWNER/coregov.git@COMMIT. Don't mark them as protected: a merge request's
# pipeline would get neither.

# Without this, your jobs that have no `rules` would be missing from a merge request's pipeline.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    - if: $CI_COMMIT_TAG

.coregov:
  image: python:3.11
  variables:
    GIT_DEPTH: "0"
  before_script:
    - |
      if [ "${CI_MERGE_REQUEST_PROJECT_ID:-$CI_PROJECT_ID}" != "$CI_PROJECT_ID" ]; then
        echo "A fork's pipeline has the fork's variables, and so its own pin. A maintainer runs it in the parent project."
        exit 1
      fi
    - |
      if ! printf %s "${COREGOV_TRUST:-}" | grep -Eqix '[0-9a-f]{64}'; then
        echo "COREGOV_TRUST has to be a full id, of 64 hex digits. The command coregov registry prints it."
        exit 1
      fi
    - |
      if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
        git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)"
      fi
    - git fetch --quiet --prune origin '+refs/heads/*:refs/remotes/origin/*' '+refs/tags/*:refs/tags/*'
    - python -I -m pip install --quiet "${COREGOV_SOURCE:?is not set}"

coregov:
  extends: .coregov
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH || $CI_COMMIT_TAG
  script:
    - rm -f coregov-report.html
    - coregov report --html coregov-report.html || true
    - coregov verify
  artifacts:
    when: always
    expose_as: coregov report
    paths: [coregov-report.html]

# For a lane with a `run` command or a `harness`.
coregov-verdict:
  extends: .coregov
  variables:
    LANE: sums
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - pip install --requirement ci/requirements.txt
    # The first of these is set only where the pipeline runs on the merged result.
    - coregov verdict "$LANE" --baseline "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
