const byId = (id) => document.getElementById(id);
const { models, tracks, budgets, baseRate } = JSON.parse(byId("operating-points").textContent);
const [chooser, slider, rateField] = ["model", "slider", "base-rate"].map(byId);
const pictures = document.querySelectorAll("#curves .picture");
const EXPECTED_ROWS = 1e6;
const RATE_HELP = "Type a percentage from 0 to 100, such as 0.5, or a share such as 1 in 10,000.";

// Where the reader last put the slider. Every other model is shown at its false positive rate.
let anchor;

const chosenModel = () => models[chooser.selectedIndex];
const fprAt = (model, stop) => model.fp[stop] / model.negatives;

function showCounts(prefix, cells) {
  const { tp, fp } = cells;
  const text = {
    precision: tp + fp ? percent(tp / (tp + fp)) : "undefined (no alerts)",
    alerts: tp ? count((tp + fp) / tp) : fp ? "∞ (no finds)" : "undefined (no alerts)",
  };
  for (const [name, value] of Object.entries(cells)) text[name] = count(Math.max(value, 0));
  for (const [name, value] of Object.entries(text)) {
    byId(prefix + name).textContent = Number.isNaN(tp) ? "–" : value;
  }
}

function showBudgets(fpr) {
  const notes = budgets.map((budget) => {
    const note = document.createElement("span");
    note.className = fpr <= budget ? "within" : "over";
    note.textContent = `${note.className} the ${exactPercent(budget)} budget`;
    return note;
  });
  byId("budgets").replaceChildren(...notes);
}

function showBaseRate(rate) {
  const share = rate > 0 ? `, or 1 in ${count(1 / rate)}` : "";
  const typed = rateField.value.trim();
  const help = isAmbiguous(typed) ? `Type “1 in ${typed}” for a share, or “${typed}%” for a percentage.` : RATE_HELP;
  rateField.setAttribute("aria-invalid", Number.isNaN(rate));
  byId("base-rate-read").textContent = Number.isNaN(rate) ? help : `Read as ${exactPercent(rate)}${share}.`;
}

function placeMarker(marker, left, top) {
  marker.hidden = !(Number.isFinite(left) && Number.isFinite(top));
  Object.assign(marker.style, { left: `${left}%`, top: `${top}%` });
}

function placeMarkers(stop, carriedPrecision) {
  tracks.forEach((track, index) => {
    const [left, top] = track.places[chooser.selectedIndex].map((along) => along[stop]);
    placeMarker(pictures[index].querySelector(".here"), left, top);
    if (track.precision) {
      const [none, all] = track.precision;
      placeMarker(pictures[index].querySelector(".carried"), left, none + (all - none) * carriedPrecision);
    }
  });
}

function update() {
  const [model, stop] = [chosenModel(), slider.valueAsNumber];
  const [tp, fp] = [model.tp[stop], model.fp[stop]];
  const [recall, fpr] = [tp / model.positives, fprAt(model, stop)];
  const shown = { threshold: model.thresholds[stop], recall: percent(recall), fpr: percentAgainst(fpr, budgets) };
  for (const [id, text] of Object.entries(shown)) byId(id).textContent = text;
  slider.ariaValueText = `${shown.threshold}: recall ${shown.recall}, false positive rate ${shown.fpr}`;
  showCounts("", { tp, fp, fn: model.positives - tp, tn: model.negatives - fp });
  showBudgets(fpr);

  const rate = readRate(rateField.value);
  const [positives, negatives] = [rate * EXPECTED_ROWS, (1 - rate) * EXPECTED_ROWS];
  const [finds, alarms] = [recall * positives, fpr * negatives];
  showBaseRate(rate);
  showCounts("carried-", { tp: finds, fp: alarms, fn: positives - finds, tn: negatives - alarms });
  placeMarkers(stop, finds / (finds + alarms));
  // When the reader comes back to the page, WebKit resets these to their defaults.
  for (const field of [slider, rateField]) field.defaultValue = field.value;
}

function moveTo(stop) {
  anchor = { model: chosenModel(), stop };
  slider.value = stop;
  update();
}

/** The stop whose false positive rate is closest to the anchor's without being above it. */
function stopAtAnchor(model) {
  if (model === anchor.model) return anchor.stop;
  const wanted = fprAt(anchor.model, anchor.stop);
  const stop = model.fp.findIndex((_, stop) => fprAt(model, stop) <= wanted);
  return stop < 0 ? model.fp.length - 1 : stop;
}

function chooseModel() {
  const model = chosenModel();
  const buttons = model.marks.map(([label, stop]) => {
    const button = document.createElement("button");
    button.textContent = `Go to ${label}`;
    button.addEventListener("click", () => moveTo(stop));
    return button;
  });
  byId("chosen").replaceChildren(...buttons);
  byId("plots").style.setProperty("--model", model.color);
  byId("shown-model").textContent = model.name;
  slider.max = model.thresholds.length - 1;
  slider.value = stopAtAnchor(model);
  update();
}

const [first] = models;
const prevalence = first.positives / (first.positives + first.negatives);
anchor = { model: first, stop: first.marks[0]?.[1] ?? Math.floor(first.thresholds.length / 2) };
rateField.value = baseRate === null ? Number((100 * prevalence).toPrecision(4)) : inPercent(baseRate);
chooser.addEventListener("change", chooseModel);
slider.addEventListener("input", () => moveTo(slider.valueAsNumber));
rateField.addEventListener("input", update);
chooseModel();
byId("explorer").hidden = false;
