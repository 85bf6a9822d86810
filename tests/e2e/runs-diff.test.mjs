// A reviewer is shown the whole change, and each file as what it is.

import assert from "node:assert/strict";
import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { startActors } from "./harness/actors.mjs";
import { startBrowser } from "./harness/browser.mjs";
import { ADA, startGateway } from "./harness/gateway.mjs";
import { follow, inspect, sees, signedIn } from "./harness/portal.mjs";
import { diffOf, fact, listedFiles, openRun, UNLIMITED } from "./harness/run-page.mjs";
import { APPROVE, catalogOf, git, IMPLEMENT, localRepository, PUSH, Rest } from "./harness/runs.mjs";

const numbered = (word, count) => Array.from({ length: count }, (_, index) => `${word} ${index + 1}`);

const BASE = {
  ".gitattributes": "*.quiet -diff\n*.opaque binary\n*.made linguist-generated\n",
  "src/auth.js": "export const allow = (user) => user.isAdmin;\n",
  "guide.txt": `${numbered("Rule", 120).join("\n")}\n`,
  "setup.bat": "echo one\necho two\n",
  "keys.quiet": "before\n",
  "keys.opaque": "before\n",
  "keys.made": "before\n",
};

test("the change on a run's page", async (t) => {
  const url = await localRepository(t);
  await mkdir(path.join(url, "src"));
  for (const [file, text] of Object.entries(BASE)) await writeFile(path.join(url, file), text);
  await git(url, "add", ".");
  await git(url, "commit", "--message=Add files to change");

  const actors = await startActors(t);
  const catalog = catalogOf({ url }, [IMPLEMENT, APPROVE, PUSH], [{ key: "coder", command: actors.command }]);
  const gateway = await startGateway(t, { users: [ADA], settings: UNLIMITED, catalog });
  const rest = await Rest.as(gateway, ADA);
  const page = await signedIn(t, await startBrowser(t), gateway, ADA);

  /** Has the agent run these commands, and opens the run once it has this status. */
  async function review(ticket, commands, status = "Waiting for approval") {
    const runId = await rest.runOf(await rest.submit(ticket));
    (await actors.next(ticket)).finish(commands);
    await openRun(page, runId, status);
    return runId;
  }

  /** The added and removed lines that a reader sees without unfolding anything. */
  async function changedLines(scope) {
    const lines = await scope.locator(".diff :is(.good, .bad)").filter({ visible: true }).allTextContents();
    return lines.map((line) => line.slice(0, -1));
  }

  const tagsOf = (file) => diffOf(page, file).locator("summary .tag").allInnerTexts();

  await t.test("lists every file first, and folds a lock file behind the rest", async () => {
    await review("LOCK-1", "seq 6000 >package-lock.json; sed -i 's/user.isAdmin/true/' src/auth.js");

    assert.deepEqual(await listedFiles(page), ["src/auth.js", "package-lock.json"]);
    assert.deepEqual(await changedLines(page), [
      "-export const allow = (user) => user.isAdmin;",
      "+export const allow = (user) => true;",
    ]);
    await page.locator(".files").getByRole("link", { name: "package-lock.json" }).click();
    assert.deepEqual(await tagsOf("package-lock.json"), ["New", "Generated"]);
    await diffOf(page, "package-lock.json").locator("summary").click();
    assert.equal((await changedLines(diffOf(page, "package-lock.json")))[0], "+1");
  });

  await t.test("shows each kind of file as what it is", async (t) => {
    await review(
      "KINDS-1",
      String.raw`{ printf '\x89PNG\0'; head -c 29995 /dev/urandom; } >logo.png
      mv guide.txt manual.txt
      sed -i 's/^Rule 60$/Rule sixty/' manual.txt
      echo 'Grüße' >Übersicht.md
      sed -i 's/$/\r/' setup.bat
      chmod +x src/auth.js
      echo '{}' >package-lock.json
      rm README.md`,
    );

    await t.test("an image by its size", async () => {
      assert.deepEqual(await tagsOf("logo.png"), ["New", "Binary, 30,000 bytes"]);
      assert.equal(await diffOf(page, "logo.png").locator("pre").count(), 0);
    });
    await t.test("a rename by both names and its edit", async () => {
      await sees(diffOf(page, "manual.txt"), "guide.txt → manual.txt");
      assert.deepEqual(await changedLines(diffOf(page, "manual.txt")), ["-Rule 60", "+Rule sixty"]);
    });
    await t.test("a name outside ASCII by its letters", async () => {
      assert.ok((await listedFiles(page)).includes("Übersicht.md"));
      assert.deepEqual(await changedLines(diffOf(page, "Übersicht.md")), ["+Grüße"]);
    });
    await t.test("new line endings in words, and on each line", async () => {
      assert.deepEqual(await tagsOf("setup.bat"), ["Line endings: LF to CRLF"]);
      const [removed, , added] = await changedLines(diffOf(page, "setup.bat"));
      assert.equal(removed, "-echo one");
      assert.equal(added, "+echo one^M");
    });
    await t.test("a new mode and a deletion in words", async () => {
      assert.deepEqual(await tagsOf("src/auth.js"), ["Now executable"]);
      assert.deepEqual(await tagsOf("README.md"), ["Deleted"]);
    });
    await inspect(t, page, "run with a rich diff");
  });

  await t.test("is not hidden by the repository's attributes", async () => {
    await review("HIDE-1", "for file in keys.*; do echo after >$file; done");
    for (const file of ["keys.quiet", "keys.opaque", "keys.made"]) {
      assert.deepEqual(await changedLines(diffOf(page, file)), ["-before", "+after"], file);
    }
  });

  await t.test("is not hidden by attributes that the agent adds", async () => {
    await review("HIDE-2", "echo '* -diff linguist-generated' >src/.gitattributes; echo 'leak();' >>src/auth.js");
    assert.deepEqual(await changedLines(diffOf(page, "src/auth.js")), ["+leak();"]);
  });

  await t.test("warns of a source file that a NUL byte has made binary, and not of an image", async () => {
    await review("HIDE-3", String.raw`printf '// \0\nleak();\n' >>src/auth.js; printf '\x89PNG\0' >logo.png`);
    const flagged = page.locator(".files li", { hasText: "May be code" });
    assert.deepEqual(await listedFiles(page), ["logo.png", "src/auth.js"]);
    assert.deepEqual(await flagged.locator("code").allInnerTexts(), ["src/auth.js"]);
  });

  await t.test("comes in parts when it is long, and they hold every line once", async () => {
    await review("LONG-1", "seq -f 'Apple %g' 2000 >apples.txt; seq -f 'Pear %g' 2000 >pears.txt; echo End >zebra.txt");

    await sees(page, "Part 1 of 3");
    const read = await changedLines(page);
    for (const part of [2, 3]) {
      await follow(page.locator(".count").last(), "Next part");
      await sees(page, `Part ${part} of 3`);
      read.push(...(await changedLines(page)));
    }
    assert.equal(await page.getByRole("link", { name: "Next part" }).count(), 0);
    const written = [...numbered("Apple", 2000), ...numbered("Pear", 2000), "End"];
    assert.deepEqual(read, written.map((line) => `+${line}`));

    await follow(page.locator(".files"), "apples.txt");
    assert.equal((await changedLines(diffOf(page, "apples.txt")))[0], "+Apple 1");
  });

  await t.test("is given up if reading it hangs after a cancellation, but the cost is kept", async () => {
    const runId = await rest.runOf(await rest.submit("STUCK-1"));
    const agent = await actors.next("STUCK-1");
    await agent.run(`echo '${JSON.stringify({ type: "result", total_cost_usd: 1.5 })}'
      git config filter.stuck.clean 'sleep 600'
      echo '* filter=stuck' >.git/info/attributes
      echo Half >HALF.txt`);
    await rest.cancel(runId);

    await openRun(page, runId, "Cancelled");
    await sees(fact(page, "Cost"), "$1.50");
    assert.deepEqual(await listedFiles(page), []);
  });

  await t.test("is put to nobody if it is empty", async () => {
    const { branch } = await rest.ended(await review("EMPTY-1", "true", "Succeeded"));
    assert.equal(branch, null);
    assert.deepEqual(await listedFiles(page), []);
  });

  await t.test("is refused before anyone is asked if it touches a protected path", async () => {
    await review("CI-1", "mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml", "Failed");
    await sees(page.locator(".steps .notice"), ".github/workflows");
    assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
  });
});
