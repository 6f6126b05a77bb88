#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <span>

#include "serve/flight/flight_recorder.h"
#include "serve/monitor.h"
#include "source/recording/recording_reader.h"
#include "unit/correlate/scenario.h"
#include "unit/output/scratch_directory.h"

namespace rpcscope::scenario {
namespace {

using testing::ElementsAre;
using Names = std::vector<std::string>;

class Flight : public ScratchDirectory {
  protected:
    /// Plays the scenario as `serve` would see it. Its zero is 00:16:40 on the wall clock.
    CaptureCounts fly(Duration end, Duration interval = 5min) {
        const auto ignore = [](const std::string&) {};
        FlightRecorder recorder({.directory = path(""), .over = 500ms, .interval = interval}, "h",
                                {ignore, ignore});
        Monitor monitor(0, &recorder);
        monitor.on_event(TraceStarted{.time = at(-1s)});
        monitor.on_event(ProcessNamed{at(-1s), pid, "server"});
        for (const std::uint32_t tid : {ann, bob, cat})
            monitor.on_event(ThreadNamed{at(-1s), pid, tid, std::make_shared<const std::string>("worker")});
        std::multimap<Time, const Event*> order;
        for (const Event& event : scenario.events) order.emplace(time_of(event), &event);
        auto next = order.begin();
        for (Time now = at(-1s); now <= at(end); now += Monitor::publish_interval) {
            for (; next != order.end() && next->first <= now; ++next) monitor.on_event(*next->second);
            monitor.on_event(Tick{now});
            monitor.publish({});
            recorder.wait_for_disk();
        }
        return recorder.counts();
    }

    [[nodiscard]] Names files() const {
        Names names;
        for (const auto& entry : std::filesystem::directory_iterator(path("")))
            names.push_back(entry.path().filename());
        std::ranges::sort(names);
        return names;
    }

    [[nodiscard]] Results replay(const std::string& name) const {
        Results results;
        Correlator correlator(results);
        StackPool stacks;
        EXPECT_EQ(RecordingReader(InputStream(path(name)), stacks).replay(correlator), Names{});
        results.facts = correlator.finish();
        return results;
    }

    /// The thread reads a call, and is in the file system until it answers.
    void stall(Message call, Duration length) {
        scenario.read_call(call);
        scenario.block({.tid = call.tid,
                        .kind = WaitKind::file_system,
                        .from = call.time + 1ms,
                        .to = call.time + length});
        call.time += length + 1ms;
        scenario.send_reply(call);
    }

    static std::string name_at(const std::string& time, const std::string& kind) {
        return "rpcscope-h-19700101T" + time + ".000000Z-" + kind + ".rec";
    }

    Scenario scenario;
};

TEST_F(Flight, ACaptureHasTheSecondsAroundASlowCall) {
    stall({.xid = 1, .time = 10s}, 499ms - 1ms);
    stall({.xid = 2, .time = 100s}, 600ms);
    fly(200s);

    ASSERT_THAT(files(), ElementsAre(name_at("001820", "slow")));
    const Results results = replay(files().front());
    EXPECT_EQ(results.calls.size(), 1U);
    EXPECT_EQ(results.call(2).phases, scenario.run(200s).call(2).phases);
    EXPECT_EQ(results.facts.start.time, at(95s));
    EXPECT_EQ(results.facts.start.wall_time, WallTime(1095s));
    EXPECT_EQ(results.facts.duration, 7500ms);
}

TEST_F(Flight, TheEndOfAStuckCallIsCapturedEvenIfAnotherSlowCallEndsFirst) {
    stall({.xid = 1, .time = 10s}, 30s);
    stall({.xid = 2, .tid = bob, .flow = tcp(2, 902), .time = 39400ms}, 550ms);
    fly(60s, 10s);
    EXPECT_THAT(files(), ElementsAre(name_at("001650", "ended"), name_at("001650", "stuck")));
}

TEST(History, KeepsItsLatestSegmentHoweverLongTheTracerWasStopped) {
    History history;
    history.append(TraceStarted{.time = at(0s)});
    history.cut(at(1h), {});
    EXPECT_EQ(history.since(at(0s), 0, at(0s)).size(), 1U);
}

TEST_F(Flight, AQuietServersCaptureReachesBackToItsEarlierCalls) {
    stall({.xid = 1, .time = 70s}, 1ms);
    stall({.xid = 2, .time = 100s}, 600ms);
    fly(110s);
    EXPECT_EQ(replay(files().front()).calls.size(), 2U);
}

TEST_F(Flight, AStallThatOutlivesTheHistoryKeepsItsStartItsLockAndItsHolder) {
    scenario.warm_up(ann);
    scenario.warm_up(bob);
    stall({.xid = 1, .time = 10s}, 15min);
    scenario.read_call({.xid = 2, .tid = bob, .flow = tcp(2, 902), .time = 11s});
    scenario.block({.tid = bob, .kind = WaitKind::mutex, .address = 64, .from = 11001ms, .to = 910001ms});
    scenario.events.emplace_back(FutexWake{at(910000500us), pid, ann, bob, std::make_shared<const Stack>()});
    scenario.send_reply({.xid = 2, .tid = bob, .flow = tcp(2, 902), .time = 910002ms});
    fly(920s);

    ASSERT_THAT(files(), ElementsAre(name_at("001650", "ended"), name_at("001650", "stuck")));
    EXPECT_EQ(replay(files().back()).count(Outcome::open), 2);
    const Results ended = replay(files().front());
    const Results whole = scenario.run(920s);
    EXPECT_GT(ended.facts.start.time, at(300s));
    for (const std::uint32_t xid : {1, 2}) EXPECT_EQ(ended.call(xid).phases, whole.call(xid).phases);
    const Holder& holder = *ended.call(2).waits.at(0).holder;
    EXPECT_EQ(holder.call()->xid, 1U);
    EXPECT_EQ(holder.doing, Phase::io);
    EXPECT_EQ(*holder.thread.name, "worker");
}

TEST_F(Flight, TimeThatIsNoLongerKnownIsNotTakenForCpu) {
    scenario.warm_up(ann);
    scenario.read_call({.time = 10s});
    for (Duration time = 10s; time < 110s; time += 1s)
        scenario.block({.kind = WaitKind::file_system, .from = time, .to = time + 1s - 1ns});
    scenario.block({.kind = WaitKind::file_system, .from = 110s, .to = 900s});
    scenario.send_reply({.time = 900s});
    fly(910s);

    const PhaseTimes times = replay(name_at("001650", "ended")).call().phases;
    EXPECT_EQ(times, phases({{Phase::unattributed, 85s}, {Phase::cpu, 15ns}, {Phase::io, 805s - 15ns}}));
}

TEST_F(Flight, AStreamThatWasProvenLongAgoStillCounts) {
    stall({.xid = 1, .time = 0s, .anchored = false}, 1ms);
    stall({.xid = 2, .time = 100s, .anchored = false}, 1h);
    fly(110s);
    EXPECT_EQ(replay(name_at("001820", "stuck")).call(2).outcome, Outcome::open);
}

TEST_F(Flight, TheRateLimitSkipsSlowCallsAndPutsOffStuckOnes) {
    stall({.xid = 1, .time = 0s}, 600ms);
    stall({.xid = 2, .time = 20s}, 600ms);
    stall({.xid = 3, .tid = bob, .time = 20s}, 700ms);
    stall({.xid = 4, .time = 30s}, 1h);
    EXPECT_EQ(fly(200s, 1min).rate_limited, 1U);
    EXPECT_THAT(files(), ElementsAre(name_at("001640", "slow"), name_at("001710", "stuck")));
}

struct Events : EventSink, std::vector<Event> {
    void on_event(const Event& event) override { push_back(event); }
};

struct CallsByStart : ResultSink, std::map<std::pair<Time, std::uint32_t>, Call> {
    void on_call(const Call& call) override { emplace(std::pair(call.start, call.id.xid), call); }
};

CallsByStart calls_in(std::initializer_list<std::span<const Event>> pieces) {
    CallsByStart calls;
    Correlator correlator(calls);
    for (const auto& piece : pieces) {
        for (const Event& event : piece) correlator.on_event(event);
    }
    correlator.finish();
    return calls;
}

std::uint32_t blamed_xid(const Call& call) {
    const auto longest = std::ranges::max_element(call.waits, {}, &Wait::duration);
    const bool is_known =
        longest != call.waits.end() && longest->holder && longest->holder->call() != nullptr;
    return is_known ? longest->holder->call()->xid : 0;
}

/// For those microseconds, a reader cannot know which packet the listener wakes a thread for.
bool is_between_packet_and_wake(std::span<const Event> rest) {
    const auto next = std::ranges::find_if(rest, [](const Event& event) {
        return std::holds_alternative<FutexWake>(event) || std::holds_alternative<RxMessage>(event);
    });
    return next != rest.end() && std::holds_alternative<FutexWake>(*next);
}

// The sample has a convoy in Ganesha, and calls to a fileserver.
TEST(Checkpoint, ARealStreamCanBeJoinedAnywhereWithoutChangingItsOpenCalls) {
    Events events;
    StackPool stacks;
    RecordingReader(InputStream(SAMPLE_RECORDING), stacks).replay(events);
    const CallsByStart whole = calls_in({events});

    CallsByStart so_far;
    Correlator correlator(so_far);
    correlator.enable_checkpoints();
    int blamed = 0;
    for (std::size_t count = 1; count <= events.size(); ++count) {
        correlator.on_event(events[count - 1]);
        if (count % 5 != 0) continue;
        const Time now = time_of(events[count - 1]);
        correlator.on_event(Tick{now});
        const std::vector<Call> open = correlator.snapshot(SIZE_MAX).open_calls;
        const CallsByStart joined =
            calls_in({std::span(events).first(1), correlator.checkpoint(), std::span(events).subspan(count)});
        for (const Call& call : open) {
            SCOPED_TRACE(testing::Message() << "XID " << call.id.xid << " after " << count << " events");
            const std::pair key(call.start, call.id.xid);
            const Call& truth = whole.at(key);
            // An Rx transfer of many packets is not kept.
            if (call.rx && !joined.contains(key)) continue;
            const Call& told = joined.at(key);
            if (call.rx && !is_between_packet_and_wake(std::span(events).subspan(count))) {
                EXPECT_LE(told.phases[Phase::worker_queue], truth.phases[Phase::worker_queue]);
            }
            EXPECT_EQ(told.outcome, truth.outcome);
            EXPECT_EQ(told.total(), truth.total());
            // As at the start of any trace, the first moments go by before the threads' roles are known.
            if (truth.total() < 100ms) continue;
            EXPECT_EQ(told.phases, truth.phases);
            EXPECT_EQ(blamed_xid(told), blamed_xid(truth));
            blamed += blamed_xid(truth) != 0 ? 1 : 0;
        }
    }
    EXPECT_GT(blamed, 8);
}

TEST_F(Flight, OnlyTheStoresOwnFilesAreRemoved) {
    const std::string recording = std::string(recording::magic) + "more";
    const Names foreign{"." + name_at("000001", "slow"), name_at("000002", "slow") + ".bak",
                        name_at("00000x", "slow"), "rpcscope-h-",
                        "rpcscope-h-2-19700101T000003.000000Z-slow.rec"};
    for (const std::string& name : foreign) put(name, recording);
    put(name_at("000004", "slow"), "notes");
    std::filesystem::create_symlink(path(foreign[0]), path(name_at("000005", "slow")));
    std::filesystem::create_directory(path(name_at("000006", "slow")));
    const Names before = files();

    const CaptureStore store(path(""), 100, "h");
    put("." + name_at("000007", "stuck") + ".partial", "");
    EXPECT_EQ(store.save(WallTime(8s), CaptureKind::ended, recording), path(name_at("000008", "ended")));
    EXPECT_THAT(failure_of([&] { store.save(WallTime(4s), CaptureKind::slow, recording); }),
                testing::HasSubstr("exists"));
    std::uint64_t removed = 0;
    store.make_room(100 - recording.size(), removed);
    EXPECT_EQ(removed, 0U);
    store.make_room(100, removed);
    EXPECT_EQ(removed, 2U);
    EXPECT_EQ(files(), before);
    EXPECT_EQ(contents(name_at("000004", "slow")), "notes");
}

}  // namespace
}  // namespace rpcscope::scenario
