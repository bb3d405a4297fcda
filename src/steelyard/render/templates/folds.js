// A phone starts with the first two tables and plots of a section, and the titles of the others.
if (matchMedia("screen and (max-width: 34rem)").matches) {
  for (const section of document.querySelectorAll("section")) {
    [...section.querySelectorAll("details.card")].slice(2).forEach((card) => (card.open = false));
  }
}
// On paper nothing can be unfolded, so all but the lists of rows are open while the page prints.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("section:not(#flips) details:not([open])");
  const setOpen = (open) => folded.forEach((details) => (details.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});
