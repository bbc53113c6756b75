import { execFileSync } from "node:child_process";
import { folder, writeFiles } from "./files.js";

/** Variables that hide the git settings of whoever runs the tests. */
export const GIT_ENV = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

export const git = (cwd, ...args) =>
  execFileSync("git", args, { cwd, env: { ...process.env, ...GIT_ENV }, encoding: "utf8", stdio: "pipe" }).trim();

/** Commits everything in `dir`, with `files` written first, and gives the commit. */
export function commit(dir, files = {}) {
  git(writeFiles(dir, files), "add", "--all");
  git(dir, "commit", "--allow-empty", "--message=change");
  return git(dir, "rev-parse", "HEAD");
}

/** A repository on the branch `main`, with one annotated tag for each entry of `releases`: its name, and files. */
export function repository(releases = {}, dir = folder()) {
  git(dir, "init", "--initial-branch=main");
  for (const [tag, files] of Object.entries(releases)) {
    commit(dir, files);
    git(dir, "tag", "--annotate", "--message=release", tag);
  }
  return dir;
}
