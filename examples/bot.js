// A bot for `golf eval "exec:node bot.js" greedy`. It keeps low cards, and covers face-down ones.
const [DRAW, TAKE_DISCARD, DISCARD, FIRST_SLOT] = [0, 1, 2, 3];
const DOWN = -1;
const POINTS = [1, -2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 0, -20]; // A to K, and the joker

function act(view) {
  const grid = view.grids[view.seat];
  const worth = (rank) => (rank === DOWN ? 5 : POINTS[rank]);
  if (view.phase === "draw") return worth(view.discards.at(-1)) < 4 ? TAKE_DISCARD : DRAW;

  const places = view.legal_actions.filter((action) => action >= FIRST_SLOT);
  if (view.held === null) return places[0]; // A card is to be flipped.
  const gain = (action) => worth(grid[action - FIRST_SLOT]) - worth(view.held);
  const best = places.reduce((a, b) => (gain(b) > gain(a) ? b : a));
  return gain(best) <= 0 && view.legal_actions.includes(DISCARD) ? DISCARD : best;
}

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => console.log(act(JSON.parse(line).view)));
