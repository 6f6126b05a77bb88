// Sorts the report's tables, opens the call that a link leads to, and opens all calls for printing.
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
        if (!target || !target.matches(".call")) return;
        target.open = true;
        // Following the link takes the focus away, so this waits its turn.
        setTimeout(() => target.firstElementChild.focus({ preventScroll: true }));
    }

    for (const button of document.querySelectorAll("th button")) {
        button.addEventListener("click", () => sortBy(button.parentElement));
    }
    // The heat map adds links later.
    document.addEventListener("click", (event) => {
        const link = event.target.closest("a[href^='#call-']");
        if (link) openCall(link.hash);
    });

    let openedForPrint = [];
    window.addEventListener("beforeprint", () => {
        openedForPrint = Array.from(document.querySelectorAll("details.call:not([open])"));
        for (const call of openedForPrint) call.open = true;
    });
    window.addEventListener("afterprint", () => {
        for (const call of openedForPrint) call.open = false;
    });
    if (location.hash) openCall(location.hash);
})();
