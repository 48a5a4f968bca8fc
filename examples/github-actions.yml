name: Router
on: pull_request
jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$TIEBREAK_SOURCE"
        env:
          TIEBREAK_SOURCE: ${{ vars.TIEBREAK_SOURCE }} # the git+https address of your clone
      - run: python predict.py labels.csv > new.csv # your router, on each labelled request
      - run: >-
          tiebreak compare old.csv new.csv --labels labels.csv
          --markdown --fail-on worse >> "$GITHUB_STEP_SUMMARY"
