#include "output/text/text_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "base/units.h"

namespace rpcscope::output {
namespace {

constexpr std::string_view gutter = "  ";
constexpr std::size_t min_name_width = 10;
constexpr std::size_t min_bar_width = 6;
constexpr std::size_t max_bar_width = 48;

/// The name gives way, so that no figure is ever cut.
std::vector<std::size_t> column_widths(const TextTable& table, std::size_t room) {
    std::vector<std::size_t> widths;
    for (std::size_t column = 0; column < table.headings.size(); ++column) {
        std::size_t width = table.headings[column].size();
        for (const TextTable::Row& row : table.rows) {
            width = std::max(width, display_width(printable(row.cells[column])));
        }
        widths.push_back(width);
    }
    const std::size_t figures =
        std::accumulate(widths.begin() + 1, widths.end(), gutter.size() * (widths.size() - 1));
    widths[0] = std::min(widths[0], std::max(room, figures + min_name_width) - figures);
    return widths;
}

std::string aligned(const std::vector<std::string>& cells, const std::vector<std::size_t>& widths) {
    std::string line;
    for (std::size_t column = 0; column < cells.size(); ++column) {
        const std::string cell = clip(printable(cells[column]), widths[column]);
        const std::string padding(widths[column] - display_width(cell), ' ');
        line += column == 0 ? cell + padding : fmt::format("{}{}{}", gutter, padding, cell);
    }
    return line;
}

}  // namespace

void TextPage::gap() {
    if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

std::string TextPage::text() const {
    return text_.substr(0, text_.size() - (text_.ends_with("\n\n") ? 1 : 0));
}

std::vector<std::string> TextPage::lines() const {
    const std::string all = text();
    std::vector<std::string> lines;
    for (std::size_t start = 0; start < all.size(); start += lines.back().size() + 1)
        lines.push_back(all.substr(start, all.find('\n', start) - start));
    return lines;
}

void TextPage::heading(std::string_view text) {
    text_ += terminal_.bold(clip(printable(text), terminal_.columns)) + '\n';
}

void TextPage::paragraph(std::string_view text, std::string_view label) {
    flow(terminal_.bold(label), words(text, label.size()), " ");
}

void TextPage::warning(std::string_view text, std::string_view word) {
    const std::string label = terminal_.alarming(word) + "  ";
    flow(label, words(text, display_width(label)), " ");
}

void TextPage::list(std::string_view label, const std::vector<std::string>& items) {
    std::vector<std::string> safe_items;
    safe_items.reserve(items.size());
    for (const std::string& item : items) {
        const bool is_last = safe_items.size() + 1 == items.size();
        safe_items.push_back(clip(printable(item), terminal_.columns - label.size() - 1) +
                             (is_last ? "" : ","));
    }
    flow(terminal_.bold(label), safe_items, " ");
}

void TextPage::note(std::string_view text) {
    const std::string line = std::string(gutter) + printable(text);
    const bool fits = display_width(line) <= terminal_.columns;
    const std::size_t cut = fits ? std::string::npos : line.rfind(" < ", terminal_.columns);
    text_ += clip(line.substr(0, cut), terminal_.columns) + '\n';
    if (cut == std::string::npos) return;
    text_ += clip(fmt::format("{0}{0}{1}", gutter, line.substr(cut + 1)), terminal_.columns) + '\n';
}

void TextPage::table(const TextTable& table) {
    if (table.rows.empty()) return;
    const bool has_bars = table.rows.front().bar.has_value();
    const auto widths =
        column_widths(table, terminal_.columns - (has_bars ? gutter.size() + min_bar_width : 0));
    const std::string headings = aligned(table.headings, widths);
    const std::size_t used = std::min(headings.size() + gutter.size(), terminal_.columns);
    const std::size_t bar_width = std::min(terminal_.columns - used, max_bar_width);

    gap();
    heading(has_bars ? fmt::format("{}{}PHASES", headings, gutter) : headings);
    for (const TextTable::Row& row : table.rows) {
        std::vector<std::string> cells = row.cells;
        if (table.shortens_names) cells[0] = shortened(printable(cells[0]), widths[0]);
        // A long name gets a line of its own: what tells two IPv6 addresses apart is at their end.
        if (const std::string name = printable(cells[0]); display_width(name) > widths[0]) {
            text_ += clip(name, terminal_.columns) + '\n';
            cells[0].clear();
        }
        text_ += aligned(cells, widths);
        if (row.bar) text_ += fmt::format("{}{}", gutter, terminal_.phase_bar(*row.bar, bar_width));
        text_ += '\n';
        for (const std::string& line : row.notes) note(line);
    }
}

void TextPage::breakdown(std::string_view label, const correlate::PhaseTimes& phases,
                         const std::vector<correlate::Phase>& legend, Amounts amounts) {
    flow(terminal_.bold(label), {terminal_.phase_bar(phases, terminal_.columns - label.size())}, "");
    std::vector<std::string> entries;
    entries.reserve(legend.size());
    for (const correlate::Phase phase : legend) {
        entries.push_back(fmt::format("{} {} {}", terminal_.swatch(phase, 2), name_of(phase),
                                      amounts == Amounts::shares ? share_text(phases[phase], phases.total())
                                                                 : duration_text(phases[phase])));
    }
    flow(std::string(label.size(), ' '), entries, "   ");
}

void TextPage::flow(std::string_view label, const std::vector<std::string>& items,
                    std::string_view separator) {
    const std::size_t indent = display_width(label);
    text_ += label;
    std::size_t column = indent;
    for (const std::string& item : items) {
        if (column > indent && column + separator.size() + display_width(item) > terminal_.columns) {
            text_ += '\n' + std::string(indent, ' ');
            column = indent;
        } else if (column > indent) {
            text_ += separator;
            column += separator.size();
        }
        text_ += item;
        column += display_width(item);
    }
    text_ += '\n';
}

std::vector<std::string> TextPage::words(std::string_view text, std::size_t indent) const {
    std::vector<std::string> words;
    while (!text.empty()) {
        const std::string_view word = text.substr(0, text.find(' '));
        words.push_back(clip(printable(word), terminal_.columns - indent));
        text.remove_prefix(std::min(word.size() + 1, text.size()));
    }
    return words;
}

}  // namespace rpcscope::output
