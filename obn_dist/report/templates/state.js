// The one state of the page, and what follows from it. Users' text reaches the page only through textContent.
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const content = JSON.parse(one("#content").textContent);
const { nodes, links } = content;
const traits = [...nodes.keys()].filter((node) => nodes[node].isTrait);

function initialState() {
  // Where fitting the figure to the screen would make its labels too small to read or tap, it scrolls instead.
  const fit = one(".network").clientWidth / one(".network svg").viewBox.baseVal.width;
  const zoom = innerWidth < 700 ? Math.min(6, Math.max(1, Math.ceil(4.5 / fit) / 4)) : 1;
  return { threshold: content.threshold, size: 0, zoom, hidden: new Set(), folded: new Set(), search: "", node: null, pair: null, allRows: false };
}

let state = initialState();

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const endsOf = (pair) => pair.split("-").map(Number);
const isFolded = (node) => state.folded.has(nodes[node].trait);
const isInNetwork = (link) => link.value > state.threshold;
const isShown = (link) =>
  isInNetwork(link) && (link.size ?? 1) >= state.size && !state.hidden.has(link.facts.Verdict) && !link.nodes.some(isFolded);
const touchesPicked = (pair) => state.node === null || endsOf(pair).includes(state.node);

function matches() {
  const wanted = state.search.trim().toLowerCase();
  const named = (node) => nodes[node].name.toLowerCase() === wanted;
  const fits = (node) => `${nodes[node].name}\n${nodes[node].facts.Question ?? ""}`.toLowerCase().includes(wanted);
  return wanted ? [...nodes.keys()].filter(fits).sort((a, b) => named(b) - named(a)) : [];
}

// What the controls leave out, in sentences.
function omissions() {
  const left = links.filter((link) => isInNetwork(link) && !isShown(link)).length;
  return [
    state.hidden.size && `Verdicts not shown: ${[...state.hidden].join(", ")}.`,
    state.size && `Weights below ${state.size} are not shown.`,
    state.folded.size && `Folded away: the items of ${counted(state.folded.size, "trait")}.`,
    left && `That hides ${counted(left, "link")}.`,
  ].filter(Boolean);
}

const figureNotes = () => [...omissions(), ...(state.node === null ? [] : [`Picked: ${nodes[state.node].name}.`])];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(text, data) {
  const made = element("button", { type: "button" }, text);
  Object.assign(made.dataset, data);
  return made;
}
