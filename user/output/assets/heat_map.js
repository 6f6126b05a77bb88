// Shows the slowest calls of the heat map's chosen cell under it.
(function () {
    "use strict";

    const map = document.querySelector(".heat svg");
    if (!map) return;
    const caption = document.getElementById("cell-caption");
    const list = document.getElementById("cell-calls");
    const spares = document.getElementById("spare-calls").content;
    const briefCall = document.getElementById("brief-call").content.firstElementChild;
    const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

    // The slowest row comes first.
    const cells = Array.from(map.querySelectorAll("path"), (element) => {
        const [x, y] = element.getAttribute("d").match(/\d+/g).map(Number);
        return { element, x, y };
    });
    let chosen = null;

    function drawBrief([id, name, total, shares, ...facts]) {
        const call = briefCall.cloneNode(true);
        const [title, time, bar, rest] = call.children;
        title.firstElementChild.textContent = name;
        title.lastElementChild.textContent = `#${id}`;
        time.textContent = total;
        // A file's name can hold the separator.
        rest.textContent = facts.join("|");
        for (const share of shares.split(" ").filter(Boolean)) {
            const [phase, percent] = share.split(":");
            const part = bar.appendChild(document.createElement("i"));
            part.className = phase;
            part.style.width = `${percent}%`;
            part.title = `${phase}: ${percent}%`;
        }
        return call;
    }

    // A line is a call's id, and its summary unless the page has its waterfall.
    function drawCall(line) {
        const fields = line.split("|");
        const id = `call-${fields[0]}`;
        const waterfall = document.getElementById(id) || spares.getElementById(id);
        const call = waterfall ? waterfall.cloneNode(true) : drawBrief(fields);
        call.removeAttribute("id");
        call.removeAttribute("open");
        call.dataset.id = fields[0];
        // The page's lists have scales of their own. Here every bar is full.
        for (const part of call.querySelector(".bar").children) {
            part.style.flex = `${1000 * parseFloat(part.style.width)} 0 0`;
        }
        return call;
    }

    function choose(cell) {
        if (!cell) return;
        if (chosen) chosen.element.classList.remove("chosen");
        chosen = cell;
        cell.element.classList.add("chosen");
        const lines = cell.element.dataset.calls.split("\n").filter(Boolean);
        const rest = lines.length > 0 ? "Slowest first:" : "The page is full; --calls lists every call.";
        caption.textContent = `${cell.element.textContent}. ${rest}`;
        caption.className = "";
        list.replaceChildren(...lines.map(drawCall));
    }

    function nearest(some, distanceOf) {
        return some.reduce((best, cell) => (distanceOf(cell) < distanceOf(best) ? cell : best), some[0]);
    }

    // Up and down stay in the column. Left and right go to the next column that has calls.
    function neighbour([right, down]) {
        const ahead = (cell) => right * (cell.x - chosen.x) + down * (cell.y - chosen.y);
        const candidates = cells.filter((cell) => ahead(cell) > 0 && (right !== 0 || cell.x === chosen.x));
        return nearest(candidates, (cell) => 100 * ahead(cell) + Math.abs(cell.y - chosen.y));
    }

    // In a narrow window a cell is too small to hit.
    map.addEventListener("click", (event) => {
        const toScreen = map.getScreenCTM();
        const distanceOf = (cell) => {
            const middle = new DOMPoint(cell.x + 0.5, cell.y + 0.5).matrixTransform(toScreen);
            return Math.hypot(middle.x - event.clientX, middle.y - event.clientY);
        };
        choose(cells.find((cell) => cell.element === event.target) || nearest(cells, distanceOf));
    });
    map.addEventListener("keydown", (event) => {
        if (!(event.key in ARROWS) && event.key !== "Enter") return;
        event.preventDefault();
        if (!chosen) choose(cells[0]);
        else if (event.key in ARROWS) choose(neighbour(ARROWS[event.key]));
    });
})();
