// Holders, the profile and concurrency.
#include <gmock/gmock.h>

#include "report/aggregate/aggregate.h"
#include "report/frames.h"
#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;
using testing::ElementsAre;

TEST(Holders, AreGroupedByPlaceAndACallHasOnlyTheWaitingThatItCaused) {
    Aggregate builder;
    const StackRef place = stack({"nfs3_rename"});
    Call rename = call(rename3, 1ms);
    for (const int milliseconds : {20, 50, 10}) {
        rename.id.serial = rename.id.xid = milliseconds;
        builder.on_lock_wait({.wait = held_by(lock_wait(0xa0, milliseconds * 1ms), holder(place, &rename))});
    }
    builder.on_lock_wait({.wait = held_by(lock_wait(0xa0, 5ms), holder(place))});
    builder.on_lock_wait({.wait = lock_wait(0xa0, 1s)});

    const std::vector<LockSite> holders = builder.build(facts()).locks.at(0).holders;
    ASSERT_EQ(holders.size(), 3U);
    EXPECT_EQ(holders[0].procedure, "RENAME");
    EXPECT_EQ(holders[0].wait, 50ms);
    EXPECT_EQ(holders[0].waits, 1U);
    EXPECT_EQ(holders[0].call.value().xid, 50U);
    EXPECT_EQ(holders[1].procedure, "RENAME");
    EXPECT_EQ(holders[1].wait, 30ms);
    EXPECT_EQ(holders[1].waits, 2U);
    EXPECT_FALSE(holders[1].call);
    EXPECT_EQ(holders[2].thread.value().tid, 819U);
    EXPECT_FALSE(holders[2].procedure || holders[2].call);
}

TEST(LockNames, AGlobalWinsAndElseTheCostliestSite) {
    Aggregate builder;
    const auto name_after = [&](const std::string& name, Duration duration, bool is_global) {
        builder.on_lock_wait({.wait = named(lock_wait(0xa0, duration, stack({name})), name, is_global)});
        return builder.build(facts()).locks.at(0).lock.value().name;
    };
    EXPECT_EQ(name_after("rare", 1ms, false), "rare");
    EXPECT_EQ(name_after("costly", 9ms, false), "costly");
    EXPECT_EQ(name_after("late", 2ms, false), "costly");
    EXPECT_EQ(name_after("pool+0x28", 1ms, true), "pool+0x28");
    EXPECT_EQ(name_after("costliest", 1s, false), "pool+0x28");
}

TEST(Frames, StartAtTheProgramsOwn) {
    EXPECT_EQ(own_function({"main", "reap", "pthread_cond_wait", "libc.so.6+0x85f10"}), "reap");
    EXPECT_EQ(own_function({"main", "server+0x12f0", "nanosleep", "clock_nanosleep@GLIBC_2.2.5"}),
              "server+0x12f0");
    EXPECT_EQ(own_function({"pthread_mutex_lock", "__lll_lock_wait"}), "__lll_lock_wait");
    EXPECT_EQ(own_function({}), std::nullopt);
}

TEST(Profile, SeparatesCallsFromOtherWorkAndObeysFilters) {
    Aggregate builder(Filters{.procedures = {"write"}});
    const CpuSample outside{{server_pid, 820}, stack({"main", "hash"})};
    builder.on_sample(outside);
    builder.on_sample({outside.thread, outside.stack, call(lookup3, 1ms).id});
    for (int tick = 0; tick < 3; ++tick)
        builder.on_sample({outside.thread, outside.stack, call(write4, 1ms).id});

    TraceFacts end = facts();
    EXPECT_FALSE(builder.build(end).profile);
    end.start.sample_period = 10ms;
    const Profile profile = builder.build(end).profile.value();
    EXPECT_EQ(profile.samples, 4U);
    ASSERT_EQ(profile.stacks.size(), 2U);
    EXPECT_EQ(profile.stacks[0].procedure.value().action(), "WRITE");
    EXPECT_FALSE(profile.stacks[1].procedure);
}

TEST(Profile, IsBoundedAndKeepsItsTotal) {
    ProfileTable table;
    constexpr std::uint32_t places = 3 * ProfileTable::capacity;
    for (std::uint32_t pid = 0; pid < places; ++pid) table.add({.thread = {pid, pid}});
    Describer describer(1ms);
    const Profile profile = table.profile(10ms, describer);
    EXPECT_LE(profile.stacks.size(), ProfileTable::capacity + 1);
    EXPECT_EQ(profile.samples, places);
    EXPECT_EQ(profile.stacks.back().samples, table.overflows());
}

Call spanning(Duration start, Duration length) {
    Call span = call(getattr3, length);
    span.start = Time(start);
    return span;
}

TEST(Concurrency, CountsACallAtItsArrivalAndACompletionWhereItHappens) {
    ConcurrencyTable table;
    for (const Call& span : {spanning(2s, 1s), spanning(1s, 4s), spanning(0s, 9s), spanning(20s, 1s)})
        table.add(span);
    const std::vector<ConcurrencyRow> rows = table.rows();
    ASSERT_EQ(rows.size(), 3U);
    EXPECT_THAT((std::array{rows[0].calls, rows[1].calls, rows[2].calls}), ElementsAre(2, 1, 1));
    EXPECT_THAT((std::array{rows[2].min_in_flight, rows[2].max_in_flight}), ElementsAre(3, 4));
    EXPECT_EQ(rows[1].latency.max(), 4s);
    EXPECT_EQ(rows[0].phases[Phase::cpu], 10s);
    // Idle time belongs to no level.
    EXPECT_DOUBLE_EQ(rows[0].calls_per_second(), 2.0 / 6);
    EXPECT_DOUBLE_EQ(rows[1].calls_per_second(), 1.0 / 3);
}

TEST(Concurrency, IsExactBeyondItsWindowAndCountsWhatCameTooLate) {
    ConcurrencyTable table(16);
    for (int step = 0; step < 1000; ++step) table.add(spanning(step * 1ms, 2ms));
    table.add(spanning(5ms, 1ms));
    const std::vector<ConcurrencyRow> rows = table.rows();
    ASSERT_EQ(rows.size(), 2U);
    EXPECT_EQ(rows[1].calls, 999U);
    EXPECT_DOUBLE_EQ(rows[1].calls_per_second(), 1000);
    EXPECT_EQ(table.overflows(), 1U);
}

}  // namespace
}  // namespace rpcscope
