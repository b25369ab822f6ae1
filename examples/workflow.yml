# Fuzzes the example every night and for each pull request. docs/ci.md explains it.
name: fuzz
on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"

# One run of a branch at a time, so that each starts from the folder of the last.
concurrency: fuzz-${{ github.ref }}

permissions:
  contents: read
  security-events: write
  actions: read # only in a private repository

jobs:
  fuzz:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - name: Build and fuzz
        run: |
          sudo apt-get update && sudo apt-get install -y afl++
          afl-clang-fast -O1 -g -fsanitize=address examples/sprite.c -o sprite
          sudo sysctl kernel.core_pattern=core
          AFL_SKIP_CPUFREQ=1 afl-fuzz -V 300 -i examples/seeds -o findings -- ./sprite @@
      - id: igor
        uses: ./ # in another repository: OWNER/igor@COMMIT
        with:
          findings: findings
          target: ./sprite @@
          options: --budget 10m
      # Anyone could download the reproducers from a public repository.
      - if: ${{ !cancelled() && steps.igor.outputs.folder && github.event.repository.private }}
        uses: actions/upload-artifact@v7
        with:
          name: igor
          path: ${{ steps.igor.outputs.folder }}
