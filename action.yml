name: coregov verify
description: Check every signed record, claim and holdout of the checked-out repository against a pin.

inputs:
  trust:
    description: The full id of the registry state to trust. Keep it outside the repository, in a variable.
    required: true
  directory:
    description: Where the repository is checked out.
    default: .
  token:
    description: Reads the history that a shallow checkout lacks.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    # GitHub doesn't enforce `required`, and a variable that isn't set arrives as empty text.
    - name: Demand a pin
      shell: bash
      env:
        PIN: ${{ inputs.trust }}
      run: |
        if ! [[ $PIN =~ ^[[:space:]]*[0-9a-fA-F]{64}[[:space:]]*$ ]]; then
          echo "::error title=coregov unpinned::The input trust has to be a full id, of 64 hex digits. The command coregov registry prints it."
          exit 1
        fi

    - name: Get the full history
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        TOKEN: ${{ inputs.token }}
      run: |
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git -c "credential.$GITHUB_SERVER_URL.helper=!printf 'username=x-access-token\npassword=%s\n' \"\$TOKEN\" #" \
            fetch --quiet --no-tags --no-recurse-submodules --unshallow origin "$(git rev-parse HEAD)"
        fi

    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    # -I keeps the repository's own files off Python's path, here and below.
    - name: Install coregov
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/coregov"
        "$RUNNER_TEMP/coregov/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        mkdir -p "$RUNNER_TEMP/coregov/command"
        ln -sf ../bin/coregov "$RUNNER_TEMP/coregov/command/coregov"
        echo "$RUNNER_TEMP/coregov/command" >> "$GITHUB_PATH"

    - name: Verify
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        COREGOV_TRUST: ${{ inputs.trust }}
      run: |
        python=$RUNNER_TEMP/coregov/bin/python
        # The log gets the findings as annotations alone: as plain text, they could hold workflow commands.
        "$python" -I -m coregov report --markdown >> "$GITHUB_STEP_SUMMARY" 2> /dev/null || true
        "$python" -I -m coregov verify --json | "$python" -I -m coregov.render.annotations
