#include "output/json/perfetto.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/units.h"
#include "output/captions.h"
#include "output/json/record_json.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output {
namespace {

// Viewers drop negative times, and a call can reach the host just before the trace starts.
constexpr Duration lead_in = std::chrono::seconds(1);
constexpr Duration instant(1);
// In the order of Role.
constexpr auto group_names =
    std::to_array<std::string_view>({"Calls served", "Calls made", "Calls on the wire", "Lock holders"});
constexpr std::size_t holder_group = group_names.size() - 1;

Thousandths microseconds(Duration time) {
    return {time.count()};
}

void add_wait_args(JsonWriter& json, const report::WaitRecord& wait) {
    json.add("tid", wait.tid);
    json.add("count", wait.count);
    if (wait.lock) json.add("lock", wait.lock->name);
    json.add_if("system_call", wait.system_call);
    if (!wait.stack.empty()) json.add("stack", absl::StrJoin(wait.stack, " > "));
    if (wait.holder) json.add("holder", wait.holder->thread);
}

}  // namespace

void PerfettoOutput::start(const TraceStarted& started) {
    describer_ = report::Describer(started.min_wait);
    if (!origin_) origin_ = started.wall_time - lead_in;
}

void PerfettoOutput::on_call(const correlate::Call& call) {
    if (file().has_failed() || call.outcome == correlate::Outcome::replayed) return;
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
    write_slice(slice, "call", summary::label_of(record_.name),
                [&](JsonWriter& json) { add_members(json, record_); });
    for (const report::Span& span : report::timeline_of(call)) write_span(span, slice);

    placed_[call.id.serial % max_remembered] = {call.id.serial, slice};
    while (const auto arrow = pending_.extract(call.id.serial)) write_arrow(slice, arrow.mapped().wait);
}

std::optional<PerfettoOutput::Track> PerfettoOutput::track_for_call(correlate::Role role, Duration start,
                                                                    Duration end) {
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

std::optional<PerfettoOutput::Track> PerfettoOutput::track_for_holder(const correlate::ThreadRef& thread) {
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

void PerfettoOutput::write_span(const report::Span& span, const Slice& call) {
    const Slice slice{call.track, call.start + span.offset, call.start + span.offset + span.duration};
    write_slice(slice, "phase", name_of(span.phase), [&](JsonWriter& json) {
        if (span.wait != nullptr) add_wait_args(json, describer_.describe_wait(*span.wait));
    });
    if (span.wait != nullptr && (span.wait->holder || span.wait->awaited)) add_arrow(*span.wait, slice);
}

void PerfettoOutput::add_arrow(const correlate::Wait& wait, const Slice& slice) {
    const Arrow arrow{slice, wait.holder ? std::optional(wait.holder->thread) : std::nullopt};
    const correlate::CallRef* blocker = report::blocker_of(wait);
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
    ++arrows_;
    for (const bool is_start : {true, false}) {
        write_event((is_start ? from : to).track, is_start ? "s" : "f", [&](JsonWriter& json) {
            if (!is_start) json.add("bp", "e");
            json.add("cat", "blocking");
            json.add("name", "unblocks");
            json.add("id", arrows_);
            json.add("ts", microseconds(is_start ? departure : arrival));
        });
    }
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
    write_slice(mark, "holder", "held the lock", [](JsonWriter& /*json*/) {});
    write_arrow(mark, arrow.wait);
}

void PerfettoOutput::write_slice(const Slice& slice, std::string_view category, std::string_view name,
                                 AddMembers add_args) {
    write_event(slice.track, "X", [&](JsonWriter& json) {
        json.add("cat", category);
        json.add("name", name);
        json.add("ts", microseconds(slice.start));
        json.add("dur", microseconds(slice.end - slice.start));
        json.add("args", [&] { add_args(json); });
    });
}

void PerfettoOutput::write_name(std::string_view kind, const Track& track, std::string_view name) {
    write_event(track, "M", [&](JsonWriter& json) {
        json.add("name", kind);
        json.add("args", [&] { json.add("name", name); });
    });
}

/// Viewers treat id 0 as the idle task, and expect no two processes to share a thread id.
void PerfettoOutput::write_event(const Track& track, std::string_view type, AddMembers add_rest) {
    const std::size_t pid = track.group + 1;
    // An event to a line, since a reader that falls behind loses whole lines.
    line_ = events_++ == 0 ? "{\"traceEvents\":[\n" : ",\n";
    JsonWriter json(line_);
    json.write([&] {
        json.add("pid", pid);
        json.add("tid", pid * 10'000 + track.number);
        json.add("ph", type);
        add_rest(json);
    });
    file().write(line_);
}

void PerfettoOutput::write_ending(const report::Report& report) {
    for (const auto& arrow : pending_) write_arrow_from_thread(arrow.second);
    if (events_ == 0) file().write("{\"traceEvents\":[");
    line_ = "\n],\"displayTimeUnit\":\"ns\",\n\"otherData\":";
    JsonWriter json(line_);
    json.write([&] {
        json.add("subject", subject_text(report));
        json.add("time_zero", timestamp_text(origin_.value_or(WallTime{})));
        json.add("warning", loss_text(report));
        json.add("calls_left_out", calls_left_out_);
        json.add("arrows_left_out", arrows_left_out_);
    });
    file().write(line_ + "}\n");
}

}  // namespace rpcscope::output
