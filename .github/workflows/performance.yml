name: Performance

on: pull_request

permissions:
  contents: read

concurrency:
  group: performance-${{ github.ref }}
  cancel-in-progress: true

env:
  CONFIG: configs/ci.yaml
  SETUP: pip install .

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # HEAD is the pull request merged into its base branch, so HEAD^1 is that branch's tip.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install .

      - name: Compare with the base commit
        shell: bash # sets pipefail, so that tee keeps the exit status
        run: |
          run="$RUNNER_TEMP/run" log="$RUNNER_TEMP/log"
          svmbench run "$CONFIG" --against HEAD^1 --setup "$SETUP" --out "$run" --format markdown \
            2>&1 >>"$GITHUB_STEP_SUMMARY" | tee "$log" && exit
          # A broken base must not block the pull request that fixes it.
          grep -q "The base commit .* cannot be run" "$log"
          echo "::warning::Nothing was compared, because the base commit cannot be run."
          cat "$run/report.md" >>"$GITHUB_STEP_SUMMARY"
          svmbench compare "$run" "$run" --correctness-only  # fails if a solver certified nothing

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: run
          path: ${{ runner.temp }}/run
