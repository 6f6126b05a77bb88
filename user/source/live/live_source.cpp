#include "source/live/live_source.h"

#include <sys/utsname.h>

#include <algorithm>
#include <thread>

#include "source/live/call_sorter.h"
#include "source/live/clock.h"
#include "source/live/late_senders.h"
#include "source/live/target_keeper.h"
#include "source/live/window_keeper.h"

namespace rpcscope::source {
namespace {

using namespace std::chrono_literals;

// A send is placed at its entry, so this is the longest send that is in order without being held for.
constexpr Duration reorder_window = 100ms;
constexpr Duration longest_in_journal = 2 * RecordPump::round_interval;
constexpr Duration reorder_window_after_journals = reorder_window - longest_in_journal;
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
        targets_.start(targets);
        proc_.start(latest_stall_ ? proc_thrift_under_budget : proc_thrift);
        unsealer_.start(trusted_processes());
        keeper_.start();
    }

    void add_command(std::uint32_t pid) override { targets_.add_command(pid); }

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
        std::ranges::move(targets_.take_warnings(), std::back_inserter(warnings));
        return warnings;
    }

    bool poll() override {
        const Time now = monotonic_now();
        bool has_more = true;
        while (has_more && monotonic_now() < now + poll_interval) has_more = take_batch();
        targets_.review_names();
        take_news();
        unsealer_.keep_up();
        if (now >= next_skip_count_) count_skips(now);
        if (!has_more) targets_.reconcile(now);
        events_.release_until(
            std::max(started_, late_senders_.hold(complete_until_) - reorder_window_after_journals));
        if (latest_stall_) keeper_.note_stall(latest_stall_());
        return !has_more;
    }

    void finish() override {
        targets_.stop();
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
        targets_.end_dropped(complete_until_);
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
            if (missed->what == Miss::lost_events) targets_.note_lost_records();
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
            targets_.note_new_program(header.pid);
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
    TargetKeeper targets_{probes_, tasks_, proc_, unsealer_, events_};

    Time started_{};
    Time end_ = Time::max();
    Time complete_until_{};
    Time closed_at_{};
    Time next_skip_count_{};
    std::uint64_t skips_ = 0;
    symbols::SymbolOverflows symbol_overflows_;
};

}  // namespace

std::unique_ptr<LiveSource> LiveSource::attach(const LiveSettings& settings, EventSink& sink) {
    return std::make_unique<ProbeSource>(settings, sink);
}

}  // namespace rpcscope::source
