// Keeps a run's page up to date without reloading it, so that the reader keeps their place.
// The page works without this script.

const PAUSE_MS = 600;
const run = document.getElementById("run");
const stepOf = (element) => element.querySelector("[name=step]")?.value;
let logDigest = "";
/** The first question that this page has put to its reader. */
let askedStep = stepOf(run);

/** A reader at the end of a log stays at its end, and any other stays where they are. */
function showLog(details, text) {
  const view = details.querySelector(".log");
  const lines = view.querySelector("pre");
  const shown = lines.textContent;
  if (text === shown) return;

  // The view is laid out from its end, where `scrollTop` is 0.
  const isAtEnd = view.scrollTop > -2;
  const fromTop = view.scrollHeight + view.scrollTop;
  if (text.startsWith(shown)) lines.append(text.slice(shown.length));
  else lines.textContent = text;
  details.hidden = text === "";
  view.scrollTop = isAtEnd ? 0 : fromTop - view.scrollHeight;
}

/** A part that reads the same and asks the same is left alone, with whatever is open or typed in it. */
function replacePart(part) {
  const old = document.getElementById(part.id);
  const textOf = (element) => {
    const copy = element.cloneNode(true);
    for (const typed of copy.querySelectorAll("textarea, .error")) typed.remove();
    return copy.textContent;
  };
  if (textOf(old) === textOf(part) && stepOf(old) === stepOf(part)) return;

  const reason = old.querySelector("textarea");
  const wasTyping = reason === document.activeElement;
  old.replaceWith(part);
  const newReason = part.querySelector("textarea");
  if (reason && newReason) newReason.value = reason.value;
  if (wasTyping) newReason?.focus({ preventScroll: true });
}

/** Whoever has read one change must not find the buttons for another in the same place. */
function withholdNewQuestion(fresh) {
  askedStep ??= stepOf(fresh);
  if ([undefined, askedStep].includes(stepOf(fresh))) return;
  fresh.querySelector("#question form").replaceWith(document.getElementById("asks-again").content.cloneNode(true));
}

async function refresh() {
  const response = await fetch(run.dataset.page);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("run");
  if (!fresh) return;
  withholdNewQuestion(fresh);
  for (const part of fresh.querySelectorAll("[data-part]")) replacePart(part);
  for (const log of fresh.querySelectorAll("[data-log]")) {
    showLog(document.getElementById(log.id), log.querySelector("pre").textContent);
  }
  run.dataset.state = fresh.dataset.state;
  if (!fresh.dataset.follow) delete run.dataset.follow;
}

async function poll() {
  const response = await fetch(`${run.dataset.follow}?log=${logDigest}`);
  // The reader has been signed out, or may no longer see the run.
  if ([401, 404].includes(response.status)) delete run.dataset.follow;
  if (!response.ok) return;
  const { state, log } = await response.json();
  if (log) {
    logDigest = log.digest;
    showLog(document.getElementById(`log-${log.step}`), log.text);
  }
  if (state !== run.dataset.state) await refresh();
}

while (run.dataset.follow) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  // A server that is away for a moment is asked again.
  if (!document.hidden) await poll().catch(() => {});
}
