// Draws a card table, a score card and rated moves. Python decides all that they show.
"use strict";

const DRAW = 0, TAKE = 1, DISCARD = 2, FIRST_SLOT = 3, COLUMNS = 3;
const SPOKEN = { A: "ace", J: "jack", Q: "queen", K: "king", "*": "joker" };
const POINTS = {{ points | tojson }};

const byId = id => document.getElementById(id);
const percent = share => `${(100 * share).toFixed(1)}%`;

// Every text goes in as a text node, so a name is never read as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// A card is [name, faceUp], or null for an empty place. Its mark may have a `style`, a `badge`,
// and an `action` with a `description`, which make it a button. `matchedPoints` is its part of
// the score of a column of equal cards, if it lies in one.
function drawCard(card, place, mark = {}, matchedPoints) {
  const [name, faceUp] = card ?? ["?", false];
  const side = !card ? "none" : faceUp ? "up" : "down";
  const node = element("action" in mark ? "button" : "div", `card ${side} ${mark.style ?? ""}`);
  const label = [`${place}: ${!card ? "empty" : faceUp ? SPOKEN[name] ?? name : "face down"}`];
  if (name !== "?") {
    const points = matchedPoints ?? POINTS[name];
    node.append(name === "*" ? "★" : name, element("span", "points", `${points} pt`));
    label.push(faceUp ? `scores ${points}` : `hides ${SPOKEN[name] ?? name}`);
  }
  if (mark.badge) {
    node.append(element("span", "badge", mark.badge));
    label.push(mark.badge);
  }
  if ("action" in mark) {
    node.dataset.action = mark.action;
    node.title = mark.description;
    label.unshift(mark.description);
  } else {
    node.setAttribute("role", "img");
  }
  node.setAttribute("aria-label", label.join(", "));
  return node;
}

function drawSeat(scene, seat, marks) {
  const columns = scene.matched[seat].map((matched, column) => {
    const cards = scene.grids[seat].map((row, number) => {
      const mark = marks[FIRST_SLOT + COLUMNS * number + column];
      return drawCard(row[column], `row ${number + 1}, column ${column + 1}`, mark, matched?.[number]);
    });
    return element("div", matched ? "column cancelled" : "column", ...cards);
  });
  const roundOver = scene.stock_size === null;
  const notes = [`total ${scene.totals[seat]}`];
  if (roundOver) notes.unshift(`scored ${scene.scores.at(-1)[seat]}`);
  else if (seat === scene.dealer) notes.unshift("dealer");
  const name = element("div", "name", scene.names[seat]);
  const note = element("small", "", ...notes.flatMap(text => [" ", element("span", "", text)]));
  const moving = seat === scene.to_move;
  const node = element("div", moving ? "seat moving" : "seat");
  node.append(name, element("div", "grid", ...columns), note);
  node.setAttribute("role", "group");
  node.setAttribute("aria-label", scene.names[seat] + (moving ? ", to move" : ""));
  return node;
}

// `latest` is the action that led here.
function drawPiles(scene, marks, latest) {
  const pile = (label, card, mark) =>
    element("div", "pile", drawCard(card, label, mark), element("small", "", label));
  const inHand = latest === DRAW || latest === TAKE ? { style: "latest" } : {};
  const discarded = latest === DISCARD ? { style: "latest" } : {};
  const stock = pile(`stock (${scene.stock_size})`, scene.stock_size ? ["?", false] : null, marks[DRAW]);
  if (marks[DISCARD] && !scene.held) {  // With no card in hand, this action declines a flip.
    const pass = pile("turn up none", null, marks[DISCARD]);
    pass.firstChild.prepend("pass");
    return element("div", "piles", stock, pile("discards", scene.discard, discarded), pass);
  }
  return element("div", "piles", stock,
    pile("discards", scene.discard, marks[TAKE] ?? marks[DISCARD] ?? discarded),
    pile("in hand", scene.held, inHand));
}

// `near` is the seat at the bottom, and `marks` has a mark for some of its actions.
// `turns` has the `seat` and the `actions` of the turns that led here.
function drawTable(scene, near, marks = {}, turns = []) {
  const marksOf = seat => {
    const changed = {};
    for (const turn of turns.filter(turn => turn.seat === seat)) {
      for (const action of turn.actions) changed[action] = { style: "changed" };
      if (turn === turns.at(-1)) changed[turn.actions.at(-1)] = { style: "latest" };
    }
    return seat === near ? { ...changed, ...marks } : changed;
  };
  const count = scene.names.length;
  const others = scene.names.slice(1).map((_, place) => (near + 1 + place) % count);
  const table = element("div", scene.grids[0].length > 2 ? "table tall" : "table");
  table.append(element("div", count > 2 ? "others several" : "others",
    ...others.map(seat => drawSeat(scene, seat, marksOf(seat)))));
  if (scene.stock_size !== null) table.append(drawPiles(scene, marks, turns.at(-1)?.actions.at(-1)));
  table.append(drawSeat(scene, near, marksOf(near)));
  return table;
}

function drawRows(className, headings, rows) {
  const heading = (text, scope) => Object.assign(element("th", "", text), { scope });
  const body = rows.map(({ cells: [first, ...rest], style = "" }) =>
    element("tr", style, heading(first, "row"), ...rest.map(cell => element("td", "", cell))));
  const head = element("tr", "", ...headings.map(text => heading(text, "col")));
  return element("table", className, head, ...body);
}

function drawScores(scene) {
  const rows = scene.names.map((name, seat) => ({
    cells: [name, ...scene.score_card.map(([, scores]) => scores[seat])],
  }));
  return drawRows("scores", ["round", ...scene.score_card.map(([heading]) => heading)], rows);
}

// A column is left out if the first move has no figure for it.
function drawOptions(options, played) {
  const columns = [
    ["cost", "rating", rating => rating],
    ["probability", "probability", percent],
  ].filter(([, key]) => key in options[0]);
  const rows = options.map(option => ({
    cells: [
      option.description + (option.action === played ? " (played)" : ""),
      ...columns.map(([, key, format]) => format(option[key])),
    ],
    style: option.action === played ? "played" : "",
  }));
  return drawRows("", ["move", ...columns.map(([heading]) => heading)], rows);
}
