#include "top/frame.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "output/text/summary_sections.h"
#include "report/warnings.h"
#include "top/details.h"

namespace rpcscope::top {
namespace {

using namespace output::summary;
using Lines = std::vector<std::string>;

// A narrower screen shows the left of these layouts.
constexpr std::size_t min_layout_columns = 40;
constexpr std::size_t min_table_columns = 76;
constexpr std::size_t min_table_lines = 5;
constexpr std::size_t note_lines = 3;
/// An IPv4 address with its port.
constexpr std::size_t max_cell_width = 21;

output::Terminal terminal_of(const Canvas& canvas) {
    return {std::max(canvas.size.columns, min_layout_columns), canvas.colour};
}

std::size_t less(std::size_t whole, std::size_t part) {
    return whole - std::min(whole, part);
}

void append(Lines& lines, const Lines& more) {
    lines.insert(lines.end(), more.begin(), more.end());
}

/// At a space, because part of a figure is a wrong figure.
std::string cut(std::string line, const Canvas& canvas) {
    if (display_width(line) <= canvas.size.columns) return line;
    while (display_width(line) > canvas.size.columns) {
        const std::size_t space = line.rfind(' ');
        line.resize(space == std::string::npos ? 0 : space);
    }
    return canvas.colour ? line + "\x1b[0m" : line;
}

/// The left, which has no colours, gives way.
std::string spread(const std::string& left, const std::string& right, std::size_t columns) {
    const std::string kept = clip(printable(left), less(columns, display_width(right) + 1));
    return kept + std::string(less(columns, display_width(kept) + display_width(right)), ' ') + right;
}

std::string clock_text(const report::PeriodReport& period) {
    return timestamp_text(period.end()).substr(11, 8) + " UTC";
}

std::string title(const State& state, const output::Terminal& terminal) {
    std::string status;
    if (state.latest && state.latest->lost_events_in_all != 0)
        status +=
            terminal.alarming(counted(state.latest->lost_events_in_all, "LOST EVENT", "LOST EVENTS")) + "  ";
    if (state.is_paused) status += terminal.alarming("PAUSED") + "  ";
    if (state.shown) {
        status += fmt::format("last {:.0f} s to {}",
                              std::chrono::duration<double>(state.shown->report.duration).count(),
                              clock_text(*state.shown));
    }
    return spread("rpcscope top: " + state.targets, status, terminal.columns);
}

Lines totals(const report::PeriodReport& period, const output::Terminal& terminal) {
    const report::Report& report = period.report;
    std::vector<std::string> calls = rates_of(period, report.totals);
    calls.push_back(fmt::format("{}{} in flight", count_text(report.totals.open),
                                period.open_calls_left_out != 0 ? "+" : ""));
    if (const auto oldest = period.oldest_open_call()) calls.push_back("oldest " + duration_text(*oldest));
    add_count(calls, report.totals.resends, "resend");
    add_count(calls, report.resends.transport.tcp_retransmits, "TCP retransmission");
    add_count(calls, report.resends.socket_drops, "datagram dropped", "datagrams dropped");
    output::TextPage page(terminal);
    page.list(label("Calls"), calls);
    add_errors(page, report.totals.statuses);
    add_latency(page, report.totals.latency);
    const correlate::PhaseTimes& phases = report.totals.phases;
    std::vector<correlate::Phase> legend = legend_of(report);
    std::erase_if(legend, [&](correlate::Phase phase) { return phases[phase] <= phases.total() / 100; });
    page.breakdown(label("Time"), phases, legend);
    add_filters(page, report);
    return page.lines();
}

/// As many whole findings as fit, and then the ids of all.
Lines alerts(const report::Report& report, const output::Terminal& terminal, std::size_t room) {
    std::string ids;
    for (const std::string& id : report.finding_ids()) ids += (ids.empty() ? ": " : ", ") + id;
    const std::vector<std::string> labels = output::summary::finding_labels(report);
    output::TextPage page(terminal);
    add_loss_warning(page, report);
    if (const auto warning = filter_warning(report)) page.warning(*warning);
    Lines whole = page.lines();
    for (std::size_t index = 0; index < labels.size(); ++index) {
        page.warning(report.findings[index].summary, labels[index]);
        if (whole.empty() || page.lines().size() < room) whole = page.lines();
    }
    if (page.lines().size() <= room) return page.lines();
    whole.resize(std::min(whole.size(), room - 1));
    whole.push_back(clip("Press f for all" + ids, terminal.columns));
    return whole;
}

std::string tabs(const State& state, const output::Terminal& terminal) {
    constexpr std::array<std::string_view, view_count> names{"Procedures", "Clients", "Locks", "In flight",
                                                             "Slowest",    "Threads", "Files"};
    std::string line;
    for (std::size_t index = 0; index < view_count; ++index) {
        const std::string name = fmt::format("{} {}", index + 1, names.at(index));
        line +=
            static_cast<View>(index) == state.view ? terminal.alarming('[' + name + ']') : ' ' + name + ' ';
    }
    return line;
}

/// All that is above the table or the page.
Lines header(const State& state, const Canvas& canvas) {
    const output::Terminal terminal = terminal_of(canvas);
    Lines lines{title(state, terminal)};
    if (state.page != Page::none) return {lines.front(), ""};
    // The tabs and the footer take a line each.
    const std::size_t room = less(canvas.size.rows, min_table_lines + 2);
    if (state.shown) {
        const Lines urgent =
            alerts(state.shown->report, terminal, std::max<std::size_t>(canvas.size.rows / 4, 2) - 1);
        append(lines, totals(*state.shown, terminal));
        lines.resize(std::clamp<std::size_t>(less(room, urgent.size()), 1, lines.size()));
        append(lines, urgent);
    }
    if (lines.size() < room && !state.warnings.empty())
        lines.push_back(clip("Warning (press f): " + printable(state.warnings.front()), terminal.columns));
    if (lines.size() < room) lines.emplace_back();
    lines.push_back(tabs(state, terminal));
    return lines;
}

std::size_t body_height(const State& state, const Canvas& canvas) {
    return less(canvas.size.rows, header(state, canvas).size() + 1);
}

std::size_t rows_within(const Listing& listing, std::size_t height) {
    const bool has_notes =
        std::ranges::any_of(listing.entries, [](const Entry& entry) { return !entry.notes.empty(); });
    const std::size_t reserved = has_notes && height >= min_table_lines + note_lines ? note_lines : 0;
    return std::max<std::size_t>(less(height, reserved + 1), 1);
}

Lines table(const Listing& listing, std::size_t selected, const output::Terminal& terminal,
            std::size_t height) {
    if (listing.entries.empty()) return {"", "  " + listing.if_empty};
    const std::size_t rows = rows_within(listing, height);
    const std::size_t top_row = selected / rows * rows;
    output::TextTable shown{.headings = listing.headings, .shortens_names = true};
    shown.headings.front().insert(0, "  ");
    for (std::size_t index = top_row; index < std::min(top_row + rows, listing.entries.size()); ++index) {
        const Entry& entry = listing.entries[index];
        output::TextTable::Row row{{(index == selected ? "> " : "  ") + entry.cells.front().text}, entry.bar};
        for (const Cell& cell : std::span(entry.cells).subspan(1))
            row.cells.push_back(shortened(cell.text, max_cell_width));
        shown.rows.push_back(std::move(row));
    }
    output::TextPage page({std::max(terminal.columns, min_table_columns), terminal.colour});
    page.table(shown);
    Lines lines = page.lines();
    std::string& current = lines.at(1 + selected - top_row);
    const std::size_t bar = std::min(current.find('\x1b'), current.size());
    current = terminal.bold(current.substr(0, bar)) + current.substr(bar);
    lines.emplace_back();
    for (const std::string& note : listing.entries[selected].notes)
        lines.push_back(clip("  " + printable(note), terminal.columns));
    return lines;
}

Lines page_lines(const State& state, const Canvas& canvas) {
    output::TextPage page(terminal_of(canvas));
    if (state.page == Page::help) add_help(page);
    if (state.page == Page::findings) {
        for (const std::string& warning : state.warnings) page.warning(warning);
        if (state.shown) add_findings_page(page, *state.shown);
    }
    if (state.page != Page::details) return page.lines();
    if (state.opened != state.shown) {
        page.warning(
            fmt::format("It is no longer listed. This is how it stood at {}.", clock_text(*state.opened)),
            "GONE");
    }
    if (const auto subject = find_subject(*state.opened, state.view, state.selected))
        add_details(page, *state.opened, *subject);
    return page.lines();
}

std::string table_footer(const State& state, const Listing& listing, std::size_t selected,
                         std::size_t columns) {
    if (state.is_typing_filter)
        return spread("Filter: " + state.filter + '_', "Enter keep  Esc clear", columns);
    const std::string keys =
        fmt::format("q quit  ? help  Enter open  p pause  s sort: {}{}  / filter{}",
                    listing.headings.at(listing.sorted_by), state.order().is_reversed ? ", reversed" : "",
                    state.filter.empty() ? "" : ": " + state.filter);
    return spread(keys,
                  listing.entries.empty() ? "" : fmt::format("{}/{}", selected + 1, listing.entries.size()),
                  columns);
}

}  // namespace

std::vector<std::string> draw(const State& state, const Canvas& canvas) {
    const output::Terminal terminal = terminal_of(canvas);
    Lines lines = header(state, canvas);
    const std::size_t height = less(canvas.size.rows, lines.size() + 1);
    std::string footer;
    if (state.page == Page::none) {
        const Listing listing = listing_of(state);
        const std::size_t selected = listing.position_of(state.selected);
        append(lines, table(listing, selected, terminal, height));
        footer = table_footer(state, listing, selected, terminal.columns);
    } else {
        const Lines all = page_lines(state, canvas);
        const std::size_t skipped = std::min(state.scroll, less(all.size(), height));
        append(lines, Lines(all.begin() + static_cast<std::ptrdiff_t>(skipped), all.end()));
        const std::size_t below = less(all.size(), skipped + height);
        footer = spread("q quit  Esc back  Up Down scroll  p pause",
                        below == 0 ? "" : counted(below, "more line"), terminal.columns);
    }
    lines.resize(less(canvas.size.rows, 1));
    lines.push_back(terminal.alarming(footer));
    for (std::string& line : lines) line = cut(std::move(line), canvas);
    return lines;
}

std::size_t screenful(const State& state, const Canvas& canvas) {
    const std::size_t height = body_height(state, canvas);
    return state.page == Page::none ? rows_within(listing_of(state), height) : height;
}

std::size_t scroll_limit(const State& state, const Canvas& canvas) {
    return less(page_lines(state, canvas).size(), body_height(state, canvas));
}

}  // namespace rpcscope::top
