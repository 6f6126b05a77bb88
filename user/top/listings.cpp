#include "top/listings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include "base/units.h"
#include "output/captions.h"
#include "output/text/summary_sections.h"

namespace rpcscope::top {
namespace {

using namespace output::summary;

Cell count_cell(std::uint64_t count) {
    return {count_text(count), static_cast<double>(count)};
}

Cell rate_cell(const report::PeriodReport& period, std::uint64_t count) {
    return {rate_text(period.report.per_second(count)), static_cast<double>(count)};
}

Cell time_cell(Duration time) {
    return {time > Duration{} ? duration_text(time) : "-", static_cast<double>(time.count())};
}

/// `whole` is the time of all rows of the table.
std::vector<Cell> figure_cells(const report::PeriodReport& period, std::string name,
                               const report::Figures& figures, Duration whole) {
    return {{std::move(name)},
            rate_cell(period, figures.calls - figures.open),
            rate_cell(period, figures.errors),
            count_cell(figures.open),
            time_cell(figures.latency.quantile(500)),
            time_cell(figures.latency.quantile(990)),
            {share_text(figures.time(), whole), static_cast<double>(figures.time().count())}};
}

Listing figure_listing(const report::Report& report, std::string subject) {
    return {{std::move(subject), "CALLS/S", "ERR/S", "OPEN", "P50", "P99", "TIME"}, 6, no_calls_text(report)};
}

std::string direction_of(const report::Report& report, correlate::Role role) {
    return role == report.role ? "" : "out: ";
}

Listing procedures(const report::PeriodReport& period) {
    const report::Report& report = period.report;
    Duration whole{};
    for (const report::ProcedureRow& row : report.procedures) whole += row.figures.time();
    Listing listing = figure_listing(report, "PROCEDURE");
    for (const report::ProcedureRow& row : report.procedures) {
        const std::string name = direction_of(report, row.role) + label_of(row.name);
        listing.entries.push_back({name + ' ' + row.name.procedure, &row,
                                   figure_cells(period, name, row.figures, whole), row.figures.phases,
                                   error_notes(row.figures.statuses)});
    }
    return listing;
}

Listing clients(const report::PeriodReport& period) {
    const report::Report& report = period.report;
    Listing listing = figure_listing(report, peer_heading(report.role));
    for (const report::PeerRow& row : report.peers) {
        listing.entries.push_back({row.address, &row,
                                   figure_cells(period, row.address, row.figures, report.totals.time()),
                                   row.figures.phases, notes_on(row)});
    }
    return listing;
}

Listing locks(const report::PeriodReport& period) {
    Listing listing{
        {"LOCK", "WAITING", "WAITS/S", "WAITED", "MAX", "CALLS", "DELAY"}, 6, "No thread waited for a lock."};
    for (const report::LockRow& row : period.report.locks) {
        const report::LockFigures& figures = row.figures;
        listing.entries.push_back(
            {.key = row.lock ? fmt::format("{} {}", row.lock->pid, row.lock->address) : report::other_name,
             .subject = &row,
             .cells = {{label_of(row)},
                       count_cell(figures.still_waiting),
                       rate_cell(period, figures.waits - figures.still_waiting),
                       time_cell(figures.wait),
                       time_cell(figures.max_wait),
                       count_cell(figures.calls_delayed),
                       time_cell(figures.call_wait)},
             .notes = notes_on(row)});
    }
    return listing;
}

std::vector<std::string> wait_notes(const report::CallRecord& call) {
    const report::WaitRecord* wait = call.waits.empty() ? nullptr : &call.waits.front();
    if (call.open) wait = call.open->wait ? &*call.open->wait : nullptr;
    if (wait == nullptr) return {};
    // An open call's row already says what it waits for.
    std::vector<std::string> notes{
        call.open ? "Blocked for " + duration_text(wait->duration)
                  : fmt::format("Waited {}: {}", duration_text(wait->duration), state_text(*wait))};
    if (!wait->stack.empty()) notes.front() += ", in " + frames_text(wait->stack);
    if (const auto& holder = wait->holder)
        notes.push_back(holder_note(holder->call, holder->thread, holder->stack));
    return notes;
}

Listing calls(const report::Report& report, const std::vector<report::CallRecord>& records, Listing listing) {
    const auto& slower_than = report.filters.slower_than;
    if (slower_than) listing.if_empty = fmt::format("No call over {} is here.", duration_text(*slower_than));
    for (const report::CallRecord& call : records) {
        if (slower_than && call.phases.total() <= *slower_than) continue;
        listing.entries.push_back({std::to_string(call.id),
                                   &call,
                                   {{direction_of(report, call.role) + open_call_label(call)},
                                    {call.peer},
                                    time_cell(call.phases.total())},
                                   call.phases,
                                   wait_notes(call)});
    }
    return listing;
}

Listing threads(const report::Report& report) {
    Listing listing{
        {"BLOCKED THREAD", "TID", "FOR"}, 2, "No thread is blocked, other than in waiting for work."};
    for (const report::BlockedThreadRecord& blocked : report.blocked_threads) {
        const std::string tid = std::to_string(blocked.thread.tid);
        listing.entries.push_back(
            {.key = tid,
             .subject = &blocked,
             .cells = {{label_of(blocked)},
                       {tid, blocked.thread.tid},
                       {blocked_time_text(blocked), time_cell(blocked.wait.duration).value}},
             .notes = blocked_thread_notes(blocked)});
    }
    return listing;
}

Listing files(const report::PeriodReport& period) {
    const report::Report& report = period.report;
    Listing listing{{"FILE, EXPORT, VOLUME OR USER", "CALLS/S", "ERR/S", "MAX", "TIME"},
                    4,
                    "No call named a file, a volume or a user."};
    const auto add = [&](const std::string& key, const std::string& name,
                         const report::ObjectFigures& figures, const report::StatusCounts& statuses) {
        const Cell time{share_text(figures.cost(), report.totals.time()),
                        static_cast<double>(figures.cost().count())};
        listing.entries.push_back({key,
                                   FileOrGroup{name, &figures, statuses},
                                   {{name},
                                    rate_cell(period, figures.calls),
                                    rate_cell(period, figures.errors),
                                    time_cell(figures.max),
                                    time},
                                   figures.phases,
                                   error_notes(statuses)});
    };
    for (const report::GroupRow& row : report.exports)
        add(output::export_label(row), output::export_label(row), row.figures, row.statuses);
    // The keys leave out the names, which come later.
    for (const report::GroupRow& row : report.volumes) {
        add(fmt::format("volume {}", row.id.value_or(0)), output::volume_label(row, report), row.figures,
            row.statuses);
    }
    for (const report::GroupRow& row : report.users)
        add(output::user_label(row), output::user_label(row), row.figures, row.statuses);
    for (const report::FileRow& row : report.files)
        add(row.file ? to_string(*row.file) : report::other_name, output::file_label(row, report),
            row.figures, {});
    return listing;
}

Listing whole_listing(const report::PeriodReport& period, View view) {
    const report::Report& report = period.report;
    switch (view) {
        case View::procedures: return procedures(period);
        case View::clients: return clients(period);
        case View::locks: return locks(period);
        case View::in_flight:
            return calls(report, report.in_flight,
                         {{"CALL IN FLIGHT", "PEER", "AGE"}, 2, "No call is in flight."});
        case View::slowest:
            return calls(report, report.slowest, {{"SLOWEST CALL", "PEER", "TOOK"}, 2, "No call has ended."});
        case View::threads: return threads(report);
        case View::files: return files(period);
    }
    return {};
}

bool mentions(const Entry& entry, const std::string& lower_case) {
    const auto has_it = [&](const std::string& text) {
        return absl::StrContains(absl::AsciiStrToLower(text), lower_case);
    };
    return std::ranges::any_of(entry.cells,
                               [&](const Cell& cell) { return !cell.value && has_it(cell.text); });
}

/// Figures fall, and names rise.
bool comes_before(const Cell& left, const Cell& right) {
    return left.value ? left.value > right.value : left.text < right.text;
}

}  // namespace

std::size_t Listing::position_of(const std::string& key) const {
    const auto found = std::ranges::find(entries, key, &Entry::key);
    return found == entries.end() ? 0 : static_cast<std::size_t>(found - entries.begin());
}

Listing listing_of(const State& state) {
    static const report::PeriodReport nothing_yet;
    Listing listing = whole_listing(state.shown ? *state.shown : nothing_yet, state.view);
    if (!state.shown) listing.if_empty = "Collecting the first second.";
    if (!state.filter.empty() && !listing.entries.empty()) {
        const std::string wanted = absl::AsciiStrToLower(state.filter);
        std::erase_if(listing.entries, [&](const Entry& entry) { return !mentions(entry, wanted); });
        listing.if_empty = "No row matches the filter. Esc clears it.";
    }
    const std::size_t column = listing.sorted_by = state.order().column.value_or(listing.sorted_by);
    std::ranges::stable_sort(listing.entries, comes_before,
                             [&](const Entry& entry) -> const Cell& { return entry.cells[column]; });
    if (state.order().is_reversed) std::ranges::reverse(listing.entries);
    return listing;
}

std::optional<Subject> find_subject(const report::PeriodReport& period, View view, const std::string& key) {
    for (const Entry& entry : whole_listing(period, view).entries) {
        if (entry.key == key) return entry.subject;
    }
    return view == View::in_flight ? find_subject(period, View::slowest, key) : std::nullopt;
}

}  // namespace rpcscope::top
