// Shows the server's game, and sends it the player's wishes. It knows none of the rules.
const OPPONENTS_PAUSE = 1100;  // milliseconds before each move of an opponent
const KEYS = { d: DRAW, t: TAKE, x: DISCARD };
const GONE = "The server has stopped. The terminal says how to go on.";
const FAILED = "An agent has failed. The terminal says what went wrong.";

let game = null;  // as the server last told it
let seenRoundEnd = null;  // the position at which the player went on to the next round
let hinting = false, sending = false, timer = null, clock = null;
let requests = Promise.resolve();  // They go one by one, so that no answer overtakes another.

const catchUp = () => requests = requests.then(() => fetchGame());

// A wish names the position that it is for. The server answers a stale one with the game as it is.
function send(wish) {
  if (sending) return;
  sending = true;
  const body = JSON.stringify({ position: game.position, ...wish });
  requests = requests.then(() => fetchGame({ method: "POST", body })).finally(() => sending = false);
}

async function fetchGame(request) {
  let answer;
  try {
    answer = await (await fetch("game", request)).json();
  } catch {
    return stop(GONE);
  }
  if (answer.failed) return stop(FAILED);
  const changed = answer.position !== document.body.dataset.position;
  game = answer;
  document.body.dataset.position = game.position;
  showProblem(game.unsaved ? stateOfSaving() : "");
  if (changed) show();
  awaitOpponent();
}

function stop(reason) {
  clearTimeout(timer);
  showThinking(false);
  if (!byId("problem").textContent.startsWith(FAILED)) showProblem(`${reason} ${stateOfSaving()}`);
}

function stateOfSaving() {
  if (!game) return "";
  return game.unsaved ? `Golf ${game.unsaved}.` : "Your game is saved.";
}

function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

const atRoundEnd = () => game.round_end !== null && seenRoundEnd !== game.position;

// A tab that nobody is looking at lets no opponent move.
function awaitOpponent() {
  clearTimeout(timer);
  if (atRoundEnd() || game.options.length || document.hidden) return;
  timer = setTimeout(() => send({ wish: "opponent" }), OPPONENTS_PAUSE);
}

// The count of seconds shows that the page is alive while a slow opponent thinks.
function showThinking(thinking) {
  clearInterval(clock);
  byId("status").classList.toggle("thinking", thinking);
  byId("waited").textContent = "";
  let seconds = 0;
  const count = () => byId("waited").textContent = ++seconds > 1 ? `${seconds} seconds` : "";
  if (thinking) clock = setInterval(count, 1000);
}

function choices() {
  return Object.fromEntries(game.options.map(({ action, description, cost, rating }) => {
    const mark = { action, description };
    if (hinting && cost === 0) mark.style = "best";
    if (hinting) mark.badge = rating;
    if (hinting && action === game.advice?.action) Object.assign(mark, { style: "best", badge: "try" });
    return [action, mark];
  }));
}

function show() {
  const ended = atRoundEnd(), focused = document.activeElement;
  const { scene, turns, news, prompt } = ended ? game.round_end : game;
  byId("heading").textContent = scene.heading;
  byId("turns").replaceChildren(...turns.map(({ text }) => element("li", "", text)));
  byId("news").textContent = news;
  byId("prompt").textContent = prompt;
  byId("seats").replaceChildren(drawTable(scene, game.seat, ended ? {} : choices(), turns));
  byId("scores").replaceChildren(drawScores(scene));
  byId("go-on").hidden = !ended || game.review !== null;
  byId("again").hidden = game.review === null;
  byId("hint").hidden = ended;
  byId("status").classList.toggle("over", game.review !== null);
  showThinking(!ended && !game.options.length);
  showAnalysis(ended);
  showReview(game.review);
  // No move can be taken back, so a focus that was lost goes to the prompt, one Tab before them.
  if (focused === document.body || !focused.isConnected || focused.closest("[hidden]")) {
    byId("prompt").focus({ preventScroll: true });
  }
}

function showAnalysis(ended) {
  byId("hint").setAttribute("aria-pressed", hinting);
  byId("hints").hidden = !hinting || ended || !game.options.length;
  if (game.options.length) byId("options").replaceChildren(game.advice?.text ?? drawOptions(game.options));
  byId("analysis").hidden = !game.thoughts.length;
  byId("thoughts").replaceChildren(...game.thoughts.flatMap(({ text, options, played }) =>
    [element("h3", "", text), drawOptions(options, played)]));
}

function showReview(review) {
  byId("review").hidden = !review;
  byId("verdict").textContent = review?.verdict ?? "";
  byId("review-heading").textContent = review?.heading ?? "";
  byId("mistakes").replaceChildren(...(review?.mistakes ?? []).map(({ scene, played, better, text }) => {
    const marks = {
      [played]: { style: "played", badge: "played" },
      [better]: { style: "better", badge: "better" },
    };
    return element("figure", "", element("figcaption", "", text), drawTable(scene, game.seat, marks));
  }));
}

function goOn() {
  seenRoundEnd = game.position;
  show();
  awaitOpponent();
}

function newGame() {
  window.scrollTo(0, 0);
  send({ wish: "new game" });
}

function toggleHint() {
  const { action } = document.activeElement.dataset;
  hinting = !hinting;
  show();
  document.querySelector(`[data-action="${action}"]`)?.focus({ preventScroll: true });
}

document.addEventListener("click", event => {
  const button = event.target.closest("button");
  if (!game || !button || event.detail > 1) return;  // The second half of a double click is none.
  if (button.id === "hint") toggleHint();
  else if (button.id === "go-on") goOn();
  else if (button.id === "new-game") newGame();
  else send({ wish: "move", action: Number(button.dataset.action) });
});

document.addEventListener("keydown", event => {
  if (event.repeat && (event.key === "Enter" || event.key === " ")) event.preventDefault();
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey) return;
  const key = event.key.toLowerCase();
  const action = /^[1-9]$/.test(key) ? FIRST_SLOT + Number(key) - 1 : KEYS[key];
  const selector = { h: "#hint", n: "#go-on" }[key] ?? `[data-action="${action}"]`;
  document.querySelector(`${selector}:not([hidden])`)?.click();
});

document.addEventListener("visibilitychange", catchUp);
window.addEventListener("focus", catchUp);
catchUp();
