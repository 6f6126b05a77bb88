// What holds for any stream of events, whole or not.
#include <map>
#include <random>
#include <set>

#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

using Progress = RpcMessage::Progress;

/// Three threads that read, pause and answer at random. XIDs are unique, but calls can be resent.
class RandomServer : public Scenario {
  public:
    explicit RandomServer(unsigned seed) : random_(seed) {
        for (int step = 0; step < 300; ++step) act(ann + below(3));
    }

    void drop_one_event_in(std::uint32_t odds) {
        for (Event& event : events) {
            if (below(odds) == 0) event = Missed{.time = time_of(event), .what = Miss::lost_events};
        }
    }

    std::map<std::uint32_t, Duration> arrivals;
    std::map<std::uint32_t, Duration> answers;

  private:
    std::uint32_t below(std::uint32_t limit) { return random_() % limit; }
    Duration later() { return now_ += (1 + below(900)) * 1us; }
    static Flow flow_of(std::uint32_t xid) { return xid % 3 == 0 ? udp(700) : tcp(xid % 3, 900 + xid % 3); }

    void act(std::uint32_t tid) {
        switch (below(8)) {
            case 0:
            case 1: return read(tid);
            case 2:
            case 3: return answer(tid);
            case 4: return resend(tid);
            case 5: {
                const Duration from = later();
                return preempt(tid, from, later());
            }
            default:
                block({.tid = tid,
                       .kind = static_cast<WaitKind>(below(11)),
                       .place = below(4),
                       .address = below(3),
                       .from = later(),
                       .to = later()});
        }
    }

    void read(std::uint32_t tid) {
        const Duration arrived = later();
        const Duration time = later();
        for (std::uint32_t count = 1 + below(2); count > 0; --count) {
            const auto xid = static_cast<std::uint32_t>(arrivals.size());
            read_call({.xid = xid, .tid = tid, .flow = flow_of(xid), .arrived = arrived, .time = time});
            arrivals[xid] = arrived;
            open_.push_back(xid);
        }
    }

    void resend(std::uint32_t tid) {
        if (open_.empty()) return;
        const std::uint32_t xid = open_[below(open_.size())];
        read_call({.xid = xid, .tid = tid, .flow = flow_of(xid), .time = later()});
    }

    void answer(std::uint32_t tid) {
        if (open_.empty()) return;
        std::swap(open_[below(open_.size())], open_.back());
        Message reply{.xid = open_.back(), .tid = tid, .flow = flow_of(open_.back()), .time = later()};
        open_.pop_back();
        if (reply.flow.transport == Transport::tcp && below(4) == 0) {
            reply.progress = Progress::begun;
            send_reply(reply);
            connection_event(ConnectionEvent::Kind::send_stalled, later(), reply.flow);
            reply.progress = Progress::finished;
            reply.began = std::exchange(reply.time, later());
        }
        reply.takes = later() - reply.time;
        send_reply(reply);
        answers[reply.xid] = now_;
    }

    std::mt19937 random_;
    Duration now_{};
    std::vector<std::uint32_t> open_;
};

void expect_sound(const Results& results, const RandomServer& server) {
    std::set<std::uint32_t> seen;
    for (const Call& call : results.calls) {
        SCOPED_TRACE(call.id.xid);
        ASSERT_TRUE(server.arrivals.contains(call.id.xid));
        ASSERT_TRUE(seen.insert(call.id.xid).second);
        ASSERT_GE(call.start, at(server.arrivals.at(call.id.xid)));
        PhaseTimes waited;
        for (const Wait& pause : call.waits) waited[pause.phase] += pause.duration;
        for (const Phase phase : all_phases) {
            ASSERT_GE(call.phases[phase], 0ms) << name_of(phase);
            ASSERT_LE(waited[phase], call.phases[phase]) << name_of(phase);
        }
        if (call.outcome != Outcome::answered) continue;
        ASSERT_EQ(call.start + call.total(), at(server.answers.at(call.id.xid)));
    }
}

TEST(RandomStreams, GiveEveryCallOnceWithPhasesThatAddUp) {
    for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        const RandomServer server(seed);
        const Results results = server.run();
        expect_sound(results, server);
        EXPECT_EQ(results.calls.size(), server.arrivals.size());
        EXPECT_EQ(results.count(Outcome::answered), std::ssize(server.answers));
        for (const Call& call : results.calls) EXPECT_EQ(call.start, at(server.arrivals.at(call.id.xid)));
    }
}

std::map<std::uint32_t, std::pair<Outcome, PhaseTimes>> by_xid(const std::vector<Call>& calls) {
    std::map<std::uint32_t, std::pair<Outcome, PhaseTimes>> found;
    for (const Call& call : calls) found[call.id.xid] = {call.outcome, call.phases};
    return found;
}

TEST(RandomStreams, AGlanceShowsWhatTheEndWouldAndChangesNothing) {
    for (unsigned seed = 0; seed < 20 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        RandomServer server(seed);
        Results undisturbed = server.run();
        server.snapshots_after_each_event = true;
        const Results watched = server.run();
        EXPECT_EQ(by_xid(watched.calls), by_xid(undisturbed.calls));
        EXPECT_EQ(watched.lock_waits.size(), undisturbed.lock_waits.size());

        std::erase_if(undisturbed.calls, [](const Call& call) { return call.outcome != Outcome::open; });
        EXPECT_EQ(by_xid(watched.last_snapshot.open_calls), by_xid(undisturbed.calls));
    }
}

TEST(RandomStreams, WithEventsLostGiveNoNegativePhaseAndNoInventedCall) {
    std::size_t whole_calls = 0;
    for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        RandomServer server(seed);
        server.drop_one_event_in(2 + seed % 20);
        const Results results = server.run();
        whole_calls += results.calls.size();
        expect_sound(results, server);
    }
    EXPECT_GE(whole_calls, 200U);
}

}  // namespace
}  // namespace rpcscope::scenario
