#include "source/live/live_source.h"

#include <sys/utsname.h>

#include <algorithm>
#include <map>
#include <thread>

#include "base/failure.h"
#include "base/stop_signals.h"
#include "source/live/call_sorter.h"
#include "source/live/clock.h"
#include "source/live/late_senders.h"
#include "source/live/name_watch.h"
#include "source/live/window_keeper.h"

namespace rpcscope::source {
namespace {

using namespace std::chrono_literals;

// A send is placed at its entry, so this is the longest send that is in order without being held for.
constexpr Duration reorder_window = 100ms;
constexpr Duration longest_in_journal = 2 * RecordPump::round_interval;
constexpr Duration reorder_window_after_journals = reorder_window - longest_in_journal;
constexpr Duration longest_snapshot_when_stopping = 1s;
constexpr int proc_thrift = 100;
constexpr int proc_thrift_under_budget = 400;
constexpr std::size_t most_events_held = 64 * 1024;

TraceStarted describe_start(const ProbeSettings& settings) {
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

// A sample tells which call it is of only while that call is open in the correlator.
Duration longest_ordinary_call(const ProbeSettings& settings) {
    return settings.profile ? Duration{} : std::min(settings.min_wait, CallSummary::shortest_long_pause);
}

class ProbeSource final : public LiveSource {
  public:
    ProbeSource(const LiveSettings& settings, EventSink& sink)
        : latest_stall_(settings.budget ? settings.latest_stall : nullptr),
          events_(sink, most_events_held),
          probes_(settings.probes),
          tasks_(settings.symbols, std::bind_front(&Probes::describe_place, &probes_), events_),
          traffic_(events_, probes_.hooks(), settings.file_handles),
          sorter_(tasks_, traffic_, events_, longest_ordinary_call(settings.probes)),
          unsealer_(probes_, settings.probes.allows_uprobes),
          pump_(probes_, !settings.budget, [this] { keeper_.wake(); }),
          keeper_(probes_, pump_, proc_, unsealer_, settings.budget) {
        const TraceStarted start = describe_start(settings.probes);
        started_ = start.time;
        sink.on_event(start);
    }

    // Each of the two calls the other.
    ~ProbeSource() override { pump_.stop(); }

    void start(const Targets& targets) override {
        pump_.start();
        // The names first, so that no process can start between the search and the watch.
        for (const std::string& name : targets.names) probes_.follow_name(name);
        std::vector<NewTarget> all;
        all.reserve(targets.by_pid.size());
        for (const ProcessIdentity& process : targets.by_pid) all.push_back({process, {}});
        add_targets(std::move(all));
        if (!targets.names.empty()) {
            targets_ = targets;
            names_.emplace(probes_, targets);
            review_names();
            names_->start();
        }
        proc_.start(latest_stall_ ? proc_thrift_under_budget : proc_thrift);
        unsealer_.start(trusted_processes());
        keeper_.start();
    }

    void add_command(std::uint32_t pid) override {
        add_targets({{ProcessIdentity::of(pid), {.follow_children = true}}});
    }

    [[nodiscard]] std::vector<std::uint32_t> traced_processes() const override {
        return tasks_.running_processes();
    }
    [[nodiscard]] std::vector<std::uint32_t> trusted_processes() const override {
        std::vector<std::uint32_t> pids = tasks_.running_processes();
        std::erase_if(pids, [&](std::uint32_t pid) { return tasks_.is_guest(pid); });
        return pids;
    }
    [[nodiscard]] bool is_tracing(std::uint32_t pid) const override { return tasks_.is_running(pid); }
    std::vector<std::string> take_warnings() override {
        std::vector<std::string> warnings = unsealer_.take_warnings();
        if (names_) std::ranges::move(names_->take_warnings(), std::back_inserter(warnings));
        return warnings;
    }

    bool poll() override {
        const Time now = monotonic_now();
        bool has_more = true;
        while (has_more && monotonic_now() < now + poll_interval) has_more = take_batch();
        if (names_) review_names();
        take_news();
        unsealer_.keep_up();
        if (now >= next_skip_count_) count_skips(now);
        if (!has_more && has_lost_records_ && now >= next_reconciliation_) reconcile_targets(now);
        events_.release_until(
            std::max(started_, late_senders_.hold(complete_until_) - reorder_window_after_journals));
        if (latest_stall_) keeper_.note_stall(latest_stall_());
        return !has_more;
    }

    void finish() override {
        names_.reset();
        keeper_.stop();
        proc_.stop();
        const Time end = end_ = monotonic_now();
        count_skips(end);
        events_.end_at(end);
        proc_.look_now(end, SocketWatch::Occasion::routine);
        const bool is_traced = !probes_.window_closed_at();
        if (is_traced) await_sends_in_progress(end);
        const std::vector<thread> threads = probes_.threads();
        take_batches_until(monotonic_now());
        sorter_.stop();
        take_news();
        traffic_.complete_until(monotonic_now() + reorder_window);
        for (const thread& state : threads) {
            if (is_traced && state.futex_address != 0) tasks_.look_at_owner(state.pid, state.tid, end);
        }
        for (const socket_summary& socket : probes_.sockets()) traffic_.report_undecoded(socket, end);
        count_symbol_overflows();
        events_.release_until(end);
    }

  private:
    struct NewTarget {
        ProcessIdentity process;
        target kind;
        bool is_guest = false;
    };

    void add_targets(std::vector<NewTarget> all) {
        std::erase_if(all, [](const NewTarget& added) { return !added.process.is_running(); });
        const Time began = monotonic_now();
        for (const auto& [process, kind, is_guest] : all) {
            if (is_guest) tasks_.take_as_guest(process.pid);
            tasks_.add_process(process.pid, kind.follow_children && !kind.by_name, began);
        }
        // The ports first, so that a call whose read is seen has had its arrival seen too.
        proc_.set_targets(tasks_.running_processes());
        if (!all.empty()) proc_.look_now(began, SocketWatch::Occasion::new_target);
        const Time now = monotonic_now();
        for (const NewTarget& added : all) add_to_probes(added);
        std::vector<std::uint32_t> gone;
        for (const NewTarget& added : all) {
            const std::uint32_t pid = added.process.pid;
            // The probes forget a target as it exits, but only one that they knew by then.
            if (!added.process.is_running() || !probes_.has_target(pid)) {
                gone.push_back(pid);
            } else if (!is_time_running_out() || monotonic_now() < now + longest_snapshot_when_stopping) {
                // Threads are taken for blocked since `now`; the probes correct that for any that wake.
                tasks_.snapshot(pid, now);
            }
        }
        drop_targets(std::move(gone));
    }

    void add_to_probes(const NewTarget& added) {
        try {
            probes_.add_target(added.process.pid, added.kind);
        } catch (const Failure&) {
            // The probes have just given the last slot to another.
            if (!added.kind.by_name) throw;
            events_.add(Missed{monotonic_now(), Miss::passed_over_processes});
        }
    }

    /// Each ends once its last records have been taken.
    void drop_targets(std::vector<std::uint32_t> pids) {
        if (pids.empty()) return;
        std::ranges::sort(pids);
        probes_.remove_targets(pids);
        for (const std::uint32_t pid : pids) dropped_at_[pid] = monotonic_now();
    }

    void end_dropped_targets() {
        std::erase_if(dropped_at_, [&](const auto& entry) {
            const auto& [pid, time] = entry;
            if (time >= complete_until_) return false;
            if (!tasks_.is_running(pid) || probes_.has_target(pid)) return true;
            tasks_.end_process(pid, time);
            unsealer_.note_change(pid);
            return true;
        });
    }

    void review_names() {
        std::vector<std::uint32_t> traced = tasks_.running_processes();
        std::erase_if(traced, [&](std::uint32_t pid) { return dropped_at_.contains(pid); });
        NameWatch::Changes changes = names_->review(traced, monotonic_now());
        if (changes.passed_over != 0)
            events_.add(Missed{monotonic_now(), Miss::passed_over_processes, changes.passed_over});
        drop_targets(std::move(changes.to_drop));
        std::vector<NewTarget> all;
        for (const Candidate& named : changes.to_add) {
            const std::optional<ProcessIdentity> process = targets_.identify_named(named.pid);
            if (!process || dropped_at_.contains(named.pid)) continue;
            // The children of the others wait for a search, so that they stay within their user's share.
            const target kind{.follow_children = named.standing == Standing::root, .by_name = true};
            all.push_back({*process, kind, named.standing == Standing::guest});
        }
        if (all.empty()) return;
        add_targets(all);
        for (const NewTarget& added : all) note_new_program(added.process.pid);
    }

    /// The search for a uprobe's place reads the program, outside the limits that hold for guests.
    void note_new_program(std::uint32_t pid) {
        if (!tasks_.is_guest(pid)) unsealer_.note_change(pid);
    }

    void count_symbol_overflows() {
        const symbols::SymbolOverflows now = tasks_.symbol_overflows();
        const symbols::SymbolOverflows before = std::exchange(symbol_overflows_, now);
        const auto count = [&](Miss what, std::uint64_t more) {
            if (more != 0) events_.add(Missed{std::min(monotonic_now(), end_), what, more});
        };
        count(Miss::table_overflows, now.evicted_processes - before.evicted_processes + now.dropped_mappings -
                                         before.dropped_mappings);
        count(Miss::symbol_limits, now.limits_reached - before.limits_reached);
    }

    /// False if there was none.
    bool take_batch() {
        std::optional<RecordPump::Batch> batch = pump_.take();
        if (!batch) return false;
        for (Event& note : batch->notes) take_note(std::move(note));
        for_each_record(batch->records, [this](record_header& header) { take_record(header); });
        pump_.give_back(std::move(batch->records));
        complete_until_ = batch->complete_until;
        // No journal is fetched while the tracer is behind, but what is held back must keep up with the rest.
        sorter_.complete_until(std::max(complete_until_, batch->read_until - 2 * longest_in_journal));
        count_symbol_overflows();
        end_dropped_targets();
        return true;
    }

    void count_skips(Time now) {
        next_skip_count_ = now + 1s;
        const std::uint64_t skips = std::max(skips_, probes_.other_skips());
        if (const std::uint64_t more = skips - std::exchange(skips_, skips))
            events_.add(Missed{now, Miss::skipped_probes, more});
    }

    void take_batches_until(Time time) {
        while (complete_until_ < time) {
            if (take_batch()) continue;
            pump_.hurry();
            std::this_thread::sleep_for(1ms);
        }
    }

    void take_note(Event note) {
        if (const auto* change = std::get_if<WindowChanged>(&note)) {
            traffic_.note_loss(change->time);
            if (!change->is_open) closed_at_ = change->time;
        }
        if (auto* missed = std::get_if<Missed>(&note)) {
            has_lost_records_ = has_lost_records_ || missed->what == Miss::lost_events;
            // Counters are read after the fact, so what they show just after the end is from before it.
            const bool is_of_later_gap = closed_at_ > end_ && missed->what != Miss::table_overflows;
            if (!is_of_later_gap) missed->time = std::min(missed->time, end_);
        }
        events_.add(std::move(note));
    }

    void take_record(record_header& header) {
        if (probe_time(header.time) > end_) {
            // Its totals are no longer in the probes' map, so they count even if it went just after the end.
            if (header.kind == RECORD_SOCKET_DESTROYED)
                return traffic_.report_undecoded(as<socket_record>(header).summary, end_);
            // A call that was open at the end must be seen as open.
            sorter_.stop();
        }
        if (header.kind == RECORD_PROCESS_FORKED || header.kind == RECORD_PROCESS_EXECUTED ||
            header.kind == RECORD_PROCESS_EXITED)
            note_new_program(header.pid);
        if (header.kind != RECORD_RX_UNSEALED) late_senders_.note(header);
        sorter_.take(header);
    }

    void take_news() {
        proc_.set_targets(tasks_.running_processes());
        for (Event& event : proc_.take_events()) {
            if (auto* snapshot = std::get_if<SocketSnapshot>(&event)) {
                for (SocketState& socket : snapshot->sockets) traffic_.complete(socket, probes_);
            }
            events_.add(std::move(event));
        }
        for (const WindowKeeper::News& news : keeper_.take_news())
            std::visit([this](const auto& item) { take_news(item); }, news);
    }

    void take_news(const Sleeper& sleeper) { tasks_.on_sleeper(sleeper); }
    void take_news(const segment_record& input) { traffic_.on_segment(input); }
    void take_news(const auto& event) { events_.add(event); }

    // The record of a process's start or exit may have been among those lost, but the probes' own list is
    // right.
    void reconcile_targets(Time now) {
        has_lost_records_ = false;
        next_reconciliation_ = now + 1s;
        for (const std::uint32_t pid : tasks_.running_processes()) {
            if (probes_.has_target(pid) || dropped_at_.contains(pid)) continue;
            tasks_.end_process(pid, now);
            unsealer_.note_change(pid);
        }
        for (const std::uint32_t pid : probes_.targets()) {
            if (is_tracing(pid)) continue;
            tasks_.add_process(pid, false, now);
            unsealer_.note_change(pid);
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
            if (!take_batch()) std::this_thread::sleep_for(1ms);
        }
    }

    std::function<std::optional<Time>()> latest_stall_;
    ReorderBuffer events_;
    Probes probes_;
    TaskDecoder tasks_;
    TrafficDecoder traffic_;
    CallSorter sorter_;
    LateSenders late_senders_;
    ProcWatch proc_{probes_};
    Unsealer unsealer_;
    RecordPump pump_;
    WindowKeeper keeper_;
    Targets targets_;
    std::optional<NameWatch> names_;
    std::map<std::uint32_t, Time> dropped_at_;

    Time started_{};
    Time end_ = Time::max();
    Time complete_until_{};
    Time closed_at_{};
    Time next_reconciliation_{};
    Time next_skip_count_{};
    std::uint64_t skips_ = 0;
    bool has_lost_records_ = false;
    symbols::SymbolOverflows symbol_overflows_;
};

}  // namespace

std::unique_ptr<LiveSource> LiveSource::attach(const LiveSettings& settings, EventSink& sink) {
    return std::make_unique<ProbeSource>(settings, sink);
}

}  // namespace rpcscope::source
