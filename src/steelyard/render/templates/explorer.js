"use strict";
const byId = (id) => document.getElementById(id);
const { models, tracks, baseRate } = JSON.parse(byId("operating-points").textContent);
const [chooser, slider, rateField] = ["model", "slider", "base-rate"].map(byId);
const pictures = document.querySelectorAll("#curves .picture");
const EXPECTED_ROWS = 1e6;

const digits = (value, most) => value.toLocaleString("en", { maximumSignificantDigits: most });
const count = (value) => (value >= 1000 ? Math.round(value).toLocaleString("en") : digits(value, 4));
const percent = (share) => `${digits(100 * share, share > 0.999 ? 8 : 3)}%`;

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

function placeMarker(marker, left, top) {
  marker.hidden = !(Number.isFinite(left) && Number.isFinite(top));
  Object.assign(marker.style, { left: `${left}%`, top: `${top}%` });
}

function update() {
  const model = models[chooser.selectedIndex];
  const stop = slider.valueAsNumber;
  const [tp, fp] = [model.tp[stop], model.fp[stop]];
  const [recall, fpr] = [tp / model.positives, fp / model.negatives];
  byId("threshold").textContent = model.thresholds[stop];
  byId("recall").textContent = percent(recall);
  byId("fpr").textContent = percent(fpr);
  slider.ariaValueText = `${model.thresholds[stop]}: recall ${percent(recall)}, false positive rate ${percent(fpr)}`;
  showCounts("", { tp, fp, fn: model.positives - tp, tn: model.negatives - fp });

  const rate = rateField.validity.valid ? rateField.valueAsNumber / 100 : NaN;
  const [positives, negatives] = [rate * EXPECTED_ROWS, (1 - rate) * EXPECTED_ROWS];
  const [finds, alarms] = [recall * positives, fpr * negatives];
  showCounts("carried-", { tp: finds, fp: alarms, fn: positives - finds, tn: negatives - alarms });

  tracks.forEach((track, index) => {
    const [left, top] = track.places[chooser.selectedIndex].map((along) => along[stop]);
    placeMarker(pictures[index].querySelector(".here"), left, top);
    if (track.precision) {
      const [none, all] = track.precision;
      const carried = none + ((all - none) * finds) / (finds + alarms);
      placeMarker(pictures[index].querySelector(".carried"), left, carried);
    }
  });
}

function moveTo(stop) {
  slider.value = stop;
  update();
}

function chooseModel() {
  const model = models[chooser.selectedIndex];
  const buttons = model.marks.map(([label, stop]) => {
    const button = document.createElement("button");
    button.textContent = `Go to ${label}`;
    button.addEventListener("click", () => moveTo(stop));
    return button;
  });
  byId("chosen").replaceChildren(...buttons);
  byId("plots").style.setProperty("--model", model.color);
  slider.max = model.thresholds.length - 1;
  moveTo(model.marks.length ? model.marks[0][1] : Math.floor(slider.max / 2));
}

const prevalence = models[0].positives / (models[0].positives + models[0].negatives);
rateField.value = Number((100 * (baseRate ?? prevalence)).toPrecision(baseRate === null ? 4 : 12));
chooser.addEventListener("change", chooseModel);
slider.addEventListener("input", update);
rateField.addEventListener("input", update);
chooseModel();
byId("explorer").hidden = false;
