// Sorts the report's tables, and opens the call that a link leads to.
(function () {
    "use strict";

    const collator = new Intl.Collator("en", { numeric: true });

    function compareCells(a, b) {
        if ("value" in a.dataset) return Number(a.dataset.value) - Number(b.dataset.value);
        return collator.compare(a.textContent, b.textContent);
    }

    // The first click puts the largest number, or the first name, on top.
    function sortBy(heading) {
        const previous = heading.getAttribute("aria-sort");
        const ascending = previous ? previous === "descending" : heading.classList.contains("text");
        for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
        heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

        const body = heading.closest("table").tBodies[0];
        const column = heading.cellIndex;
        const sign = ascending ? 1 : -1;
        const compareRows = (a, b) => sign * compareCells(a.cells[column], b.cells[column]);
        body.append(...Array.from(body.rows).sort(compareRows));
    }

    function openCall(hash) {
        const target = document.getElementById(hash.slice(1));
        if (target && target.matches(".call")) target.open = true;
    }

    for (const button of document.querySelectorAll("th button")) {
        button.addEventListener("click", () => sortBy(button.parentElement));
    }
    for (const link of document.querySelectorAll("a[href^='#call-']")) {
        link.addEventListener("click", () => openCall(link.hash));
    }
    if (location.hash) openCall(location.hash);
})();
