# Add to .gitlab-ci.yml. In the project's CI/CD variables, set COREGOV_TRUST to the pin, and
# COREGOV_SOURCE to git+https://HOST/OWNER/coregov.git@COMMIT.
coregov:
  image: python:3.11
  variables:
    GIT_DEPTH: "0"
  before_script:
    - python -I -m pip install --quiet "${COREGOV_SOURCE:?is not set}"
  script:
    - |
      if ! printf %s "${COREGOV_TRUST:-}" | grep -Eqix '[0-9a-f]{64}'; then
        echo "COREGOV_TRUST has to be a full id, of 64 hex digits. The command coregov registry prints it."
        exit 1
      fi
    - |
      if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
        git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)"
      fi
    - rm -f coregov-report.html
    - coregov report --html coregov-report.html || true
    - coregov verify
  artifacts:
    when: always
    expose_as: coregov report
    paths: [coregov-report.html]
