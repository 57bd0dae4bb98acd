"use strict";
const filter = document.getElementById("filter");
if (filter) {
  const search = document.getElementById("search");
  const cards = [...document.querySelectorAll(".finding")];
  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const kinds = [...filter.querySelectorAll(":checked")].map((box) => box.value);
    for (const card of cards) {
      const text = card.textContent.toLowerCase();
      card.hidden = !kinds.includes(card.dataset.kind) || !words.every((word) => text.includes(word));
    }
    const shown = cards.filter((card) => !card.hidden).length;
    document.getElementById("shown").value = `${shown} of ${cards.length} shown`;
  };
  filter.addEventListener("input", apply);
  filter.hidden = false;
  apply();
}
