// On paper nothing can be unfolded, so gates and findings are open while the page prints.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll(":is(#verdict, #gates, #findings) details:not([open])");
  const setOpen = (open) => folded.forEach((details) => (details.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});
