// Seeded streams of servers with nothing wrong, and the truth about each of their calls.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {

class HealthyServer : public Scenario {
  public:
    static constexpr std::array workers{ann, bob};

    /// When each call arrived, and when its reply had been sent. They do not overlap.
    std::map<Time, Time> truth;

    [[nodiscard]] Duration end() const { return now_ + 2s; }

    void drop_one_event_in(std::uint32_t odds) {
        for (Event& event : events) {
            if (below(odds) == 0) event = Missed{.time = time_of(event), .what = Miss::lost_events};
        }
    }

    /// Gaps and windows of a few microseconds to a few seconds. Returns the time in the gaps.
    Duration drop_windows() {
        const auto any_length = [&] { return (1 + below(1000)) * 1us * (1U << below(12)); };
        std::vector<std::pair<Time, Time>> gaps;
        for (Time from = at(any_length()); from < at(end()); from = gaps.back().second + any_length())
            gaps.emplace_back(from, std::min(from + any_length(), at(end())));
        Duration untraced{};
        for (const auto& gap : gaps) {
            std::erase_if(events, [&](const Event& event) {
                const Time time = time_of(event);
                return time >= gap.first && time <= gap.second &&
                       !std::holds_alternative<SocketSnapshot>(event);
            });
            untraced += gap.second - gap.first;
        }
        for (const auto& [from, to] : gaps) {
            events.emplace_back(WindowChanged{from, false});
            if (to < at(end())) events.emplace_back(WindowChanged{to, true});
        }
        return untraced;
    }

  protected:
    explicit HealthyServer(unsigned seed) : random_(seed) {}

    std::uint32_t below(std::uint32_t limit) { return random_() % limit; }
    Duration later() { return now_ += (1 + below(200)) * 1us; }
    /// Now and then for long, so that whatever is carried across it shows as a stall.
    void rest() { now_ += below(16) == 0 ? (200 + below(1500)) * 1ms : 1ms; }

    void wake(std::uint32_t worker) { idle(worker, std::exchange(idle_since_[worker], now_), now_); }
    void work(std::uint32_t worker) {
        constexpr std::array kinds{WaitKind::mutex, WaitKind::file_system, WaitKind::condition,
                                   WaitKind::rwlock};
        for (std::uint32_t waits = below(3); waits > 0; --waits) {
            const std::uint32_t kind = below(kinds.size());
            block({.tid = worker,
                   .kind = kinds.at(kind),
                   .place = work_place + kind,
                   .address = 8 + kind,
                   .from = later(),
                   .to = later(),
                   .run_queue = 1ns});
        }
    }
    void finish(std::uint32_t worker, Duration arrived) {
        truth[at(arrived)] = at(now_);
        idle_since_[worker] = later();
    }
    void stop() {
        for (const std::uint32_t worker : workers) idle(worker, idle_since_[worker]);
    }

    Duration now_{};

  private:
    std::mt19937 random_;
    std::map<std::uint32_t, Duration> idle_since_{{ann, -1ms}, {bob, -1ms}};
};

/// Its clients often connect again, and then begin their XIDs anew.
class HealthyNfsServer : public HealthyServer {
  public:
    explicit HealthyNfsServer(unsigned seed) : HealthyServer(seed) {
        for (int call = 0; call < 200; ++call) {
            rest();
            if (below(6) == 0) reconnect();
            serve(workers.at(below(workers.size())));
        }
        stop();
    }

  private:
    void reconnect() {
        close(later(), flow_);
        flow_ = tcp(flow_.socket + 1, flow_.peer.port + 1);
        xid_ = 0;
    }

    void serve(std::uint32_t worker) {
        const Duration arrived = later();
        if (below(4) == 0) {
            const SocketState listener{.pid = pid, .flow = tcp(98, 0), .listening = true};
            events.emplace_back(
                SocketSnapshot{at(later()), {listener, {.pid = pid, .flow = flow_, .unread_bytes = 100}}});
        }
        later();
        wake(worker);
        Message message{.xid = ++xid_, .tid = worker, .flow = flow_, .arrived = arrived};
        pass(message, [&](const Message& part) { read_call(part); });
        work(worker);
        pass(message, [&](const Message& part) { send_reply(part); });
        finish(worker, arrived);
        events.emplace_back(SocketSnapshot{at(later()), {}});
    }

    void pass(Message message, const std::function<void(const Message&)>& move) {
        message.time = later();
        if (below(4) == 0) {
            message.progress = RpcMessage::Progress::begun;
            move(message);
            message.progress = RpcMessage::Progress::finished;
            message.began = std::exchange(message.time, later());
        }
        move(message);
    }

    Flow flow_ = usual_flow;
    std::uint32_t xid_ = 0;
};

/// A listener and its workers, with calls of up to 50 packets each way, on connections that come and go.
class HealthyRxServer : public HealthyServer {
  public:
    explicit HealthyRxServer(unsigned seed) : HealthyServer(seed) {
        for (int call = 0; call < 60; ++call) {
            rest();
            if (below(6) == 0) {
                cid_ += 4;
                call_number_ = 0;
                serials_ = {};
            }
            serve(workers.at(below(workers.size())));
        }
        stop();
    }

  private:
    static constexpr std::uint32_t listener = cat;
    static constexpr Procedure store{.protocol = Protocol::rx, .program = 1, .number = 65538};

    void serve(std::uint32_t worker) {
        ++call_number_;
        const Duration arrived = later();
        const std::uint32_t requests = below(4) == 0 ? 1 + below(50) : 1;
        for (std::uint32_t sequence = 1; sequence <= requests; ++sequence) {
            data(Direction::inbound, listener, sequence, requests);
            if (sequence == 1) {
                events.emplace_back(
                    FutexWake{.time = at(now_ += 1us), .pid = pid, .tid = listener, .woken_tid = worker});
                now_ += 1us;
                wake(worker);
            }
            if (sequence % 2 == 0) acknowledge(Direction::outbound, sequence);
            now_ += 10us;
        }
        work(worker);
        const std::uint32_t replies = below(4) == 0 ? 1 + below(50) : 1;
        for (std::uint32_t sequence = 1; sequence <= replies; ++sequence) {
            now_ += 10us;
            data(Direction::outbound, worker, sequence, replies);
            if (sequence % 2 == 0 && sequence < replies) acknowledge(Direction::inbound, sequence);
        }
        finish(worker, arrived);
        acknowledge(Direction::inbound, replies);
    }

    void data(Direction direction, std::uint32_t tid, std::uint32_t sequence, std::uint32_t last) {
        packet(direction, tid, RxData{sequence, 1, sequence == last, 1412, store});
    }

    void acknowledge(Direction direction, std::uint32_t sequence) {
        now_ += 1us;
        const Direction other = direction == Direction::inbound ? Direction::outbound : Direction::inbound;
        packet(direction, listener, RxAck{.first_packet = sequence + 1, .echoed_serial = serials_[other]});
    }

    void packet(Direction direction, std::uint32_t tid, const decltype(RxPacket::body)& body) {
        events.emplace_back(RxMessage{
            .time = at(now_),
            .transfer = rx_transfer(direction, tid, at(now_)),
            .packet = {9, cid_, call_number_, ++serials_[direction], direction == Direction::inbound, body},
            .known_service = true});
    }

    std::uint32_t cid_ = 4;
    std::uint32_t call_number_ = 0;
    std::map<Direction, std::uint32_t> serials_;
};

}  // namespace rpcscope::scenario
