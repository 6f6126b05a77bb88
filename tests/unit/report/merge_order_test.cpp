// Traces can be merged in any order.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "correlate/merged_facts.h"
#include "report/aggregate/aggregate.h"
#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;

struct Trace {
    std::vector<Call> calls;
    TraceFacts facts;
};

Trace random_trace(std::mt19937& random) {
    constexpr std::array procedures{getattr3, lookup3, write4, fetch_data};
    const auto time = [&] { return Duration(random() >> random() % 32); };
    Trace trace{.facts = facts()};
    trace.facts.start.wall_time += random() % 30 * 1s;
    trace.facts.duration = random() % 20 * 1s;
    trace.facts.socket_drops = random() % 5;
    trace.facts.missed[Miss::lost_events] = random() % 5;
    const Role role = random() % 3 == 0 ? Role::client : Role::server;
    for (std::size_t count = random() % 30; count > 0; --count) {
        Call next = call(procedures.at(random() % procedures.size()),
                         {{Phase::cpu, time()}, {Phase::lock, time()}, {Phase::send, time()}},
                         "192.0.2." + std::to_string(random() % 4));
        next.id.role = role;
        next.outcome = static_cast<Outcome>(random() % 5);
        next.status.code = static_cast<std::int32_t>(random() % 3);
        next.resends = random() % 2;
        next.reply_bytes = random();
        next.object = random() % 4;
        next.waits = {lock_wait(1 + random() % 3, next.phases[Phase::lock])};
        trace.calls.push_back(next);
    }
    return trace;
}

Report merged(const std::vector<Trace>& traces) {
    Aggregate builder;
    MergedFacts all;
    for (const Trace& trace : traces) {
        for (const Call& each : trace.calls) {
            builder.on_lock_wait({.wait = each.waits.at(0), .call = each.id});
            builder.on_call(each);
        }
        all.add(trace.facts, {});
    }
    return builder.build(all.take());
}

auto values_of(const Figures& row) {
    return std::tuple(row.calls, row.answered, row.aborted, row.unanswered, row.open, row.errors, row.resends,
                      row.request_bytes, row.reply_bytes, row.latency, row.phases, row.statuses);
}

using Rows = std::map<std::string, decltype(values_of({}))>;

Rows rows_of(const Report& report) {
    Rows rows{{"totals", values_of(report.totals)}};
    for (const ProcedureRow& row : report.procedures)
        rows[(row.role == Role::server ? "served " : "made ") + row.name.action()] = values_of(row.figures);
    for (const PeerRow& row : report.peers) rows[row.address] = values_of(row.figures);
    for (const ObjectRow& row : report.objects)
        rows["object " + row.object] = values_of({.calls = row.figures.calls, .phases = row.figures.phases});
    return rows;
}

Duration all_waiting(const Report& report) {
    Duration total{};
    for (const LockRow& row : report.locks) total += row.figures.wait;
    return total;
}

TEST(MergeOrder, ChangesNoTotal) {
    for (unsigned seed = 0; seed < 20 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        std::vector<Trace> traces(2 + seed % 3);
        for (Trace& trace : traces) trace = random_trace(random);
        const Report first = merged(traces);
        for (int shuffle = 0; shuffle < 3; ++shuffle) {
            std::shuffle(traces.begin(), traces.end(), random);
            const Report other = merged(traces);
            EXPECT_TRUE(rows_of(other) == rows_of(first));
            EXPECT_EQ(other.role, first.role);
            EXPECT_EQ(other.source.start, first.source.start);
            EXPECT_EQ(other.duration, first.duration);
            EXPECT_EQ(all_waiting(other), all_waiting(first));
            EXPECT_EQ(other.resends.duplicate_calls, first.resends.duplicate_calls);
            EXPECT_EQ(other.resends.socket_drops, first.resends.socket_drops);
            EXPECT_EQ(other.quality.missed[Miss::lost_events], first.quality.missed[Miss::lost_events]);
        }

        Figures sum;
        for (const Trace& trace : traces) {
            const Report alone = merged({trace});
            if (alone.role == first.role) sum.merge(alone.totals);
        }
        EXPECT_TRUE(values_of(sum) == values_of(first.totals));
    }
}

// Calls in flight are left out: each aggregate counts them on its own.
auto figures_that_add_up(const Report& report) {
    std::map<std::uint64_t, std::tuple<std::uint64_t, Duration, Duration, Duration>> locks;
    for (const LockRow& row : report.locks) {
        Duration at_sites{};
        for (const LockSite& site : row.waiters) at_sites += site.wait;
        locks[row.lock->address] = {row.figures.waits, row.figures.call_wait, row.figures.max_wait, at_sites};
    }
    std::multiset<std::tuple<Cause, Severity, std::uint64_t, Duration, Duration>> delays;
    for (const DelayRow& row : report.delays)
        delays.emplace(row.cause, row.severity, row.whole.counts.calls, row.whole.counts.lost,
                       row.whole.worst.front().lost);
    std::vector<Duration> slowest;
    slowest.reserve(report.slowest.size());
    for (const CallRecord& record : report.slowest) slowest.push_back(record.phases.total());
    PhaseTimes at_any_level;
    for (const ConcurrencyRow& row : report.concurrency) at_any_level += row.phases;
    return std::tuple(report.role, rows_of(report), locks, delays, slowest, at_any_level,
                      report.in_flight.size(), report.resends.duplicate_calls, report.finding_ids());
}

TEST(Aggregate, MergingEqualsAddingToOne) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 random(seed);
        Aggregate whole;
        Aggregate merged;
        for (int piece = 0; piece < 3; ++piece) {
            Aggregate part;
            for (const Call& each : random_trace(random).calls) {
                for (Aggregate* aggregate : {&whole, &part}) {
                    aggregate->on_lock_wait({.wait = each.waits.at(0), .call = each.id});
                    aggregate->on_call(each);
                }
            }
            merged.merge(part);
        }
        EXPECT_TRUE(figures_that_add_up(merged.build(facts())) == figures_that_add_up(whole.build(facts())))
            << seed;
    }
}

}  // namespace
}  // namespace rpcscope
