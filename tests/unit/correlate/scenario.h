// Hand-made event streams for the correlator. Times count from the scenario's zero, and events can be added
// in any order.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <initializer_list>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "correlate/correlator.h"
#include "unit/layers.h"

namespace rpcscope::correlate {

inline void PrintTo(const PhaseTimes& times, std::ostream* out) {
    for (const Phase phase : all_phases) {
        if (times[phase] != Duration{}) *out << name_of(phase) << '=' << times[phase].count() << "ns ";
    }
}

}  // namespace rpcscope::correlate

namespace rpcscope::scenario {

using namespace std::chrono_literals;

inline constexpr std::uint32_t pid = 100;
inline constexpr std::uint32_t ann = 101, bob = 102, cat = 103;  // Its threads.
inline constexpr std::uint64_t idle_place = 1, work_place = 2;
inline constexpr Procedure getattr{.program = 100003, .version = 3, .number = 1};
inline constexpr Procedure compound{.program = 100003, .version = 4, .number = 1};

inline Time at(Duration offset) {
    return Time(1000s + offset);
}

inline PhaseTimes phases(std::initializer_list<std::pair<Phase, Duration>> parts) {
    PhaseTimes times;
    for (const auto& [phase, duration] : parts) times[phase] += duration;
    return times;
}

inline Endpoint endpoint(std::uint8_t host, std::uint16_t port) {
    const std::array<std::uint8_t, 4> address{192, 0, 2, host};
    return {Address::from_ipv4(address.data()), port};
}

inline Flow tcp(SocketId socket, std::uint16_t peer_port, std::uint8_t peer_host = 7) {
    return {.socket = socket, .local = endpoint(1, 2049), .peer = endpoint(peer_host, peer_port)};
}

inline Flow udp(std::uint16_t peer_port) {
    return {.socket = 50,
            .local = endpoint(1, 2049),
            .peer = endpoint(7, peer_port),
            .transport = Transport::udp};
}

/// An Rx packet that is read as it arrives, or sent in no time.
inline Transfer rx_transfer(Direction direction, std::uint32_t tid, Time time) {
    return {.pid = pid,
            .tid = tid,
            .flow = udp(7001),
            .direction = direction,
            .first_arrived = direction == Direction::inbound ? std::optional(time) : std::nullopt,
            .first_entered = time,
            .first_returned = time,
            .last_entered = time,
            .last_returned = time};
}

inline const Flow usual_flow = tcp(1, 901);

struct Message {
    std::uint32_t xid = 1;
    std::uint32_t tid = ann;
    Flow flow = usual_flow;
    std::optional<Duration> arrived;  ///< Of an inbound message; by default, as it is first read.
    std::optional<Duration> began;    ///< The first system call, if it took several.
    Duration time{};                  ///< When the latest read returned, or the latest send was entered.
    Duration takes{};                 ///< How long that send lasted,
    Duration run_queue{};             ///< and how much of that it waited for a processor.
    RpcMessage::Progress progress = RpcMessage::Progress::whole;
    Procedure procedure = getattr;
    std::uint64_t slot = 0;
    bool sequence_failed = false;
    bool anchored = true;
    bool arrival_seen = true;
};

struct Block {
    std::uint32_t tid = ann;
    WaitKind kind = WaitKind::condition;
    std::uint64_t place = work_place;
    std::uint64_t address = 0;
    SocketId socket = 0;
    Duration from{};
    std::optional<Duration> to;  ///< When it is woken; empty if it never is.
    Duration run_queue{};        ///< How long it then waits for a processor.
};

struct Results : ResultSink {
    std::vector<Call> calls;
    std::vector<LockWait> lock_waits;
    std::vector<Retransmission> retransmissions;
    TraceFacts facts;
    Snapshot last_snapshot;  ///< Taken just before the end.

    void on_call(const Call& call) override {
        if (call.id.xid < first_warm_up_xid) calls.push_back(call);
    }
    void on_lock_wait(const LockWait& wait) override { lock_waits.push_back(wait); }
    void on_retransmission(const Retransmission& retransmission) override {
        retransmissions.push_back(retransmission);
    }

    /// Throws unless exactly one call has this XID.
    [[nodiscard]] const Call& call(std::uint32_t xid = 1) const {
        const auto has_xid = [&](const Call& call) { return call.id.xid == xid; };
        const auto count = std::count_if(calls.begin(), calls.end(), has_xid);
        if (count != 1)
            throw std::runtime_error(std::to_string(count) + " calls have XID " + std::to_string(xid));
        return *std::find_if(calls.begin(), calls.end(), has_xid);
    }

    [[nodiscard]] std::ptrdiff_t count(Outcome outcome) const {
        return std::count_if(calls.begin(), calls.end(),
                             [&](const Call& call) { return call.outcome == outcome; });
    }

    static constexpr std::uint32_t first_warm_up_xid = 0xf0000000;
};

class Scenario {
  public:
    std::vector<Event> events;
    SourceKind source = SourceKind::live;
    bool snapshots_after_each_event = false;

    void read_call(const Message& message) { add_message(message, Direction::inbound, call_header(message)); }
    void send_reply(const Message& message) {
        add_message(message, Direction::outbound, reply_header(message));
    }
    void send_call(const Message& message) {
        add_message(message, Direction::outbound, call_header(message));
    }
    void read_reply(const Message& message) {
        add_message(message, Direction::inbound, reply_header(message));
    }

    void block(const Block& block) {
        events.emplace_back(ThreadBlocked{.time = at(block.from),
                                          .pid = pid,
                                          .tid = block.tid,
                                          .kind = block.kind,
                                          .place = block.place,
                                          .address = block.address,
                                          .socket = block.socket});
        if (!block.to) return;
        events.emplace_back(ThreadResumed{.time = at(*block.to + block.run_queue),
                                          .pid = pid,
                                          .tid = block.tid,
                                          .woken_at = at(*block.to)});
    }

    /// The thread waits where the pool's threads wait for work.
    void idle(std::uint32_t tid, Duration from, std::optional<Duration> to = std::nullopt) {
        block({.tid = tid, .place = idle_place, .from = from, .to = to});
    }

    void preempt(std::uint32_t tid, Duration from, Duration to) {
        thread_changed(tid, ThreadChanged::Kind::preempted, from);
        events.emplace_back(ThreadResumed{.time = at(to), .pid = pid, .tid = tid});
    }

    void thread_changed(std::uint32_t tid, ThreadChanged::Kind kind, Duration time) {
        events.emplace_back(ThreadChanged{.time = at(time), .pid = pid, .tid = tid, .kind = kind});
    }

    /// Some of the thread's events before `time` never reached the tracer.
    void lose_events(std::uint32_t tid, Duration time) {
        events.emplace_back(Missed{.time = at(time), .what = Miss::lost_events});
        thread_changed(tid, ThreadChanged::Kind::events_lost, time);
    }

    void connection_event(ConnectionEvent::Kind kind, Duration time, const Flow& flow = usual_flow) {
        events.emplace_back(ConnectionEvent{.time = at(time),
                                            .kind = kind,
                                            .pid = pid,
                                            .tid = ann,
                                            .flow = flow,
                                            .direction = Direction::outbound});
    }

    void close(Duration time, const Flow& flow = usual_flow) {
        connection_event(ConnectionEvent::Kind::closing, time, flow);
        connection_event(ConnectionEvent::Kind::destroyed, time, flow);
    }

    /// Before zero, the thread idles and serves a call, which shows the model and the idle place.
    void warm_up(std::uint32_t tid) {
        const std::uint32_t xid = Results::first_warm_up_xid + tid;
        idle(tid, -900ms, -800ms);
        read_call({.xid = xid, .tid = tid, .flow = tcp(99, 999), .time = -700ms});
        send_reply({.xid = xid, .tid = tid, .flow = tcp(99, 999), .time = -600ms});
    }

    /// Plays the events in order of time, with a Tick each second, and ends the trace at `end`.
    [[nodiscard]] Results run(Duration end = 1s) const {
        Results results;
        Correlator correlator(results);
        play(correlator, end);
        results.last_snapshot = correlator.snapshot(SIZE_MAX);
        results.facts = correlator.finish();
        return results;
    }

    void play(Correlator& correlator, Duration end) const {
        std::vector<std::pair<Time, std::size_t>> order;
        order.reserve(events.size());
        for (const Event& event : events) order.emplace_back(time_of(event), order.size());
        std::sort(order.begin(), order.end());

        Time tick = at(-1s);
        correlator.on_event(TraceStarted{.time = tick, .kind = source});
        correlator.on_event(ProcessNamed{.time = tick, .pid = pid, .name = "server"});
        for (const std::uint32_t tid : {ann, bob, cat}) {
            correlator.on_event(ThreadNamed{.time = tick, .pid = pid, .tid = tid});
        }
        const auto tick_until = [&](Time time) {
            for (; tick < time; tick += 1s) correlator.on_event(Tick{tick});
        };
        for (const auto& [time, index] : order) {
            tick_until(time);
            correlator.on_event(events[index]);
            if (snapshots_after_each_event) {
                correlator.on_event(Tick{time});
                std::ignore = correlator.snapshot(SIZE_MAX);
            }
        }
        tick_until(at(end));
        correlator.on_event(Tick{at(end)});
    }

  private:
    using Header = decltype(RpcMessage::header);

    static Header call_header(const Message& message) {
        return RpcCallHeader{
            .xid = message.xid, .procedure = message.procedure, .slot_fingerprint = message.slot};
    }

    static Header reply_header(const Message& message) {
        return RpcReplyHeader{.xid = message.xid,
                              .status = {.table = Status::Table::nfs3},
                              .sequence_failed = message.sequence_failed};
    }

    void add_message(const Message& message, Direction direction, const Header& header) {
        const Duration began = message.began.value_or(message.time);
        Transfer transfer{.pid = pid,
                          .tid = message.tid,
                          .flow = message.flow,
                          .direction = direction,
                          .bytes = 100,
                          .first_entered = at(began),
                          .first_returned = at(message.began.value_or(message.time + message.takes)),
                          .last_entered = at(message.time),
                          .last_returned = at(message.time + message.takes),
                          .last_run_queue = message.run_queue};
        if (direction == Direction::inbound && message.arrival_seen) {
            transfer.first_arrived = at(message.arrived.value_or(began));
            transfer.last_arrived = message.began ? at(message.time) : transfer.first_arrived;
        }
        events.emplace_back(RpcMessage{.time = transfer.place_in_stream(),
                                       .transfer = transfer,
                                       .header = header,
                                       .progress = message.progress,
                                       .anchored = message.anchored});
    }
};

}  // namespace rpcscope::scenario
