// Draws a card table, a score card and rated moves. Python decides all that they show.
"use strict";

const DRAW = 0, TAKE = 1, DISCARD = 2, FIRST_SLOT = 3, COLUMNS = 3;
const SPOKEN = { A: "ace", J: "jack", Q: "queen", K: "king", "*": "joker" };
const POINTS = {{ points | tojson }};

const byId = id => document.getElementById(id);
const percent = share => `${(100 * share).toFixed(1)}%`;
const signed = (number, digits) => (number > 0 ? "+" : "") + number.toFixed(digits);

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
  const note = roundOver ? `scored ${scene.scores.at(-1)[seat]}` : seat === scene.dealer ? "dealer" : "";
  const name = element("div", "name", scene.names[seat]);
  name.title = scene.names[seat];
  const moving = seat === scene.to_move;
  const node = element("div", moving ? "seat moving" : "seat");
  node.append(name, element("div", "grid", ...columns), element("small", "", note));
  node.setAttribute("role", "group");
  node.setAttribute("aria-label", scene.names[seat] + (moving ? ", to move" : ""));
  return node;
}

function drawPiles(scene, marks, latest) {
  const pile = (label, card, mark) =>
    element("div", "pile", drawCard(card, label, mark), element("small", "", label));
  const inHand = latest.action === DRAW || latest.action === TAKE ? { style: "latest" } : {};
  const discarded = latest.action === DISCARD ? { style: "latest" } : {};
  return element("div", "piles",
    pile(`stock (${scene.stock_size})`, scene.stock_size ? ["?", false] : null, marks[DRAW]),
    pile("discards", scene.discard, marks[TAKE] ?? marks[DISCARD] ?? discarded),
    pile("in hand", scene.held, inHand));
}

// `near` is the seat at the bottom, and `marks` has a mark for some of its actions.
// `latest` names the seat and the action of the move that led here.
function drawTable(scene, near, marks = {}, latest = {}) {
  const marksOf = seat => ({
    ...(seat === latest.seat && { [latest.action]: { style: "latest" } }),
    ...(seat === near && marks),
  });
  const count = scene.names.length;
  const others = scene.names.slice(1).map((_, place) => (near + 1 + place) % count);
  const table = element("div", scene.grids[0].length > 2 ? "table tall" : "table");
  table.append(element("div", count > 2 ? "others several" : "others",
    ...others.map(seat => drawSeat(scene, seat, marksOf(seat)))));
  if (scene.stock_size !== null) table.append(drawPiles(scene, marks, latest));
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
    cells: [name, ...scene.scores.map(scores => scores[seat]), scene.totals[seat]],
  }));
  return drawRows("scores", ["round", ...scene.rounds, "total"], rows);
}

// A column is left out if the first move has no figure for it.
function drawOptions(options, played) {
  const columns = [
    ["policy", "probability", percent],
    ["margin", "margin", margin => signed(margin, 2)],
    ["wins", "win_chance", percent],
  ].filter(([, key]) => typeof options[0][key] === "number");
  const rows = options.map(option => ({
    cells: [
      option.description + (option.action === played ? " (played)" : ""),
      ...columns.map(([, key, format]) => format(option[key])),
    ],
    style: option.action === played ? "played" : "",
  }));
  return drawRows("", ["move", ...columns.map(([heading]) => heading)], rows);
}
