// Zoom, search and the status line of a flame graph, in an SVG document or inside a page.
(function () {
    "use strict";

    const MIN_LABEL_PIXELS = 24;
    const MIN_ROW_PIXELS = 4;
    const MARK_PIXELS = 6;
    const ROW_HEIGHT = 20;
    // Positions are rounded to this.
    const MIN_WIDTH = 1e-7;
    const graph = document.getElementById("flame");
    const search = document.getElementById("flame-search");
    const reset = document.getElementById("flame-reset");
    const matched = document.getElementById("flame-matched");
    const status = document.getElementById("flame-status");
    const marks = document.getElementById("flame-marks");
    const leftOut = document.getElementById("flame-left-out");
    const hint = Array.from(status.childNodes);

    const widthIn = (text) => Math.max(parseFloat(text), MIN_WIDTH);
    // Positions are percentages of the whole graph. The root comes first.
    const frames = Array.from(graph.querySelectorAll(".frame"), (element) => ({
        element,
        name: element.querySelector("text").textContent.toLowerCase(),
        left: parseFloat(element.getAttribute("x")),
        width: widthIn(element.getAttribute("width")),
        top: parseFloat(element.getAttribute("y")),
    }));
    if (frames.length === 0) return;
    // Frames that there was no room to draw: a position, a width and a name on each line.
    const undrawn = leftOut.textContent.split("\n").filter(Boolean).map((line) => {
        const [left, width, ...words] = line.split(" ");
        const label = words.join(" ");
        return { label, name: label.toLowerCase(), left: Number(left), width: widthIn(width) };
    });
    const lowestTop = (some) => some.reduce((lowest, frame) => Math.max(lowest, frame.top), 0);
    const fullTop = lowestTop(frames);
    const fullHeight = parseFloat(graph.getAttribute("height"));
    const statusTop = parseFloat(status.getAttribute("y"));
    let focus = frames[0];
    // The one frame that Tab stops at.
    let cursor = frames[0];
    let matches = [];
    const isShown = (frame) => !frame.element.classList.contains("hidden");

    // The middle is tested because edges are rounded.
    function covers(outer, inner) {
        const middle = inner.left + inner.width / 2;
        return outer.top <= inner.top && outer.left <= middle && middle < outer.left + outer.width;
    }

    function moveCursor(frame) {
        if (frame === cursor) return;
        cursor.element.removeAttribute("tabindex");
        cursor = frame;
        cursor.element.setAttribute("tabindex", "0");
    }

    // A match too narrow to see gets a mark of a fixed width.
    function markOf(frame) {
        const mark = document.createElementNS(graph.namespaceURI, "rect");
        const middle = (frame.left + frame.width / 2 - focus.left) / focus.width;
        mark.setAttribute("x", `${100 * middle}%`);
        mark.setAttribute("y", frame.top);
        mark.setAttribute("width", MARK_PIXELS);
        mark.setAttribute("height", ROW_HEIGHT);
        // At either edge it stays inside the graph.
        mark.setAttribute("transform", `translate(${-MARK_PIXELS * middle})`);
        mark.append(frame.element.querySelector("title").cloneNode(true));
        mark.addEventListener("click", () => zoom(frame));
        return mark;
    }

    function zoom(target) {
        focus = target;
        const pixels = graph.width.baseVal.value;
        // Rows that hold only slivers are left out until a zoom makes them wider, or a search finds one.
        const minWidth = (MIN_ROW_PIXELS / pixels) * focus.width;
        const isWide = (frame) => frame.width >= minWidth;
        const found = matches.filter((frame) => covers(focus, frame));
        const wide = frames.filter((frame) => covers(focus, frame) && isWide(frame));
        const lastTop = lowestTop([...wide, ...found]);
        graph.setAttribute("height", fullHeight - fullTop + lastTop);
        status.setAttribute("y", statusTop - fullTop + lastTop);
        for (const frame of frames) {
            const isAncestor = covers(frame, focus);
            const isInView = isAncestor || (covers(focus, frame) && frame.top <= lastTop);
            frame.element.classList.toggle("hidden", !isInView);
            if (!isInView) continue;
            const left = isAncestor ? 0 : (frame.left - focus.left) / focus.width;
            const width = isAncestor ? 1 : frame.width / focus.width;
            frame.element.setAttribute("x", `${100 * left}%`);
            frame.element.setAttribute("width", `${100 * width}%`);
            frame.element.classList.toggle("narrow", width * pixels < MIN_LABEL_PIXELS);
        }
        marks.replaceChildren(...found.filter((frame) => !isWide(frame)).map(markOf));
        moveCursor(isShown(cursor) ? cursor : focus);
        reset.disabled = focus === frames[0];
    }

    // A match under another match is counted once.
    function coveredPercent(found) {
        let covered = 0;
        let edge = 0;
        for (const frame of found.sort((a, b) => a.left - b.left)) {
            const right = frame.left + frame.width;
            covered += Math.max(0, right - Math.max(edge, frame.left));
            edge = Math.max(edge, right);
        }
        return covered;
    }

    function resultText(unseen) {
        const count = matches.length + unseen.length;
        const unlisted = leftOut.getAttribute("data-unlisted");
        const caveat = unlisted ? `; ${unlisted} could not be searched` : "";
        if (count === 0) return `No frame matches${caveat}`;
        const percent = coveredPercent([...matches, ...unseen]);
        const share = percent >= 0.1 ? percent.toFixed(1) : percent.toFixed(Math.ceil(-Math.log10(percent)));
        const parts = [`${share}% of the time matches, in ${count} ${count === 1 ? "frame" : "frames"}`];
        if (unseen.length > 0) parts.push(`${unseen.length} not drawn, such as ${unseen[0].label}`);
        if (matches.length > 0) parts.push("Enter zooms to the next");
        return parts.join("; ") + caveat;
    }

    function highlight() {
        const term = search.value.toLowerCase();
        const isMatch = (frame) => term !== "" && frame.name.includes(term);
        matches = frames.filter(isMatch);
        for (const frame of frames) frame.element.classList.toggle("match", isMatch(frame));
        graph.classList.toggle("searching", term !== "");
        matched.textContent = term === "" ? "" : resultText(undrawn.filter(isMatch));
        zoom(focus);
    }

    // The frames of a row are in order of width, so the first child is the widest.
    function neighbour(key) {
        const shown = frames.filter(isShown);
        const rowAt = (step) => shown.filter((frame) => frame.top === cursor.top + step * ROW_HEIGHT);
        const byPosition = rowAt(0).sort((a, b) => a.left - b.left);
        switch (key) {
        case "ArrowUp": return rowAt(-1).find((frame) => covers(frame, cursor));
        case "ArrowDown": return rowAt(1).find((frame) => covers(cursor, frame));
        case "ArrowLeft": return byPosition[byPosition.indexOf(cursor) - 1];
        default: return byPosition[byPosition.indexOf(cursor) + 1];
        }
    }

    function onFrameKey(event) {
        if (event.key === "Enter" || event.key === " ") {
            zoom(cursor);
        } else if (event.key.startsWith("Arrow")) {
            moveCursor(neighbour(event.key) || cursor);
            cursor.element.focus();
        } else {
            return;
        }
        event.preventDefault();
    }

    const describe = (frame) => status.replaceChildren(frame.element.querySelector("title").textContent);
    const showHint = () => status.replaceChildren(...hint);
    for (const frame of frames) {
        frame.element.addEventListener("click", () => {
            moveCursor(frame);
            zoom(frame);
        });
        frame.element.addEventListener("keydown", onFrameKey);
        frame.element.addEventListener("mouseenter", () => describe(frame));
        frame.element.addEventListener("mouseleave", showHint);
    }
    // On the document, since a listener for focus would make an SVG element a stop for Tab.
    document.addEventListener("focusin", (event) => {
        if (event.target === cursor.element) describe(cursor);
        else showHint();
    });
    search.addEventListener("input", highlight);
    search.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" || matches.length === 0) return;
        zoom(matches[(matches.indexOf(focus) + 1) % matches.length]);
        moveCursor(focus);
        describe(focus);
    });
    reset.addEventListener("click", () => zoom(frames[0]));
    window.addEventListener("resize", () => zoom(focus));
    document.addEventListener("keydown", (event) => {
        if (event.key !== "Escape") return;
        search.value = "";
        focus = frames[0];
        highlight();
    });

    // The fixed width is for viewers that run no script.
    if (document.documentElement.matches(".flame-document")) {
        document.documentElement.setAttribute("width", "100%");
    }
    cursor.element.setAttribute("tabindex", "0");
    zoom(focus);
})();
