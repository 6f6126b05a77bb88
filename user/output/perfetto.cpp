#include "output/perfetto.h"

#include <absl/strings/str_join.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>

#include "output/captions.h"
#include "output/record_json.h"
#include "output/safe_text.h"
#include "output/summary_sections.h"
#include "report/units.h"

namespace rpcscope {
namespace {

// Viewers drop negative times, and a call can reach the host just before the trace starts.
constexpr Duration lead_in = std::chrono::seconds(1);
constexpr Duration instant(1);
// In the order of Role.
constexpr auto group_names =
    std::to_array<std::string_view>({"Calls served", "Calls made", "Calls on the wire", "Lock holders"});
constexpr std::size_t holder_group = group_names.size() - 1;

std::string microseconds(Duration time) {
    return fmt::format(FMT_COMPILE("{}.{:03}"), time.count() / 1000, time.count() % 1000);
}

std::string json_string(std::string_view text) {
    std::string out;
    append_json_string(out, text);
    return out;
}

std::string wait_args(const WaitRecord& wait) {
    std::string out = fmt::format(R"({{"tid":{},"count":{})", wait.tid, wait.count);
    if (wait.lock) out += R"(,"lock":)" + json_string(wait.lock->name);
    if (wait.system_call) out += R"(,"system_call":)" + json_string(*wait.system_call);
    if (!wait.stack.empty()) out += R"(,"stack":)" + json_string(absl::StrJoin(wait.stack, " > "));
    if (wait.holder) {
        out += R"(,"holder":)";
        append_json(out, wait.holder->thread);
    }
    return out + '}';
}

}  // namespace

void PerfettoOutput::start(const TraceStarted& started) {
    describer_ = Describer(started.min_wait);
    if (!origin_) origin_ = started.wall_time - lead_in;
}

void PerfettoOutput::on_call(const Call& call) {
    if (file().has_failed() || call.outcome == Outcome::replayed) return;
    const Duration start = call.wall_start - origin_.value_or(WallTime{});
    const Duration end = start + std::max(call.total(), instant);
    const std::optional<Track> track =
        start < Duration{} ? std::nullopt : track_for_call(call.id.role, start, end);
    if (!track) {
        ++calls_left_out_;
        return;
    }
    const Slice slice{*track, start, end};
    describer_.describe_call(call, record_);
    record_.waits.clear();  // Each has a slice of its own.
    std::string args;
    append_json(args, record_);
    write_slice(slice, "call", summary::label_of(record_.name), args);
    for (const Span& span : timeline_of(call)) write_span(span, slice);

    placed_[call.id.serial % max_remembered] = {call.id.serial, slice};
    while (const auto arrow = pending_.extract(call.id.serial)) write_arrow(slice, arrow.mapped().wait);
}

std::optional<PerfettoOutput::Track> PerfettoOutput::track_for_call(Role role, Duration start, Duration end) {
    std::vector<Duration>& ends = track_ends_[role];
    const auto free = std::find_if(ends.begin(), ends.end(), [&](Duration last) { return last < start; });
    const Track track{static_cast<std::size_t>(role), static_cast<std::size_t>(free - ends.begin())};
    if (track.number == max_tracks) return std::nullopt;
    if (free == ends.end()) {
        if (ends.empty()) write_name("process_name", track, group_names.at(track.group));
        write_name("thread_name", track, fmt::format("lane {}", track.number + 1));
        ends.emplace_back();
    }
    ends[track.number] = end;
    return track;
}

std::optional<PerfettoOutput::Track> PerfettoOutput::track_for_holder(const ThreadRef& thread) {
    if (const auto known = holder_tracks_.find(thread.tid); known != holder_tracks_.end()) {
        return Track{holder_group, known->second};
    }
    const Track track{holder_group, holder_tracks_.size()};
    if (track.number == max_tracks) return std::nullopt;
    if (track.number == 0) write_name("process_name", track, group_names[holder_group]);
    write_name("thread_name", track,
               fmt::format("{} ({})", thread.name ? *thread.name : "thread", thread.tid));
    holder_tracks_[thread.tid] = track.number;
    return track;
}

void PerfettoOutput::write_span(const Span& span, const Slice& call) {
    const Slice slice{call.track, call.start + span.offset, call.start + span.offset + span.duration};
    write_slice(slice, "phase", name_of(span.phase),
                span.wait != nullptr ? wait_args(describer_.describe_wait(*span.wait)) : "{}");
    if (span.wait != nullptr && (span.wait->holder || span.wait->awaited)) add_arrow(*span.wait, slice);
}

void PerfettoOutput::add_arrow(const Wait& wait, const Slice& slice) {
    const Arrow arrow{slice, wait.holder ? std::optional(wait.holder->thread) : std::nullopt};
    const CallRef* blocker = blocker_of(wait);
    if (blocker == nullptr) return write_arrow_from_thread(arrow);
    const PlacedCall& placed = placed_[blocker->serial % max_remembered];
    if (placed.serial == blocker->serial) return write_arrow(placed.slice, slice);
    if (pending_.size() == max_remembered)
        write_arrow_from_thread(pending_.extract(pending_.begin()).mapped());
    pending_.emplace(blocker->serial, arrow);
}

/// Each end is bound to the slice that it lies in, and an arrow cannot point back in time.
void PerfettoOutput::write_arrow(const Slice& from, const Slice& to) {
    const Duration arrival = to.end - instant;
    const Duration departure = std::min(std::max(arrival - instant, from.start), from.end - instant);
    if (departure > arrival) {
        ++arrows_left_out_;
        return;
    }
    const std::string flow = fmt::format(R"("cat":"blocking","name":"unblocks","id":{})", ++arrows_);
    write_event(from.track, fmt::format(R"("ph":"s",{},"ts":{})", flow, microseconds(departure)));
    write_event(to.track, fmt::format(R"("ph":"f","bp":"e",{},"ts":{})", flow, microseconds(arrival)));
}

/// For a holder that served no call, or whose call is not in the file.
void PerfettoOutput::write_arrow_from_thread(const Arrow& arrow) {
    const std::optional<Track> track = arrow.holder ? track_for_holder(*arrow.holder) : std::nullopt;
    if (!track) {
        ++arrows_left_out_;
        return;
    }
    const Duration time = std::max(arrow.wait.end - 2 * instant, Duration{});
    const Slice mark{*track, time, time + instant};
    write_slice(mark, "holder", "held the lock", "{}");
    write_arrow(mark, arrow.wait);
}

void PerfettoOutput::write_slice(const Slice& slice, std::string_view category, std::string_view name,
                                 std::string_view args) {
    write_event(slice.track,
                fmt::format(FMT_COMPILE(R"("ph":"X","cat":"{}","name":{},"ts":{},"dur":{},"args":{})"),
                            category, json_string(name), microseconds(slice.start),
                            microseconds(slice.end - slice.start), args));
}

void PerfettoOutput::write_name(std::string_view kind, const Track& track, std::string_view name) {
    write_event(track, fmt::format(R"("ph":"M","name":"{}","args":{{"name":{}}})", kind, json_string(name)));
}

/// Viewers treat id 0 as the idle task, and expect no two processes to share a thread id.
void PerfettoOutput::write_event(const Track& track, std::string_view members) {
    const std::size_t pid = track.group + 1;
    file().write(events_++ == 0 ? "{\"traceEvents\":[\n" : ",\n");
    file().write(
        fmt::format(FMT_COMPILE(R"({{"pid":{},"tid":{},{}}})"), pid, pid * 10'000 + track.number, members));
}

void PerfettoOutput::write_ending(const Report& report) {
    for (const auto& arrow : pending_) write_arrow_from_thread(arrow.second);
    if (events_ == 0) file().write("{\"traceEvents\":[");
    file().write(fmt::format(
        "\n],\"displayTimeUnit\":\"ns\",\n"
        R"("otherData":{{"subject":{},"time_zero":"{}","warning":{},"calls_left_out":{},"arrows_left_out":{}}}}})"
        "\n",
        json_string(subject_text(report)), timestamp_text(origin_.value_or(WallTime{})),
        json_string(loss_text(report)), calls_left_out_, arrows_left_out_));
}

}  // namespace rpcscope
