#include "output/html/html_output.h"

#include <fmt/core.h>

#include "assets.h"
#include "base/units.h"
#include "output/captions.h"
#include "output/flame/call_flame.h"
#include "output/flame/flame_svg.h"
#include "output/html/sections.h"
#include "output/markup.h"
#include "output/phase_style.h"

namespace rpcscope::output {
namespace {

using html::max_sentence_width;

constexpr std::size_t max_notes = 10;
/// What the sections may take together. The rest of the 3 MB is for styles, scripts and overshoot.
constexpr std::size_t max_section_bytes = 2'900'000;
constexpr std::size_t max_heat_call_bytes = 700'000;

struct Section {
    std::string_view id;
    std::string_view heading;
    std::string explanation;
    Markup body;
    std::string caution;
};

Fields phase_fields(const report::Report& report, correlate::Phase phase) {
    const auto has_it = [&](const report::ProcedureRow& row) {
        return row.figures.phases[phase] > Duration{};
    };
    return {{"name", name_of(phase)},
            {"colour", colour_text(style_of(phase).rgb)},
            {"colour_on_dark", colour_text(style_of(phase).rgb_on_dark)},
            {"is_used", std::ranges::any_of(report.procedures, has_it)}};
}

Markup notes(const report::Report& report, const report::ProcedureTable& flame) {
    std::vector<Fields> items;
    const auto add = [&](const std::string& text) { items.push_back({{"note", text, max_sentence_width}}); };
    for (const auto& [miss, count] : report.quality.missed.described()) {
        if (count != 0) add(fmt::format("{}: {}", miss.meaning, count_text(count)));
    }
    if (flame.overflows() != 0) {
        add("calls and waits with no frame of their own in the flame graph: " +
            count_text(flame.overflows()));
    }
    for (const SocketUndecoded& socket : first(report.quality.undecoded_sockets, max_notes)) {
        add(fmt::format("not decoded: {} of {} on {}", bytes_text(socket.bytes),
                        content_text(socket).value_or("something other than RPC"),
                        to_string(socket.flow.local)));
    }
    for (const Module& module : first(report.quality.modules_without_symbols, max_notes)) {
        add("no symbols for " + module.path);
    }
    if (const std::string text = inference_text(report); !text.empty()) add(text);
    return items.empty() ? Markup() : render(assets::notes_mustache, {{"notes", items}});
}

std::string lock_caution(const report::Filters& filters) {
    if (filters.selects_calls()) {
        return "The filters apply only to Delay and Calls. Waits, Longest, Waiters and Holders count every "
               "thread, whatever it was serving.";
    }
    return filters.slower_than ? "--slower-than does not apply to this table." : "";
}

Markup page(const report::Report& report, const Markup& heading, std::vector<Section> sections) {
    std::erase_if(sections, [](const Section& section) { return section.body.text.empty(); });
    const auto section_fields = [](const Section& section) -> Fields {
        return {{"id", section.id},
                {"heading", section.heading},
                {"explanation", section.explanation, max_sentence_width},
                {"caution", section.caution},
                {"body", section.body}};
    };
    return render(assets::page_mustache,
                  {{"subject", subject_text(report)},
                   {"top", heading},
                   {"phases", list_of(correlate::all_phases,
                                      [&](correlate::Phase phase) { return phase_fields(report, phase); })},
                   {"sections", list_of(sections, section_fields)},
                   {"css", Markup{std::string(assets::report_css)}},
                   {"script", Markup{std::string(assets::report_js) + std::string(assets::heat_map_js)}}});
}

}  // namespace

void HtmlOutput::start(const TraceStarted& started) {
    if (!std::exchange(has_started_, true)) calls_ = report::NotableCalls(started.wall_time);
}

void HtmlOutput::on_call(const correlate::Call& call) {
    if (call.outcome == correlate::Outcome::replayed) return;
    procedures_.add(call);
    calls_.add(call);
}

void HtmlOutput::write_ending(const report::Report& report) {
    const html::CallLists calls(report, calls_);
    const std::optional<Duration>& limit = report.filters.slower_than;
    const std::string only = limit ? " Only calls slower than " + duration_text(*limit) + "." : "";
    const Markup heading = html::heading(report);
    std::vector<Section> sections{
        {"findings", "Findings", "", html::findings(report)},
        {"procedures", "Procedures", "A heading sorts its table.", html::procedure_table(report)},
        {"peers", "Peers", "", html::peer_table(report)},
        {"exports", "Exports", "", html::export_table(report)},
        {"volumes", "Volumes", "", html::volume_table(report)},
        {"files", "Files", "", html::file_table(report)},
        {"users", "Users", "", html::user_table(report)},
        {"locks", "Locks", "Delay is the waiting that held up calls.", html::lock_table(report, calls.shown),
         lock_caution(report.filters)},
        {"typical", "Median and p99", "What an ordinary call and a slow one spend their time on." + only,
         html::typical_table(typical_calls(procedures_, report.role))},
        {"in-flight", "Calls in flight",
         "Latency by how many calls were open when each arrived. A rate is given for a level that held for a "
         "tenth of the time; it is not the throughput of the trace.",
         html::concurrency_table(report)},
        {"slowest", "Slowest calls",
         "Waits are at their true times; the other phases fill the gaps in their usual order.",
         html::call_lists(report, calls)},
        {"notes", "Not seen", "", notes(report, procedures_)}};

    // The two pictures can leave out detail, so they share the room that is left.
    std::size_t taken = heading.text.size() + html::max_heat_cell_bytes;
    for (const Section& section : sections) taken += section.body.text.size();
    const std::size_t room = max_section_bytes - std::min(taken, max_section_bytes);
    const FlameNode root = call_flame(procedures_, report);
    const Markup flame =
        root.children.empty() ? Markup() : flame_element(root, std::min(max_flame_bytes, room / 2));
    const std::size_t heat_room = std::min(max_heat_call_bytes, room - std::min(flame.text.size(), room));
    const report::HeatMap* heat = calls_.heat_map(report.role);
    sections.insert(
        sections.begin() + 1,
        {{"over-time", "Latency over time",
          "Calls by when they began. A cell has the colour of its main phase; stronger means more calls." +
              only,
          heat == nullptr ? Markup() : html::heat_map(*heat, report, calls, heat_room)},
         {"flame-graph", "Flame graph", "Width is time, summed over calls." + only, flame}});
    file().write(page(report, heading, std::move(sections)).text + '\n');
}

}  // namespace rpcscope::output
