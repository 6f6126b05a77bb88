#include "source/live/live_source.h"

#include <sys/utsname.h>

#include <algorithm>
#include <exception>
#include <thread>

#include "source/live/clock.h"
#include "source/live/late_senders.h"
#include "source/live/probes.h"
#include "source/live/procfs.h"
#include "source/live/quota_watch.h"
#include "source/live/socket_watch.h"
#include "source/live/task_decoder.h"
#include "source/live/traffic_decoder.h"

namespace rpcscope::source {
namespace {

using namespace std::chrono_literals;

// A send is placed at its entry, so this is the longest send that is in order without being held for.
constexpr Duration reorder_window = 100ms;
constexpr std::size_t most_events_held = 64 * 1024;
// Sockets and control groups are looked at this often, and less often where that takes long.
constexpr Duration shortest_look_interval = 500ms;
constexpr Duration longest_look_interval = 5s;
constexpr int interval_per_look_time = 100;

TraceStarted describe_start(const LiveSettings& settings) {
    utsname machine{};
    uname(&machine);
    return {monotonic_now(),
            std::chrono::system_clock::now(),
            SourceKind::live,
            machine.nodename,
            machine.release,
            settings.min_wait,
            settings.profile ? sample_period : Duration{}};
}

template <typename Record>
const Record& as(std::span<const std::uint8_t> bytes) {
    return *reinterpret_cast<const Record*>(bytes.data());
}

class ProbeSource final : public LiveSource {
  public:
    ProbeSource(const LiveSettings& settings, EventSink& sink)
        : events_(sink, most_events_held),
          tasks_(settings.symbols, events_),
          probes_({settings.min_wait, settings.buffer_bytes, settings.max_connections, settings.profile},
                  [this](std::span<const std::uint8_t> bytes) { return take_record(bytes); }) {
        const TraceStarted start = describe_start(settings);
        started_ = start.time;
        sink.on_event(start);
    }

    void add_targets(const Targets& targets) override {
        for (const ProcessIdentity& process : targets.by_pid) add_target(process, {});
        // The names first, so that no process can start between the search and the watch.
        for (const std::string& name : targets.names) probes_.follow_name(name);
        for (const ProcessIdentity& process : targets.named_processes()) {
            if (!is_tracing(process.pid)) add_target(process, {.follow_children = true, .by_name = true});
        }
    }

    void add_command(std::uint32_t pid) override {
        add_target(ProcessIdentity::of(pid), {.follow_children = true});
    }

    void add_target(const ProcessIdentity& process, const target& kind) {
        if (!process.is_running()) return;
        const Time now = monotonic_now();
        tasks_.add_process(process.pid, kind.follow_children && !kind.by_name, now);
        // The ports first, so that a call whose read is seen has had its arrival seen too.
        look_around(now, SocketWatch::Occasion::new_target);
        probes_.add_target(process.pid, kind);
        // The probes forget a target as it exits, but only one that they knew by then.
        if (!process.is_running()) {
            probes_.remove_target(process.pid);
            return tasks_.end_process(process.pid, now);
        }
        // Threads are taken for blocked since `now`; the probes correct that for any that wake.
        tasks_.snapshot(process.pid, now);
    }

    [[nodiscard]] std::vector<std::uint32_t> traced_processes() const override {
        return tasks_.running_processes();
    }
    [[nodiscard]] bool is_tracing(std::uint32_t pid) const override { return tasks_.is_running(pid); }

    bool poll() override {
        const Time now = monotonic_now();
        const bool drained = drain(now);
        // After the drain, so that what lies unread has had its arrival seen.
        if (now >= next_look_) look_around(now);
        if (drained && lost_seen_ != lost_at_reconciliation_ && now >= next_reconciliation_)
            reconcile_targets(now);
        events_.release_until(
            std::max(started_, late_senders_.hold(drained ? now : latest_record_) - reorder_window));
        return drained;
    }

    void finish() override {
        const Time end = monotonic_now();
        end_ = end;
        drain(end);
        look_around(end);
        await_sends_in_progress(end);
        const std::vector<thread> threads = probes_.threads();
        drain(monotonic_now());
        for (const thread& state : threads) {
            if (state.futex_address != 0) tasks_.look_at_owner(state.pid, state.tid, end);
            if (state.lost_records != 0) tasks_.note_lost_records(state.pid, state.tid, end);
        }
        for (const socket_summary& socket : probes_.sockets()) traffic_.report_undecoded(socket, end);
        events_.release_until(end);
    }

  private:
    void look_around(Time now, SocketWatch::Occasion occasion = SocketWatch::Occasion::routine) {
        const Time began = monotonic_now();
        const std::vector<std::uint32_t> pids = tasks_.running_processes();
        sockets_.look(pids, now, occasion);
        std::vector<QuotaWatch::Member> members;
        members.reserve(pids.size());
        for (const std::uint32_t pid : pids)
            members.push_back({pid, procfs::read_file(procfs::process_directory(pid) + "/cgroup")});
        for (CpuThrottled& throttled : quotas_.look(members, now)) events_.add(std::move(throttled));
        next_look_ = now + std::clamp((monotonic_now() - began) * interval_per_look_time,
                                      shortest_look_interval, longest_look_interval);
    }

    // The record of a process's start or exit may have been among those lost, but the probes' own list is
    // right.
    void reconcile_targets(Time now) {
        lost_at_reconciliation_ = lost_seen_;
        next_reconciliation_ = now + 1s;
        for (const std::uint32_t pid : tasks_.running_processes()) {
            if (!probes_.has_target(pid)) tasks_.end_process(pid, now);
        }
        for (const std::uint32_t pid : probes_.targets()) {
            if (!is_tracing(pid)) tasks_.add_process(pid, false, now);
        }
    }

    // A client can have its reply, and end the trace, before the thread that sent it has run again.
    void await_sends_in_progress(Time end) {
        const auto is_finishing_send = [&](const thread& state) {
            const bool asleep = state.off_cpu != 0 && state.asleep != 0 && state.woken_at < state.left_at;
            return state.io_entered != 0 && probe_time(state.io_entered) <= end && state.io_outbound != 0 &&
                   state.io_kernel_socket != 0 && !asleep;
        };
        while (monotonic_now() < end + 1s && std::ranges::any_of(probes_.threads(), is_finishing_send)) {
            drain(monotonic_now());
            std::this_thread::sleep_for(1ms);
        }
    }

    // A busy target can refill the ring as fast as it is read, so a drain stops at what was there at `now`.
    bool drain(Time now) {
        drain_until_ = now;
        const std::uint64_t lost_before = probes_.counter(COUNTER_LOST_RECORDS);
        const bool emptied = probes_.drain();
        if (handler_error_) std::rethrow_exception(handler_error_);
        note_losses(static_cast<std::uint32_t>(lost_before), now);
        report_growth(Miss::lost_events, probes_.skipped_runs(), now);
        report_growth(Miss::unreadable_buffers, probes_.counter(COUNTER_UNREADABLE_BUFFERS), now);
        report_growth(Miss::table_overflows,
                      probes_.counter(COUNTER_TABLE_OVERFLOWS) + tasks_.symbol_overflows(), now);
        return emptied || monotonic_now() - latest_record_ < poll_interval;
    }

    void report_growth(Miss what, std::uint64_t total, Time now) {
        if (total > reported_[what]) events_.add(Missed{std::min(now, end_), what, total - reported_[what]});
        reported_[what] = total;
    }

    void note_losses(std::uint32_t lost_so_far, Time time) {
        const auto newly_lost = static_cast<std::int32_t>(lost_so_far - lost_seen_);
        if (newly_lost <= 0) return;
        lost_seen_ = lost_so_far;
        traffic_.note_loss(time);
        // What was lost came after the last record that got through. If that is past the end, so is the loss.
        if (latest_record_ > end_) return;
        events_.add(Missed{std::min(time, end_), Miss::lost_events, static_cast<std::uint64_t>(newly_lost)});
    }

    // An exception must not pass through libbpf, which is C.
    bool take_record(std::span<const std::uint8_t> bytes) noexcept {
        const auto& header = as<record_header>(bytes);
        const Time time = probe_time(header.time);
        try {
            note_losses(header.lost_so_far, time);
            decode(bytes);
        } catch (...) {
            handler_error_ = std::current_exception();
        }
        latest_record_ = std::max(latest_record_, time);
        return !handler_error_ && time <= drain_until_ + poll_interval;
    }

    void decode(std::span<const std::uint8_t> bytes) {
        const auto& header = as<record_header>(bytes);
        if (header.thread_lost_records != 0) {
            const bool is_message = header.kind == RECORD_STREAM_MESSAGE || header.kind == RECORD_DATAGRAM ||
                                    header.kind == RECORD_RX_DATAGRAM;
            tasks_.note_lost_records(
                header.pid, header.tid,
                probe_time(is_message ? as<message_record>(bytes).last_entered : header.time));
        }
        late_senders_.note(header);
        switch (header.kind) {
            case RECORD_STREAM_MESSAGE:
            case RECORD_RX_DATAGRAM:
            case RECORD_DATAGRAM: return traffic_.on_message(as<message_record>(bytes));
            case RECORD_SEGMENT_ARRIVED: return traffic_.on_segment(as<segment_record>(bytes));
            case RECORD_DATAGRAM_ARRIVED:
                return traffic_.on_datagram_arrival(as<datagram_arrival_record>(bytes));
            case RECORD_SEND_STALLED:
            case RECORD_SEND_DRAINED:
            case RECORD_SEND_RESUMED:
            case RECORD_SOCKET_DROPPED:
            case RECORD_STREAM_GAP:
            case RECORD_RETRANSMIT:
            case RECORD_SOCKET_CLOSING: return traffic_.on_socket(as<socket_record>(bytes));
            case RECORD_SOCKET_DESTROYED: return take_destroyed(as<socket_record>(bytes));
            case RECORD_PREEMPTED_IN_SEND:
            case RECORD_PREEMPTED: return tasks_.on_preempted(header);
            case RECORD_WAIT_TARGET: return tasks_.on_wait_target(as<wait_target_record>(bytes));
            case RECORD_BLOCKED:
            case RECORD_SAMPLE:
            case RECORD_WAKE: return tasks_.on_stack(as<stack_record>(bytes));
            case RECORD_RESUMED: return tasks_.on_resumed(as<resume_record>(bytes));
            default: return tasks_.on_task(as<task_record>(bytes));
        }
    }

    // Its totals are no longer in the probes' map, so they count even if it went just after the end.
    void take_destroyed(const socket_record& record) {
        if (probe_time(record.header.time) > end_) return traffic_.report_undecoded(record.summary, end_);
        traffic_.on_socket(record);
    }

    ReorderBuffer events_;
    TaskDecoder tasks_;
    TrafficDecoder traffic_{events_};
    Probes probes_;
    SocketWatch sockets_{probes_, traffic_, events_};
    QuotaWatch quotas_{MountTable(procfs::read_file("/proc/self/mountinfo"))};

    LateSenders late_senders_;

    Time started_{};
    Time end_ = Time::max();
    Time next_look_{};
    Time next_reconciliation_{};
    Time drain_until_{};
    Time latest_record_{};
    std::uint32_t lost_seen_ = 0;
    std::uint32_t lost_at_reconciliation_ = 0;
    MissCounts reported_;
    std::exception_ptr handler_error_;
};

}  // namespace

std::unique_ptr<LiveSource> LiveSource::attach(const LiveSettings& settings, EventSink& sink) {
    return std::make_unique<ProbeSource>(settings, sink);
}

}  // namespace rpcscope::source
