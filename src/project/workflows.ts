// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are GitHub's expressions
const TOKEN = "${{ github.token }}";

/** The GitHub workflows by file name, for a project in `folder` of its repository. `suffix` tells projects apart. */
export function workflowFiles(folder: string, suffix: string): Record<string, string> {
  const job = `    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: ${JSON.stringify(folder)}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: lts/*
      - name: Install the Lading that package.json pins
        run: npm ci`;

  const check = `name: Lading check${suffix.replace("-", " ")}
on: pull_request
permissions:
  contents: read
jobs:
  check:
${job}
      - run: npx --no -- lading check
`;

  const update = `name: Lading update${suffix.replace("-", " ")}
# On its schedule this moves every pin that has no hold. Started by hand, it pulls lading.yaml as it stands.
# In the repository's settings, allow GitHub Actions to create pull requests.
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
concurrency: lading-update${suffix}
jobs:
  update:
${job}
      - name: Update the pins
        if: github.event_name == 'schedule'
        run: npx --no -- lading update
        env:
          GITHUB_TOKEN: ${TOKEN}
      - name: Pull
        run: npx --no -- lading pull
        env:
          GITHUB_TOKEN: ${TOKEN}
      # A pull request that a workflow opens starts no other workflow, so it is checked here.
      - run: npx --no -- lading check
      - name: Install on the sandbox
        run: |
          npx --no -- lading sandbox up
          npx --no -- lading apply --sandbox --yes
      - name: Stop the sandbox
        if: always()
        run: npx --no -- lading sandbox down
      - name: Open the pull request
        env:
          GH_TOKEN: ${TOKEN}
          BRANCH: lading/update${suffix}
        run: |
          git add --all -- . ':(exclude,glob)**/node_modules/**'
          if git diff --cached --quiet; then
            echo "Nothing changed."
            exit 0
          fi
          body="$RUNNER_TEMP/body.md"
          npx --no -- lading diff --base HEAD -o markdown > "$body"
          truncate --size '<60000' "$body"
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git commit --message 'Update operators'
          git push --force origin "HEAD:refs/heads/$BRANCH"
          if [ "$(gh pr list --head "$BRANCH" --json number --jq length)" = 0 ]; then
            gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title 'Update operators' --body-file "$body"
          else
            gh pr edit "$BRANCH" --body-file "$body"
          fi
`;
  return { [`lading-check${suffix}.yaml`]: check, [`lading-update${suffix}.yaml`]: update };
}
