// Private projects on a real Gitea, for runs that need submodules or Git LFS.

import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import path from "node:path";

import { startGitea } from "./gitea.mjs";
import { tempDir } from "./lifetime.mjs";
import { git } from "./runs.mjs";
import { changesOf } from "./scenarios.mjs";

/** One owner's projects on Gitea, each with a clone in which the test prepares and reads it. */
export async function startForge(t) {
  const gitea = await startGitea(t);
  const owner = await gitea.addUser("acme");
  const token = await gitea.addToken(owner);
  const header = `Authorization: Basic ${btoa(`${owner.username}:${token}`)}`;

  async function addProject(name) {
    const url = await gitea.addRepository(owner, name);
    const dir = await tempDir(t);
    const local = (...args) => git(dir, "-c", `http.extraHeader=${header}`, ...args);
    await local("clone", url, ".");
    return {
      dir,
      git: local,
      /** The keys that name it in the catalog. */
      keys: { url, token: "${TOKEN}" },
      /** Commits these files and what is staged, pushes, and returns the commit. */
      async publish(files) {
        for (const [file, text] of Object.entries(files)) await writeFile(path.join(dir, file), text);
        await local("add", "--", ...Object.keys(files));
        await local("commit", "--message=Prepare");
        await local("push", "origin", "main");
        return local("rev-parse", "HEAD");
      },
      /** Fetches a run's branch, and returns what it changes. */
      async changesOf(run) {
        await local("fetch", "--no-recurse-submodules", "origin", `${run.branch}:${run.branch}`);
        return changesOf(dir, run);
      },
      /** A file as Gitea serves it, which for a pointer is the content that LFS holds. */
      contentOf({ branch }, file) {
        const query = new URLSearchParams({ ref: branch });
        return gitea.api(owner, "GET", `/repos/${owner.username}/${name}/media/${file}?${query}`);
      },
    };
  }
  return { token, addProject };
}

/** What git holds in place of an LFS file with this content, without the last newline. */
export function pointerTo(content) {
  const id = createHash("sha256").update(content).digest("hex");
  return `version https://git-lfs.github.com/spec/v1\noid sha256:${id}\nsize ${content.length}`;
}
