// Finding the portal's pages and buttons by following its links.

/** Pages of one kind differ only in their rows, so a few of each are enough. */
const PAGES_OF_A_KIND = 8;

/** A URL without what names a row: `/runs/{id}` for the page of any run. */
export function kindOf(url) {
  return new URL(url, "http://any").pathname
    .replace(/[0-9a-f]{8}-[0-9a-f-]{27}/, "{id}")
    .replace(/^\/password\/.+/, "/password/{token}")
    .replace(/^\/connections\/[^/]+/, "/connections/{name}");
}

/** Opens each page that links lead to from `start`, and awaits `visit` with its URL there. */
export async function crawl(page, start, visit) {
  const queue = [start];
  for (const url of queue) {
    await page.goto(url);
    const anchors = page.locator("a[href^='/']");
    const links = await anchors.evaluateAll((all) => all.map((anchor) => anchor.getAttribute("href")));
    await visit(url);
    for (const link of links.map((href) => href.split("#")[0])) {
      const alike = queue.filter((known) => kindOf(known) === kindOf(link));
      const isDownload = /\/(patch|logs\/\d+)$/.test(link);
      if (!isDownload && !alike.includes(link) && alike.length < PAGES_OF_A_KIND) queue.push(link);
    }
  }
}

/** Each button of the page that posts a form, with a locator for it. */
export async function buttonsOf(page) {
  const all = page.locator("form[method=post] button");
  const found = await all.evaluateAll((buttons) =>
    buttons.map((button) => ({
      action: button.getAttribute("formaction") ?? button.form.getAttribute("action"),
      label: button.textContent.trim(),
    })),
  );
  return found.map(({ action, label }, index) => ({ action: kindOf(action), label, locator: all.nth(index) }));
}
