// What holds for any stream of Rx packets, whole or not.
#include <set>

#include "unit/correlate/random_rx_server.h"

namespace rpcscope::scenario {
namespace {

constexpr std::uint32_t calls_per_server = 20;

void expect_sound(const Results& results, const RandomRxServer& server) {
    std::set<std::uint32_t> seen;
    for (const Call& call : results.calls) {
        const std::uint32_t cid = call.rx.value().cid;
        SCOPED_TRACE(cid);
        ASSERT_TRUE(server.truths.contains(cid));
        ASSERT_TRUE(seen.insert(cid).second);
        const RandomRxServer::Truth& truth = server.truths.at(cid);
        ASSERT_EQ(call.id.role, Role::server);
        ASSERT_GE(call.start, at(truth.arrived));
        ASSERT_LE(call.resends, truth.resends);
        PhaseTimes waited;
        for (const Wait& pause : call.waits) waited[pause.phase] += pause.duration;
        for (const Phase phase : all_phases) {
            ASSERT_GE(call.phases[phase], 0ms) << name_of(phase);
            ASSERT_LE(waited[phase], call.phases[phase]) << name_of(phase);
        }
        if (call.outcome != Outcome::answered && call.outcome != Outcome::aborted) continue;
        ASSERT_EQ(call.outcome, truth.outcome);
        ASSERT_LE(call.start + call.total(), at(truth.ended));
    }
}

TEST(RandomRx, GivesEveryCallOnceWithPhasesThatAddUpHoweverPacketsShareDatagrams) {
    for (unsigned seed = 0; seed < 30 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        std::map<std::uint32_t, PhaseTimes> phases_unshared;
        for (const std::uint16_t jumbogram : {1, 2, 6}) {
            const RandomRxServer server(seed, calls_per_server, jumbogram);
            const Results results = server.run();
            expect_sound(results, server);
            ASSERT_EQ(results.calls.size(), calls_per_server);
            for (const Call& call : results.calls) {
                const std::uint32_t cid = call.rx.value().cid;
                const RandomRxServer::Truth& truth = server.truths.at(cid);
                EXPECT_EQ(call.outcome, truth.outcome);
                EXPECT_EQ(call.start, at(truth.arrived));
                EXPECT_EQ(call.total(), truth.ended - truth.arrived);
                EXPECT_EQ(call.request_bytes, truth.request_bytes);
                EXPECT_EQ(call.reply_bytes, truth.reply_bytes);
                EXPECT_EQ(call.resends, truth.resends);
                EXPECT_EQ(call.phases, phases_unshared.try_emplace(cid, call.phases).first->second);
            }
        }
    }
}

TEST(RandomRx, WithEventsLostGivesNoNegativePhaseAndNoInventedCall) {
    std::size_t whole_calls = 0;
    for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        RandomRxServer server(seed, calls_per_server, 1 + seed % 3);
        server.drop_one_event_in(2 + seed % 20);
        const Results results = server.run(seed % 2 == 0 ? 1s : 130s);
        whole_calls += results.calls.size();
        expect_sound(results, server);
    }
    EXPECT_GE(whole_calls, 150U);
}

}  // namespace
}  // namespace rpcscope::scenario
