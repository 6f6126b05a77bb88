#pragma once

#include <string>
#include <vector>

#include "output/text/terminal.h"
#include "top/state.h"

namespace rpcscope::top {

struct Canvas {
    output::TerminalLine::Size size;
    bool colour = false;
};

/// A line for each row of the screen, none wider than it.
std::vector<std::string> draw(const State& state, const Canvas& canvas);

/// How far Page Down moves: the table's rows on the screen, or the lines of a page.
std::size_t screenful(const State& state, const Canvas& canvas);
/// How far the open page can be scrolled.
std::size_t scroll_limit(const State& state, const Canvas& canvas);

}  // namespace rpcscope::top
