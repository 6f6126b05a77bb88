#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "correlate/phases.h"

namespace rpcscope::output {

/// What the reader's screen can show, and the drawing that depends on it.
struct Terminal {
    static constexpr std::size_t min_columns = 80;

    std::size_t columns = min_columns;
    bool colour = false;

    /// Plain and 80 wide unless `descriptor` is a terminal. Honours NO_COLOR and TERM=dumb.
    static Terminal behind(int descriptor);

    [[nodiscard]] std::string bold(std::string_view text) const;
    [[nodiscard]] std::string alarming(std::string_view text) const;
    /// A run of one phase, as in a bar or its legend.
    [[nodiscard]] std::string swatch(correlate::Phase phase, std::size_t width) const;
    /// The phases in their order, in proportion, in exactly `width` columns. Empty if there is no time.
    [[nodiscard]] std::string phase_bar(const correlate::PhaseTimes& phases, std::size_t width) const;
};

/// A descriptor of its own for a terminal. It never waits, so a terminal that has stopped taking output
/// cannot hold up a trace.
class TerminalLine {
  public:
    /// Stays closed unless `descriptor` is a terminal that can move its cursor.
    explicit TerminalLine(int descriptor);
    ~TerminalLine();
    TerminalLine(const TerminalLine&) = delete;
    TerminalLine& operator=(const TerminalLine&) = delete;

    struct Size {
        std::size_t columns = Terminal::min_columns;
        std::size_t rows = 24;

        bool operator==(const Size&) const = default;
    };

    [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] Size size() const;
    /// False while the shell has given the terminal to another job.
    [[nodiscard]] bool is_in_foreground() const;
    /// Returns how many bytes the terminal took within `timeout`. A signal handler may call it.
    [[nodiscard]] std::size_t write(std::string_view text, Duration timeout = {}) const;

  private:
    int descriptor_ = -1;
};

}  // namespace rpcscope::output
