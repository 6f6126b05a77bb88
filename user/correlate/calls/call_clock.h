#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "correlate/call.h"
#include "correlate/threads/blockers.h"
#include "correlate/threads/thread_tracker.h"
#include "events/traffic.h"

namespace rpcscope::correlate {

/// Divides a call's life into phases from its start on. It only moves forward, so whatever the events say, no
/// phase is negative and they add up.
class CallClock {
  public:
    CallClock() = default;
    explicit CallClock(Time start) : now_(start) {}

    Account account;

    [[nodiscard]] Time now() const { return now_; }

    void advance(Phase phase, Time until) {
        if (request_send_) finish_request(until);
        if (until > now_) account.phases[phase] += until - std::exchange(now_, until);
    }

    void charge(const Accountant& accountant, const Thread& worker, Time until) {
        if (until > now_) accountant.charge(worker, std::exchange(now_, until), until, account);
    }

    void charge_and_report(ThreadTracker& threads, Thread& worker, Time until) {
        if (until > now_) threads.charge_and_report(worker, std::exchange(now_, until), until, account);
    }

    /// Up to the read of a message: it was `socket_queue`, whatever kept the reader.
    void wait_for_read(const Accountant& accountant, const Thread& reader, const Transfer& read) {
        accountant.charge_reader(reader, now_, read.first_returned, account);
        blockers::explain_unread(accountant, {read.pid, Phase::socket_queue, {now_, read.first_returned}},
                                 read.flow.socket, &reader, account.blockers);
        advance(Phase::socket_queue, read.first_returned);
    }

    /// Up to the return of a send. What that spent waiting for a processor is not the peer's doing.
    void send(const Transfer& transfer) {
        if (request_send_) finish_request(transfer.last_entered);
        add_send({transfer.last_entered, transfer.last_returned, transfer.last_run_queue});
    }

    /// The same for a client's call. Its reply can come before the send returns, so the send is counted only
    /// once the next event is known.
    void send_request(const Transfer& transfer) {
        if (request_send_) finish_request(transfer.last_entered);
        request_send_ = {transfer.last_entered, transfer.last_returned, transfer.last_run_queue};
    }

    /// Moves up to `amount` between phases, when later evidence says what the time really was.
    void reassign(Phase from, Phase to, Duration amount) {
        amount = std::clamp(amount, Duration{}, account.phases[from]);
        account.phases[from] -= amount;
        account.phases[to] += amount;
    }

    /// Takes back everything since `time`, up to which the call was only queued and received.
    void rewind_to_read(Time time) {
        for (const Phase phase : all_phases) {
            if (phase != Phase::socket_queue && phase != Phase::receive) account.phases[phase] = {};
        }
        std::erase_if(account.waits, [](const Wait& wait) { return wait.phase != Phase::socket_queue; });
        account.running = nullptr;
        now_ = time;
    }

    void write_to(Call& call) {
        // A wait for the network can have become a stall since, and would then be counted twice.
        if (account.phases[Phase::retransmit] > Duration{}) {
            std::erase_if(account.waits, [](const Wait& wait) {
                return wait.phase == Phase::send || wait.phase == Phase::receive;
            });
        }
        call.phases = account.phases;
        call.reader_runnable = account.reader_runnable;
        call.waits = std::move(account.waits);
        call.blockers = std::move(account.blockers);
        call.running = std::move(account.running);
    }

  private:
    struct Send {
        Time entered;
        Time returned;
        Duration run_queue;
    };

    void add_send(const Send& send) {
        const Duration in_system_call = send.returned - std::max(now_, send.entered);
        advance(Phase::send, send.returned);
        reassign(Phase::send, Phase::run_queue, std::clamp(in_system_call, Duration{}, send.run_queue));
    }

    void finish_request(Time until) {
        const Send send = *std::exchange(request_send_, std::nullopt);
        // A sender that is preempted on its way back no longer holds the call up.
        add_send({send.entered, std::min(send.returned - send.run_queue, until), {}});
    }

    Time now_{};
    std::optional<Send> request_send_;
};

}  // namespace rpcscope::correlate
