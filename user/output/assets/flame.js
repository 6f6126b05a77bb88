// Zoom, search and the status line of a flame graph, in an SVG document or inside a page.
(function () {
    "use strict";

    const MIN_LABEL_PIXELS = 24;
    const MIN_ROW_PIXELS = 4;
    const graph = document.getElementById("flame");
    const search = document.getElementById("flame-search");
    const reset = document.getElementById("flame-reset");
    const matched = document.getElementById("flame-matched");
    const status = document.getElementById("flame-status");
    const hint = status.textContent;

    // Positions are percentages of the whole graph. The root comes first.
    const frames = Array.from(graph.querySelectorAll(".frame"), (element) => ({
        element,
        name: element.querySelector("text").textContent.toLowerCase(),
        left: parseFloat(element.getAttribute("x")),
        width: parseFloat(element.getAttribute("width")),
        top: parseFloat(element.getAttribute("y")),
    }));
    if (frames.length === 0) return;
    const lowestTop = (some) => some.reduce((lowest, frame) => Math.max(lowest, frame.top), 0);
    const fullTop = lowestTop(frames);
    const fullHeight = parseFloat(graph.getAttribute("height"));
    const statusTop = parseFloat(status.getAttribute("y"));
    let focus = frames[0];

    // The middle is tested because edges are rounded.
    function covers(outer, inner) {
        const middle = inner.left + inner.width / 2;
        return outer.top <= inner.top && outer.left <= middle && middle < outer.left + outer.width;
    }

    function zoom(target) {
        focus = target;
        const pixels = graph.width.baseVal.value;
        // Rows that hold only slivers are left out until a zoom makes them wider.
        const minWidth = (MIN_ROW_PIXELS / pixels) * focus.width;
        const lastTop = lowestTop(frames.filter((frame) => covers(focus, frame) && frame.width >= minWidth));
        graph.setAttribute("height", fullHeight - fullTop + lastTop);
        status.setAttribute("y", statusTop - fullTop + lastTop);
        for (const frame of frames) {
            const isAncestor = covers(frame, focus);
            const isShown = isAncestor || (covers(focus, frame) && frame.top <= lastTop);
            frame.element.classList.toggle("hidden", !isShown);
            if (!isShown) continue;
            const left = isAncestor ? 0 : (frame.left - focus.left) / focus.width;
            const width = isAncestor ? 1 : frame.width / focus.width;
            frame.element.setAttribute("x", `${100 * left}%`);
            frame.element.setAttribute("width", `${100 * width}%`);
            frame.element.classList.toggle("narrow", width * pixels < MIN_LABEL_PIXELS);
        }
        reset.disabled = focus === frames[0];
    }

    // A match under another match is counted once.
    function coveredPercent(matches) {
        let covered = 0;
        let edge = 0;
        for (const frame of matches.sort((a, b) => a.left - b.left)) {
            const right = frame.left + frame.width;
            covered += Math.max(0, right - Math.max(edge, frame.left));
            edge = Math.max(edge, right);
        }
        return covered;
    }

    function highlight() {
        const term = search.value.toLowerCase();
        const isMatch = (frame) => term !== "" && frame.name.includes(term);
        for (const frame of frames) frame.element.classList.toggle("match", isMatch(frame));
        graph.classList.toggle("searching", term !== "");
        const percent = coveredPercent(frames.filter(isMatch)).toFixed(1);
        matched.textContent = term === "" ? "" : `${percent}% of the time matches`;
    }

    for (const frame of frames) {
        frame.element.addEventListener("click", () => zoom(frame));
        frame.element.addEventListener("mouseenter", () => {
            status.textContent = frame.element.querySelector("title").textContent;
        });
        frame.element.addEventListener("mouseleave", () => {
            status.textContent = hint;
        });
    }
    search.addEventListener("input", highlight);
    reset.addEventListener("click", () => zoom(frames[0]));
    window.addEventListener("resize", () => zoom(focus));
    document.addEventListener("keydown", (event) => {
        if (event.key !== "Escape") return;
        search.value = "";
        highlight();
        zoom(frames[0]);
    });

    // The fixed width is for viewers that run no script.
    if (document.documentElement.matches(".flame-document")) {
        document.documentElement.setAttribute("width", "100%");
    }
    zoom(focus);
})();
