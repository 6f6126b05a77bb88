#include "top/details.h"

#include <fmt/core.h>

#include "base/units.h"
#include "output/captions.h"
#include "output/phase_style.h"
#include "output/text/summary_sections.h"
#include "report/diagnose/phrases.h"

namespace rpcscope::top {
namespace {

using namespace output::summary;

constexpr std::size_t max_sites = 4;

void add_phases(output::TextPage& page, const correlate::PhaseTimes& phases) {
    std::vector<correlate::Phase> present;
    std::ranges::copy_if(correlate::all_phases, std::back_inserter(present),
                         [&](correlate::Phase phase) { return phases[phase] > Duration{}; });
    if (present.empty()) return;
    sort_costliest_first(present, [&](correlate::Phase phase) { return phases[phase]; });
    page.breakdown(label("Time"), phases, present, output::TextPage::Amounts::durations);
}

/// Every frame, innermost first.
void add_stack(output::TextPage& page, std::string_view word, const report::StackNames& stack) {
    std::string text;
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame)
        text += (text.empty() ? "" : " < ") + *frame;
    if (!text.empty()) page.paragraph(text, label(word));
}

std::string worker_text(const report::ThreadRecord& thread, const std::optional<report::CallLink>& call) {
    if (!call) return report::findings::thread_text(thread);
    return fmt::format("{} from {}, on {}", report::findings::call_text(*call), call->peer,
                       report::findings::thread_text(thread));
}

std::string wait_text(const report::WaitRecord& wait) {
    std::string text = fmt::format("{}: {}", duration_text(wait.duration), state_text(wait));
    if (wait.lock) text += " at " + address_text(wait.lock->address);
    if (wait.count > 1) text += fmt::format(", in {} waits", count_text(wait.count));
    if (wait.phase == correlate::Phase::socket_queue) text += ", by the thread that had yet to read the call";
    return text;
}

/// The chain of holders comes before the stacks, which can fill the screen.
void add_wait(output::TextPage& page, std::string_view word, const report::WaitRecord& wait) {
    page.gap();
    page.paragraph(wait_text(wait), label(word));
    for (const report::WaitRecord* link = &wait; link != nullptr && link->lock;) {
        const auto& holder = link->holder;
        page.paragraph(holder ? worker_text(holder->thread, holder->call) : "not known", label("Held by"));
        if (!holder) break;
        link = holder->blocked_in ? &*holder->blocked_in : nullptr;
        page.paragraph(link != nullptr ? wait_text(*link) : std::string(name_of(holder->doing)),
                       label("  Doing"));
    }
    add_stack(page, "Stack", wait.stack);
    for (const report::HolderRecord* holder = wait.holder.get(); holder != nullptr;
         holder = holder->blocked_in ? holder->blocked_in->holder.get() : nullptr) {
        add_stack(page, holder->released ? "Released" : "Holder's", holder->stack);
    }
}

void add_statuses(output::TextPage& page, const report::StatusCounts& statuses) {
    std::vector<std::string> items;
    items.reserve(statuses.size());
    for (const auto& [status, count] : statuses) items.push_back(count_text(count) + ' ' + status);
    if (!items.empty()) page.list(label("Status"), items);
}

void add_figures(output::TextPage& page, const report::PeriodReport& period, const report::Figures& figures) {
    std::vector<std::string> calls = rates_of(period, figures);
    calls.push_back(count_text(figures.open) + " in flight");
    add_count(calls, figures.aborted, "aborted", "aborted");
    add_count(calls, figures.unanswered, "unanswered", "unanswered");
    add_count(calls, figures.resends, "resend");
    page.list(label("Calls"), calls);
    add_latency(page, figures.latency);
    add_phases(page, figures.phases);
    const auto byte_rate = [&](std::uint64_t bytes) {
        return bytes_text(static_cast<std::uint64_t>(period.report.per_second(bytes)));
    };
    page.list(label("Bytes"), {byte_rate(figures.request_bytes) + "/s of requests",
                               byte_rate(figures.reply_bytes) + "/s of replies"});
    add_statuses(page, figures.statuses);
}

std::vector<std::string> identity_of(const report::CallRecord& call, const report::Report& report) {
    std::vector<std::string> items{fmt::format("{} {}", name_of(call.transport), call.local)};
    if (call.xid) items.push_back(fmt::format("xid {:#010x}", *call.xid));
    if (call.rx) items.push_back(fmt::format("cid {:#x}, call {}", call.rx->cid, call.rx->call_number));
    if (call.uid) items.push_back(fmt::format("uid {}", *call.uid));
    if (call.object) items.push_back(output::call_subject(call, report));
    items.push_back(bytes_text(call.request_bytes) + " request");
    if (call.reply_bytes != 0) items.push_back(bytes_text(call.reply_bytes) + " reply");
    add_count(items, call.resends, "resend");
    return items;
}

std::vector<std::string> progress_of(const report::CallRecord& call) {
    const std::string total = duration_text(call.phases.total());
    std::vector<std::string> items{
        call.open && call.outcome == correlate::Outcome::open
            ? fmt::format("in flight for {}, now in {}", total, name_of(call.open->phase))
            : fmt::format("{} after {}", name_of(call.outcome), total)};
    if (call.status) items.push_back(*call.status);
    if (call.open && call.open->thread)
        items.push_back("on " + report::findings::thread_text(*call.open->thread));
    if (call.rx && call.rx->owed_by)
        items.push_back(fmt::format("the {} owes a packet", name_of(*call.rx->owed_by)));
    return items;
}

struct Details {
    output::TextPage& page;
    const report::PeriodReport& period;

    void operator()(const report::ProcedureRow* row) const {
        page.heading(label_of(row->name));
        add_figures(page, period, row->figures);
    }

    void operator()(const report::PeerRow* row) const {
        page.heading(row->address);
        add_figures(page, period, row->figures);
        std::vector<std::string> network = resend_notes(*row);
        if (network.empty() && row->round_trips.samples != 0)
            network.push_back("RTT " + duration_text(row->round_trips.mean()));
        add_count(network, row->transport.tcp_retransmits, "TCP retransmission");
        if (!network.empty()) page.list(label("Network"), network);
    }

    void operator()(const FileOrGroup& row) const {
        const report::ObjectFigures& figures = *row.figures;
        page.paragraph(row.label);
        page.list(label("Calls"), {count_text(figures.calls), counted(figures.errors, "error"),
                                   "up to " + duration_text(figures.max)});
        add_phases(page, figures.phases);
        page.list(label("Bytes"), {bytes_text(figures.request_bytes) + " of requests",
                                   bytes_text(figures.reply_bytes) + " of replies"});
        add_statuses(page, row.statuses);
    }

    void operator()(const report::LockRow* row) const {
        const report::LockFigures& figures = row->figures;
        page.heading(label_of(*row) + (row->lock ? " at " + address_text(row->lock->address) : ""));
        page.list(label("Waits"), {count_text(figures.waits), duration_text(figures.wait) + " in all",
                                   "up to " + duration_text(figures.max_wait),
                                   counted(figures.still_waiting, "thread") + " waiting now"});
        page.paragraph(fmt::format("{} by {} in all", counted(figures.calls_delayed, "call"),
                                   duration_text(figures.call_wait)),
                       label("Delayed"));
        add_sites("Held by", row->holders);
        add_sites("Waiter", row->waiters);
    }

    void add_sites(std::string_view word, const std::vector<report::LockSite>& sites) const {
        for (const report::LockSite& site : first(sites, max_sites)) {
            const std::string who =
                site.thread ? worker_text(*site.thread, site.call) : site.procedure.value_or("outside calls");
            page.gap();
            page.paragraph(
                fmt::format("{}: {} in {}", who, duration_text(site.wait), counted(site.waits, "wait")),
                label(word));
            add_stack(page, "  Stack", site.stack);
        }
        add_remainder(page, max_sites, sites.size());
    }

    void operator()(const report::CallRecord* call) const {
        page.heading(fmt::format("{} {} {}", label_of(call->name),
                                 call->role == correlate::Role::client ? "to" : "from", call->peer));
        page.list(label("Call"), identity_of(*call, period.report));
        if (!call->operations.empty()) page.list(label("Ops"), output::operation_items(*call));
        page.list(label("State"), progress_of(*call));
        add_phases(page, call->phases);
        const report::WaitRecord* current = call->open && call->open->wait ? &*call->open->wait : nullptr;
        if (current != nullptr) add_wait(page, "Waiting", *current);
        for (const report::WaitRecord& wait : call->waits) {
            const bool is_current =
                current != nullptr && wait.phase == current->phase && wait.stack == current->stack;
            if (!is_current) add_wait(page, "Waited", wait);
        }
    }

    void operator()(const report::BlockedThreadRecord* blocked) const {
        page.heading(worker_text(blocked->thread, blocked->call));
        if (blocked->began_before_trace) page.paragraph("It was already blocked when top started.");
        add_wait(page, "Waiting", blocked->wait);
    }
};

}  // namespace

std::vector<std::string> rates_of(const report::PeriodReport& period, const report::Figures& figures) {
    const report::Report& report = period.report;
    return {(report.estimate ? "about " : "") +
                rate_text(report.calls_per_second(figures.calls - figures.open)) + "/s",
            rate_text(report.per_second(figures.errors)) + " errors/s"};
}

void add_details(output::TextPage& page, const report::PeriodReport& period, const Subject& subject) {
    std::visit(Details{page, period}, subject);
}

void add_findings_page(output::TextPage& page, const report::PeriodReport& period) {
    const report::Report& report = period.report;
    if (report.findings.empty()) page.paragraph("No findings.");
    add_findings(page, report);
    add_loss_warning(page, report);
    add_undecoded_sockets(page, report);
    page.gap();
    add_resends(page, report);
    add_caveats(page, report);
}

void add_help(output::TextPage& page) {
    constexpr auto keys = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"1-7 Tab Left Right", "Switch view"},
        {"Up Down j k", "Select a row, or scroll; also PgUp, PgDn, Home and End"},
        {"Enter", "Open the row: its phases, waits, stacks and lock holders"},
        {"Esc", "Go back, or clear the filter"},
        {"s r", "Sort by the next column; reverse the order"},
        {"/", "List only the rows whose name or peer has this text"},
        {"p Space", "Pause the screen; tracing goes on"},
        {"f", "The findings in full, and what the tracer missed"},
        {"? h", "This help"},
        {"q", "Quit"},
    });
    page.heading("KEYS");
    for (const auto& [names, meaning] : keys) page.paragraph(meaning, fmt::format("{:<20}", names));
    page.gap();
    page.paragraph(
        "Rates and percentiles cover the calls that ended in the time shown at the top right. "
        "TIME, the bars and the findings count the calls in flight too.");
    page.gap();
    std::vector<std::string> letters;
    letters.reserve(correlate::all_phases.size());
    for (const correlate::Phase phase : correlate::all_phases)
        letters.push_back(fmt::format("{} {}", output::style_of(phase).letter, name_of(phase)));
    page.list(label("Phases"), letters);
}

}  // namespace rpcscope::top
