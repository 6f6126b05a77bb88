#pragma once

#include <map>
#include <random>

#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {

/// An Rx server whose listener hands overlapping calls to two workers. Packets are lost and sent again, and
/// some calls are aborted. Each call has a connection of its own.
class RandomRxServer : public Scenario {
  public:
    struct Truth {
        Duration arrived{};
        Duration ended{};  ///< When the server last sent a packet of it.
        Outcome outcome = Outcome::answered;
        std::uint64_t request_bytes = 0;
        std::uint64_t reply_bytes = 0;
        std::uint32_t resends = 0;
    };

    /// The calls depend on the seed alone. `jumbogram` is how many of their packets share a datagram.
    RandomRxServer(unsigned seed, std::uint32_t calls, std::uint16_t jumbogram = 1)
        : random_(seed), jumbogram_(jumbogram) {
        std::map<std::uint32_t, Duration> idle_since{{ann, -1ms}, {bob, -1ms}};
        for (cid_ = 4; cid_ <= 4 * calls; cid_ += 4) {
            const std::uint32_t worker = below(2) == 0 ? ann : bob;
            now_ = idle_since[worker] + 1ms;
            serve(worker, idle_since[worker]);
            idle_since[worker] = later();
        }
        for (const auto& [worker, since] : idle_since) idle(worker, since);
    }

    void drop_one_event_in(std::uint32_t odds) {
        for (Event& event : events) {
            if (below(odds) == 0) event = Missed{.time = time_of(event), .what = Miss::lost_events};
        }
    }

    std::map<std::uint32_t, Truth> truths;  ///< By cid.

  private:
    static constexpr std::uint32_t listener = cat;
    static constexpr std::uint32_t packet_bytes = 1412;
    static constexpr Procedure store{.protocol = Protocol::rx, .program = 1, .number = 65538};

    std::uint32_t below(std::uint32_t limit) { return random_() % limit; }
    Duration later() { return now_ += (1 + below(900)) * 1us; }

    void serve(std::uint32_t worker, Duration idle_since) {
        Truth& truth = truths[cid_];
        serials_ = {};
        truth.arrived = later();
        truth.request_bytes = packet_bytes * transfer(Direction::inbound, listener, 1 + below(6));
        events.emplace_back(FutexWake{.time = at(now_), .pid = pid, .tid = listener, .woken_tid = worker});
        idle(worker, idle_since, now_);
        for (std::uint32_t waits = below(3); waits > 0; --waits) {
            block({.tid = worker,
                   .kind = static_cast<WaitKind>(below(11)),
                   .address = below(3),
                   .from = later(),
                   .to = later()});
        }
        truth.ended = later();
        if (below(5) == 0) {
            truth.outcome = Outcome::aborted;
            return packet(Direction::outbound, worker, RxAbort{110});
        }
        const std::uint32_t packets = transfer(Direction::outbound, worker, 1 + below(6));
        truth.reply_bytes = std::uint64_t{packet_bytes} * packets;
        if (below(3) == 0) {
            later();
            packet(Direction::inbound, listener,
                   RxAck{.first_packet = packets, .echoed_serial = packets - 1});
            truth.ended = later();
            ++truth.resends;
            packet(Direction::outbound, listener, RxData{packets, 1, true, packet_bytes, store});
        }
        later();
        packet(Direction::inbound, listener,
               RxAck{.first_packet = packets + 1, .echoed_serial = serials_[Direction::outbound]});
    }

    std::uint32_t transfer(Direction direction, std::uint32_t tid, std::uint32_t packets) {
        for (std::uint32_t sequence = 1; sequence <= packets; sequence += jumbogram_) {
            const auto count =
                static_cast<std::uint16_t>(std::min<std::uint32_t>(jumbogram_, packets + 1 - sequence));
            packet(direction, tid,
                   RxData{sequence, count, sequence + count > packets, count * packet_bytes, store});
            serials_[direction] += count - 1;
        }
        return packets;
    }

    void packet(Direction direction, std::uint32_t tid, const decltype(RxPacket::body)& body) {
        const Time time = at(now_);
        const bool inbound = direction == Direction::inbound;
        events.emplace_back(RxMessage{.time = time,
                                      .transfer = rx_transfer(direction, tid, time),
                                      .packet = {9, cid_, 1, ++serials_[direction], inbound, body},
                                      .known_service = true});
    }

    std::mt19937 random_;
    std::uint16_t jumbogram_;
    std::uint32_t cid_ = 0;
    Duration now_{};
    std::map<Direction, std::uint32_t> serials_;
};

}  // namespace rpcscope::scenario
