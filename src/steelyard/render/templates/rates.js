const digits = (value, most) => value.toLocaleString("en", { maximumSignificantDigits: most });
const count = (value) => (value >= 1000 ? Math.round(value).toLocaleString("en") : digits(value, 4));
const percent = (share) => `${digits(100 * share, share > 0.999 ? 8 : 3)}%`;
// Without the last bit's noise, which multiplying by 100 can add.
const inPercent = (share) => Number((100 * share).toPrecision(15));
const exactPercent = (share) => `${digits(inPercent(share), 12)}%`;

/** With the digits it takes to stay on its own side of each budget, and of a round number such as 5%. */
function percentAgainst(rate, budgets) {
  const exact = inPercent(rate);
  const limits = [...budgets.map(inPercent), Number(exact.toPrecision(2))];
  let most = 4;
  while (limits.some((limit) => exact > limit !== Number(exact.toPrecision(most)) > limit)) most++;
  return `${digits(exact, most)}%`;
}

/** A number whose decimal mark is a point or a comma, or NaN. */
function readDecimal(text) {
  return /^(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/.test(text) ? Number(text.replace(",", ".")) : NaN;
}

/** A number such as 10,000, 10.000 or 10 000, or else a decimal one. */
function readCount(text) {
  const grouped = /^[1-9]\d{0,2}([,.\s'’])\d{3}(\1\d{3})*$/.test(text);
  return grouped ? Number(text.replace(/\D/g, "")) : readDecimal(text);
}

const tidied = (typed) => typed.normalize("NFKC").trim().toLowerCase();

/** Whether it may as well be a count as a percentage, as "10,000" and "10.000" may. */
const isAmbiguous = (typed) => /^[1-9]\d{0,2}(,\d{3}|\.\d00)$/.test(tidied(typed));

/** The share that "0.01", "0,01 %", "1 in 10,000", "1:10,000" or "1/10000" means, or NaN. */
function readRate(typed) {
  if (isAmbiguous(typed)) return NaN;
  const text = tidied(typed);
  const parts = text.split(/\s*(?:in|per|out of|[/:])\s*/);
  const rate =
    parts.length === 2 ? readCount(parts[0]) / readCount(parts[1]) : readDecimal(text.replace(/\s*%$/, "")) / 100;
  return rate <= 1 ? rate : NaN;
}
