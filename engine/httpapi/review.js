// The review page. The server renders every part that shows a record; this
// script fetches those parts, keeps the queue of questions and sends decisions.
// A decision's subject is a query string: that of /ui/pair, or one record's id and source.

const $ = (selector, within = document) => within.querySelector(selector);
const main = $("main"), search = $("#search input"), status = $("#status"), author = $("#author");

// Only HTML that the server has escaped passes through this policy.
const rules = { createHTML: html => html };
const htmlPolicy = window.trustedTypes?.createPolicy("erdb", rules) ?? rules;

// The queue is fetched a few at a time, since each answer may change the rest.
const queueBatchSize = 10, maxListLength = 10000, maxNamedRecords = 5, doubleClickMilliseconds = 500;
let queue = []; // of { pair, together }
const passed = new Set(); // the pairs skipped or answered in this tab
const undoSteps = [];
const scrollOffsets = new Map(); // by history entry
let store = null; // the answer of /ui/status
let ticked = null; // the first of two records to compare
let loading = new AbortController();
let isSaving = false;
let lastClick = {};

class RequestError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

async function sendRequest(path, { body, signal } = {}) {
  const token = sessionStorage.getItem("erdb-token");
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { ...(body && { "Content-Type": "application/json" }), ...(token && { Authorization: `Bearer ${token}` }) },
    signal,
  }).catch(error => {
    throw signal?.aborted ? error : new RequestError("unreachable", "The server cannot be reached.");
  });
  if (response.ok) return response;
  const { code, error } = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  throw new RequestError(code, `${error[0].toUpperCase()}${error.slice(1)}.`);
}

const fetchJSON = async (path, options) => (await sendRequest(path, options)).json();

async function fetchPart(path, options) {
  const holder = document.createElement("template");
  holder.innerHTML = htmlPolicy.createHTML(await (await sendRequest(path, options)).text());
  return holder.content;
}

const cloneTemplate = name => $(`#${name}`).content.cloneNode(true);
const createElement = (name, properties) => Object.assign(document.createElement(name), properties);

const encodePair = ({ left, right }) =>
  new URLSearchParams({ left: left.id, left_source: left.source ?? "", right: right.id, right_source: right.source ?? "" }).toString();

function decodeSubject(subject) {
  const query = new URLSearchParams(subject);
  const readKey = side => ({ id: query.get(side), source: query.get(`${side}_source`) });
  return query.has("id") ? { record: Object.fromEntries(query) } : { left: readKey("left"), right: readKey("right") };
}

// Messages

const renderKey = key => createElement("bdi", { textContent: key.source ? `${key.source}:${key.id}` : key.id });
const renderClusterLink = id => createElement("a", { href: `#cluster/${id}`, textContent: `cluster ${id}` });
const joinItems = (items, separator) => items.flatMap((item, index) => (index ? [separator, item] : [item])).flat();

function renderList(items, render, separator) {
  const moreCount = items.length - maxNamedRecords;
  return [...joinItems(items.slice(0, maxNamedRecords).map(render), separator), moreCount > 0 ? ` and ${moreCount} more` : ""];
}

function setStatus(parts = [], className = "") {
  status.className = className;
  status.replaceChildren(...parts);
  updateControls();
}

// reportResult says where a decision has left its records, who moved and who stays out.
function reportResult(title, { left, right, record, together, moves, exclusions }) {
  const parts = [`${title}: `];
  if (record) parts.push(renderKey(record), " is in ", renderClusterLink(record.cluster_id), ".");
  else {
    parts.push(renderKey(left), " and ", renderKey(right), " are in ", renderClusterLink(left.cluster_id));
    parts.push(...(together ? [`, which has ${left.cluster_size} records.`] : [" and ", renderClusterLink(right.cluster_id), "."]));
  }
  for (const move of moves) parts.push(" Moved ", ...renderList(move.records, renderKey, ", "), ` from cluster ${move.from} to cluster ${move.to}.`);
  if (moves.length === 0) parts.push(" No record moved.");
  if (exclusions.length > 0) parts.push(" Left out: ", ...renderList(exclusions, ({ record, reason }) => [renderKey(record), ` (${reason})`], "; "), ".");
  setStatus(parts);
}

// Screens

const defaultRoute = location.pathname.endsWith("/report") ? "overview" : "review";
const getRoute = () => location.hash.slice(1) || defaultRoute;

// updateControls sets the tabs and the buttons from what is shown.
function updateControls() {
  const question = $("#question"), canDecide = !store?.notice;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#${getRoute()}` ? "page" : null;
  $("#notice").textContent = store?.notice ?? "";
  $("#notice").hidden = canDecide;
  author.hidden = !canDecide;
  $("#same").hidden = $("#different").hidden = !question || !canDecide;
  $("#same span").textContent = question?.dataset.merges ? "Merge clusters" : "Same";
  $("#skip").hidden = !question || getRoute() !== "review";
  for (const button of document.querySelectorAll("#answers button, main [data-action]")) button.disabled = isSaving;
  for (const button of main.querySelectorAll("[data-action]")) button.hidden = !canDecide;
  const answerCount = undoSteps.filter(step => step.current).length;
  $("#tally").textContent = answerCount ? `${answerCount} answered` : "";
  $("#undo").disabled ||= undoSteps.length === 0;
  $(".bottom").ariaBusy = String(isSaving);
  $(".bottom").hidden = !question && undoSteps.length === 0 && !status.hasChildNodes();
}

async function fetchNextQuestion(signal) {
  for (;;) {
    if (queue.length === 0) {
      const limit = Math.min(queueBatchSize + passed.size, maxListLength);
      const { doubts } = await fetchJSON(`v1/doubts?limit=${limit}`, { signal });
      const entries = doubts.map(doubt => ({ pair: encodePair(doubt), together: doubt.together }));
      queue = entries.filter(({ pair }) => !passed.has(pair)).slice(0, queueBatchSize);
      if (queue.length === 0) return cloneTemplate(store.empty ? "no-records" : "finished");
    }
    try {
      const part = await fetchPart(`ui/pair?${queue[0].pair}`, { signal });
      const { decided, together } = $("#question", part).dataset;
      if (!decided && Boolean(together) === queue[0].together) return part;
    } catch (error) {
      if (error.code !== "not_found") throw error;
    }
    passed.add(queue.shift().pair); // another answer has decided it, or a record is deleted
  }
}

async function fetchScreen(route, signal) {
  store = await fetchJSON("ui/status", { signal });
  const text = route.startsWith("find?") ? (new URLSearchParams(route.slice(4)).get("q") ?? "") : null;
  if (document.activeElement !== search) search.value = text ?? "";
  if (text !== null) return fetchPart("ui/find", { body: { text }, signal });
  return /^(overview$|(decisions|cluster\/\d+)(\?page=\d+)?$|pair\?)/.test(route) ? fetchPart(`ui/${route}`, { signal }) : fetchNextQuestion(signal);
}

function renderFailure(error) {
  if (error.code !== "unauthorized") {
    const part = cloneTemplate("failed");
    $("p", part).textContent = error.message;
    $("button", part).addEventListener("click", showScreen);
    return part;
  }
  const part = cloneTemplate("locked"), input = $("input", part);
  if (sessionStorage.getItem("erdb-token")) $("p", part).textContent = "That token was not accepted.";
  $("form", part).addEventListener("submit", event => {
    event.preventDefault();
    sessionStorage.setItem("erdb-token", input.value);
    showScreen();
  });
  return part;
}

async function showScreen() {
  loading.abort();
  const { signal } = (loading = new AbortController()), route = getRoute();
  main.ariaBusy = "true";
  if (!history.state) history.replaceState(Math.random(), "");
  if (ticked && !/^(find\?|cluster\/)/.test(route)) setTicked(null);
  const part = await fetchScreen(route, signal).catch(renderFailure);
  if (signal.aborted) return;
  main.replaceChildren(part);
  for (const box of main.querySelectorAll("[data-key]")) box.checked = box.dataset.key === ticked;
  if (document.activeElement !== search) ($("[type=password]") ?? main).focus({ preventScroll: true });
  updateControls();
  scrollTo(0, (route !== "review" && scrollOffsets.get(history.state)) || 0);
  main.ariaBusy = "false";
}

// Decisions

// sendDecision replaces the decision whose time is seenTime, or "" for none, so it
// never overwrites one that this tab has not shown. A null decision withdraws.
function sendDecision(subject, seenTime, decision) {
  const verb = !decision ? "forget" : decision.detached ? "detach" : decision.same ? "link" : "unlink";
  const body = { ...decodeSubject(subject), author: decision?.author, time: decision?.time, replace: true, if_time: seenTime };
  return fetchJSON(`v1/${verb}`, { body });
}

async function decide(title, { subject, time }, decision) {
  const result = await sendDecision(subject, time, decision && { ...decision, author: author.value.trim() });
  const { left, right, record } = decodeSubject(subject);
  if (!decision && !record) passed.delete(encodePair({ left, right })); // the queue may ask about it again
  reportResult(title, result);
  const { changed, previous, current } = result;
  // Removing a row leaves the question open.
  await finishStep({ subject, changed, previous, current }, !record);
}

async function finishStep(step, answersQuestion) {
  const queued = answersQuestion && getRoute() === "review" ? queue.shift() : undefined;
  if (queued) passed.add(queued.pair);
  undoSteps.push({ ...step, queued, route: getRoute() });
  await showScreen();
}

async function undo() {
  const step = undoSteps.at(-1);
  if (step.changed) {
    try {
      reportResult("Undone", await sendDecision(step.subject, step.current?.time ?? "", step.previous));
    } catch (error) {
      if (["stale_decision", "not_found", "contradiction"].includes(error.code)) undoSteps.pop();
      throw error;
    }
  } else setStatus(["Back to the pair before."]);
  undoSteps.pop();
  if (step.queued) {
    passed.delete(step.queued.pair);
    queue.unshift(step.queued);
  }
  if (getRoute() !== step.route) history.pushState(null, "", `#${step.route}`);
  await showScreen();
}

const actions = {
  same: () => decide($("#question").dataset.merges ? "Merged" : "Same", $("#question").dataset, { same: true }),
  different: () => decide("Different", $("#question").dataset, { same: false }),
  remove: button => decide("Removed", button.dataset, { detached: true }),
  withdraw: button => decide("Withdrawn", button.dataset, null),
  skip() {
    setStatus(["Skipped."]);
    return finishStep({}, true);
  },
  undo,
};

// runAction runs one action at a time, and none on a screen that is about to be replaced.
async function runAction(button) {
  if (isSaving || main.ariaBusy === "true" || button.hidden || button.disabled) return;
  isSaving = true;
  setStatus(["Saving…"]);
  try {
    await actions[button.dataset.action](button);
  } catch (error) {
    setStatus([error.code === "unauthorized" ? "Nothing was saved." : error.message], "against");
    if (["unauthorized", "stale_decision", "not_found"].includes(error.code)) await showScreen();
  }
  isSaving = false;
  updateControls();
}

// The second click of a double click would decide whatever has appeared under the pointer.
addEventListener("click", event => {
  const button = event.target.closest("[data-action]");
  if (!button) return;
  const { action } = button.dataset;
  const isRepeated = event.detail > 1 || (lastClick.action === action && event.timeStamp - lastClick.time < doubleClickMilliseconds);
  if (isRepeated) return;
  lastClick = { action, time: event.timeStamp };
  runAction(button);
});

const shortcuts = { s: "same", y: "same", d: "different", n: "different", k: "skip", u: "undo" };

addEventListener("keydown", event => {
  if (event.target.matches?.("input:not([type=checkbox])")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target === author)) main.focus();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.key === "/") {
    event.preventDefault();
    search.focus();
    search.select();
  }
  const button = document.getElementById(shortcuts[event.key.toLowerCase()]);
  if (button) runAction(button);
});

// Choosing and searching

function setTicked(key) {
  ticked = key;
  if (!key) return setStatus();
  const cancel = createElement("button", { textContent: "Cancel" });
  cancel.addEventListener("click", () => {
    for (const box of main.querySelectorAll("[data-key]")) box.checked = false;
    setTicked(null);
  });
  setStatus(["Tick another record, here or in a search, to compare it with ", renderKey(decodeSubject(key).record), ". ", cancel]);
}

main.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-key]")) return;
  if (target.checked && ticked) location.hash = `pair?${encodePair({ left: decodeSubject(ticked).record, right: decodeSubject(target.dataset.key).record })}`;
  setTicked(target.checked && !ticked ? target.dataset.key : null);
});

let searchTimer;
function runSearch() {
  clearTimeout(searchTimer);
  const q = search.value.trim();
  if (!q) return;
  const address = `#find?${new URLSearchParams({ q })}`;
  if (getRoute().startsWith("find?")) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  showScreen();
}
search.addEventListener("input", () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(runSearch, 200);
});
search.form.addEventListener("submit", event => {
  event.preventDefault();
  runSearch();
});

author.value = localStorage.getItem("erdb-author") ?? "";
author.addEventListener("input", () => localStorage.setItem("erdb-author", author.value));

history.scrollRestoration = "manual";
addEventListener("scroll", () => main.ariaBusy === "true" || !history.state || scrollOffsets.set(history.state, scrollY));
addEventListener("hashchange", showScreen);
updateControls();
showScreen();
