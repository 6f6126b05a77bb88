#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "output/text/terminal.h"

namespace rpcscope::output {

/// A name on the left, figures in right-aligned columns, and a bar of phases in the width that remains.
struct TextTable {
    struct Row {
        std::vector<std::string> cells;
        std::optional<correlate::PhaseTimes> bar;
        std::vector<std::string> notes;  ///< Lines indented below the row.
    };

    std::vector<std::string> headings;
    std::vector<Row> rows;
    bool shortens_names = false;  ///< Otherwise a long name gets a line of its own.
};

/// Lays text out within a terminal's width, and makes it printable on the way.
class TextPage {
  public:
    enum class Amounts : std::uint8_t { shares, durations };

    explicit TextPage(Terminal terminal) : terminal_(terminal) {}

    /// Starts a new block after an empty line.
    void gap();
    void heading(std::string_view text);
    /// Wrapped at spaces, and indented to clear the label.
    void paragraph(std::string_view text, std::string_view label = {});
    void warning(std::string_view text, std::string_view word = "WARNING");
    /// Items stay whole where a line breaks.
    void list(std::string_view label, const std::vector<std::string>& items);
    /// One indented line, cut to fit. A stack, with " < " between its frames, may take a second.
    void note(std::string_view text);
    void table(const TextTable& table);
    /// A bar across the page, and the amount of each of the `legend` phases below it.
    void breakdown(std::string_view label, const correlate::PhaseTimes& phases,
                   const std::vector<correlate::Phase>& legend, Amounts amounts = Amounts::shares);

    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::vector<std::string> lines() const;

  private:
    void flow(std::string_view label, const std::vector<std::string>& items, std::string_view separator);
    [[nodiscard]] std::vector<std::string> words(std::string_view text, std::size_t indent) const;

    Terminal terminal_;
    std::string text_;
};

}  // namespace rpcscope::output
