// Holds the browser script of the HTML reports.

/** The page is readable without this script. It adds the filters, tabs and copy buttons, and opens what is linked to or printed. */
export const SCRIPT = `
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const form = document.querySelector("form");
const fields = form ? [...form.elements] : [];
const incidents = all(".incident").map((card) => ({ card, findings: all(".finding", card) }));

// textContent would join neighbouring elements into one word.
const texts = new Map();
function textOf(element) {
  if (!texts.has(element)) {
    const words = all("[data-words]", element).map(({ dataset }) => dataset.words);
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) words.push(walker.currentNode.data);
    texts.set(element, words.join(" ").toLowerCase());
  }
  return texts.get(element);
}

function filter() {
  const { search, status, rule, project } = Object.fromEntries(fields.map(({ name, value }) => [name, value.trim()]));
  const words = search.toLowerCase().split(/\\s+/).filter(Boolean);
  const filtering = Boolean(search || status || rule || project);
  for (const { card, findings } of incidents) {
    // An incident's heading names what any of its findings has, so only its title counts for each of them.
    const heading = card.querySelector(findings.length > 1 ? "h3" : "summary");
    for (const finding of findings) {
      finding.hidden = !(
        (!status || card.dataset.status === status) &&
        (!rule || finding.dataset.rule === rule) &&
        (!project || finding.dataset.project?.split(" ").includes(project)) &&
        words.every((word) => textOf(heading).includes(word) || textOf(finding).includes(word))
      );
    }
    card.hidden = findings.every(({ hidden }) => hidden);
  }
  const count = incidents.filter(({ card }) => !card.hidden).length;
  byId("incidents").classList.toggle("filtered", filtering);
  document.querySelector("output").value = filtering ? count + " of " + incidents.length + " incidents match" : "";
  byId("no-match").hidden = count > 0;
  for (const list of all(".list")) (list.closest("#closed") ?? list).hidden = !list.querySelector(".incident:not([hidden])");
}

// The filters live in the address, so that they survive a reload and can be shared.
function saveFilters() {
  const url = new URL(location.href);
  for (const { name, value } of fields) value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
  try {
    history.replaceState(null, "", url);
  } catch {
    // A sandboxed frame may not change its address.
  }
}

function loadFilters() {
  const saved = new URLSearchParams(location.search);
  for (const field of fields) {
    field.value = saved.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  if (fields.some(({ value }) => value)) filter();
}

function fitGraphs(root) {
  for (const pane of all(".scroll", root).filter((pane) => pane.checkVisibility?.() ?? true)) {
    const overflows = pane.scrollWidth > pane.clientWidth + 1;
    pane.classList.toggle("overflows", overflows);
    const marked = overflows && pane.querySelector(".marked");
    if (!marked) continue;
    const [inner, outer] = [marked, pane].map((element) => element.getBoundingClientRect());
    pane.scrollLeft += inner.x + inner.width / 2 - outer.x - outer.width / 2;
  }
}

function reveal(hash) {
  const target = byId(hash.slice(1));
  const missing = !target && hash.startsWith("#finding-");
  byId("not-found").hidden = !missing;
  if (missing) scrollTo(0, 0);
  const card = target?.closest(".incident");
  if (!card) return;
  if (target.hidden) {
    form.reset();
    filter();
    saveFilters();
  }
  if (card.matches(".beyond")) card.parentElement.classList.add("whole");
  card.open = target.open = true;
  // The browser scrolls to the target itself after a click, which would leave the card's heading out of view.
  requestAnimationFrame(() => (target === card.querySelector(".finding") ? card : target).scrollIntoView());
}

async function copy(button) {
  const code = button.nextElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function showTab(chosen) {
  const tabs = all(".tab");
  all(".tabs button").forEach((button, index) => {
    button.setAttribute("aria-pressed", button === chosen);
    tabs[index].classList.toggle("inactive", button !== chosen);
  });
}

function showAll({ parentElement: list }) {
  list.classList.add("whole");
  list.querySelector(".beyond > summary").focus({ preventScroll: true });
}

form?.addEventListener("input", () => {
  filter();
  saveFilters();
});
form?.addEventListener("submit", (event) => event.preventDefault());
addEventListener("click", ({ target }) => {
  if (target.matches(".code button")) copy(target);
  if (target.matches(".tabs button")) showTab(target);
  if (target.matches(".show-all")) showAll(target);
  const link = target.closest("a[href^='#']");
  if (link) reveal(link.getAttribute("href"));
});
addEventListener("toggle", ({ target }) => target.open && fitGraphs(target), true);
addEventListener("resize", () => all(".incident[open], section.card").forEach(fitGraphs));
addEventListener("hashchange", () => reveal(location.hash));

let closedBeforePrint = [];
addEventListener("beforeprint", () => {
  closedBeforePrint = all("details:not([open])");
  for (const details of closedBeforePrint) details.open = true;
});
addEventListener("afterprint", () => closedBeforePrint.forEach((details) => (details.open = false)));

addEventListener("pageshow", () => {
  loadFilters();
  all("section.card").forEach(fitGraphs);
  reveal(location.hash);
});
`;
