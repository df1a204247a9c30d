# Copy this to .github/workflows/. It opens a pull request for each new release of Spec Kit, and fails on any
# pull request in which a conflict is open, or doctor finds something. In the repository's settings, under Actions:
# - set the variable SPK_SNAP to the place that you install spk-snap from, such as git+URL@TAG;
# - allow GitHub Actions to create pull requests.
name: Spec Kit

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
  pull_request:

permissions:
  contents: read

env:
  SPK_SNAP: ${{ vars.SPK_SNAP }}

defaults:
  run:
    shell: bash
    working-directory: . # In a monorepo, the project's folder.

jobs:
  upgrade:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    concurrency: spec-kit-upgrade
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # The history has the text of earlier releases.
      - name: Install
        run: pipx install "${SPK_SNAP:?Set this variable in the settings}" specify-cli uv
      - name: Upgrade
        run: spk-snap upgrade --yes || [ $? -eq 3 ] # 3: done, and conflicts are open.
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          changes=$(git status --porcelain)
          if [ -z "$changes" ]; then
            echo "Spec Kit is current."
            exit 0
          fi
          version=$(specify --version | awk '{ print $NF }')
          branch="spec-kit/$version"
          earlier=$(gh pr list --head "$branch" --state all --json number --jq length)
          if [ "$earlier" != 0 ]; then
            echo "$branch has had its pull request."
            exit 0
          fi
          spk-snap show --markdown > "$RUNNER_TEMP/body.md"
          git switch -c "$branch"
          git add -A
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m "Upgrade Spec Kit to $version"
          # A branch that is there already may hold someone's decisions, so it is never overwritten.
          git ls-remote --exit-code --heads origin "$branch" || git push origin "$branch"
          gh pr create --head "$branch" --title "Upgrade Spec Kit to $version" --body-file "$RUNNER_TEMP/body.md"
      - name: No conflict is open, and the project works
        run: spk-snap conflicts && spk-snap doctor

  conflicts:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: Install
        run: if [ -n "$SPK_SNAP" ]; then pipx install "$SPK_SNAP"; fi # A fork's pull request gets no variables.
      - name: No conflict is open, and the project works
        run: |
          if command -v spk-snap > /dev/null; then
            spk-snap conflicts && spk-snap doctor
          elif ls .specify/conflicts/*.conflict 2> /dev/null; then
            echo "These conflicts are open. To decide them: spk-snap resolve"
            exit 3
          else
            echo "No conflict is open. The variable SPK_SNAP is not set here, so doctor was not run."
          fi
