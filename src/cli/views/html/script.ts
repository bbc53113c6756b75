/** Search, filters and unfolding. The page reads the same without it. */
export const SCRIPT = `
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const bar = document.querySelector("search");
const folds = all("details");
const wasOpen = new Set(folds.filter((fold) => fold.open));
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
let beforePrint = [];
addEventListener("beforeprint", () => {
  beforePrint = folds.filter((fold) => !fold.open);
  for (const fold of beforePrint) fold.open = true;
});
addEventListener("afterprint", () => beforePrint.forEach((fold) => (fold.open = false)));

if (bar) {
  const input = bar.querySelector("input");
  const texts = new Map();
  const textOf = (element) => texts.get(element) ?? texts.set(element, element.textContent.toLowerCase()).get(element);
  const update = () => {
    const words = input.value.toLowerCase().split(/\\s+/).filter(Boolean);
    const topics = all("[data-topic]", bar).filter(isPressed).map((button) => button.dataset.topic);
    const onlyAttention = isPressed(bar.querySelector("[data-attention]"));
    const unfold = isPressed(bar.querySelector("[data-unfold]"));
    const isFiltered = words.length + topics.length > 0 || onlyAttention;
    let shown = 0;
    for (const card of all("article")) {
      const title = textOf(card.querySelector("h3"));
      for (const group of all(".group", card)) {
        const entries = all(".entry", group);
        for (const entry of entries) {
          entry.hidden =
            (topics.length > 0 && !topics.includes(group.dataset.topic)) ||
            (onlyAttention && !entry.classList.contains("attention")) ||
            !words.every((word) => title.includes(word) || textOf(entry).includes(word));
          const fold = entry.querySelector("details");
          if (fold) fold.open = unfold || (!entry.hidden && words.some((word) => textOf(fold.lastChild).includes(word)));
        }
        const count = entries.filter((entry) => !entry.hidden).length;
        shown += count;
        group.hidden = count === 0;
        group.open = unfold || isFiltered || wasOpen.has(group);
      }
      card.hidden = isFiltered && all(".group", card).every((group) => group.hidden);
    }
    bar.querySelector("output").value = isFiltered ? shown + " of " + all(".entry").length + " shown" : "";
  };
  const reset = () => {
    input.value = "";
    for (const button of all("[data-topic], [data-attention]", bar)) button.setAttribute("aria-pressed", "false");
    update();
  };
  input.addEventListener("input", update);
  for (const button of all("button", bar))
    button.addEventListener("click", () => {
      button.setAttribute("aria-pressed", String(!isPressed(button)));
      update();
    });
  for (const link of all("nav a")) link.addEventListener("click", () => document.querySelector(link.hash).hidden && reset());
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") reset();
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
  bar.hidden = false;
}
`;
