#include "fuzz/fuzz.h"
#include "fuzz/seeds/seeds.h"
#include "output/json/report_json.h"
#include "report/aggregate/aggregate.h"
#include "source/recording/encoder.h"
#include "source/recording/recording_reader.h"
#include "unit/correlate/random_rx_server.h"
#include "unit/report/sample_calls.h"

namespace rpcscope::fuzz {
namespace {

using namespace scenario;

std::string records_of(const std::vector<Event>& events) {
    recording::Encoder encoder;
    std::string records;
    for (const Event& event : events) encoder.append(event, records);
    return records;
}

std::string records_of(Scenario story, Duration end) {
    std::vector<Event>& events = story.events;
    std::ranges::stable_sort(events, {}, time_of);
    events.insert(events.begin(), {TraceStarted{.time = at(-1s), .host = "nfs1", .sample_period = 10ms},
                                   ProcessNamed{at(-1s), pid, "server"},
                                   ThreadNamed{at(-1s), pid, ann, samples::label("worker")}});
    events.emplace_back(Tick{at(end)});
    return records_of(events);
}

Scenario convoy() {
    Scenario story;
    const StackRef stack = samples::stack({"lookup", "pthread_mutex_lock"});
    story.warm_up(ann);
    story.read_call({.xid = 1, .tid = ann, .time = 1ms});
    story.read_call({.xid = 2, .tid = bob, .time = 2ms});
    story.block({.tid = ann, .kind = WaitKind::file_system, .from = 3ms, .to = 900ms});
    story.events.emplace_back(ThreadBlocked{at(4ms), pid, bob, WaitKind::mutex, false, ann, 5, 0xa0, 0,
                                            samples::label("table_lock"), samples::label("futex"), stack});
    story.events.emplace_back(FutexWake{at(901ms), pid, ann, bob, stack});
    story.events.emplace_back(ThreadResumed{at(902ms), pid, bob, at(901ms), ann});
    story.events.emplace_back(ThreadSampled{at(903ms), pid, bob, stack});
    story.send_reply({.xid = 2, .tid = bob, .time = 904ms});
    return story;
}

Scenario deadlock() {
    Scenario story;
    for (const auto& [tid, owner] : {std::pair(ann, bob), std::pair(bob, ann)}) {
        story.read_call({.xid = tid, .tid = tid, .flow = udp(700), .time = 1ms});
        story.block({.tid = tid, .kind = WaitKind::mutex, .address = owner, .from = 2ms});
        story.events.emplace_back(LockOwnerSeen{at(1s), tid, owner, owner});
    }
    story.events.emplace_back(SocketSnapshot{at(2s), {{pid, usual_flow, false, 4096}}});
    story.events.emplace_back(DatagramsDropped{at(2s), 3});
    story.events.emplace_back(SocketUndecoded{at(2s), pid, tcp(2, 902), 70000, true});
    return story;
}

Scenario slow_proxy() {
    using Progress = RpcMessage::Progress;
    Scenario story;
    story.read_call({.time = 1ms, .procedure = scenario::compound, .slot = 5});
    story.send_call({.xid = 9, .flow = tcp(2, 902), .time = 2ms});
    story.preempt(ann, 3ms, 5ms);
    story.read_reply({.xid = 9, .flow = tcp(2, 902), .time = 50ms});
    story.send_reply({.time = 51ms, .progress = Progress::begun});
    story.connection_event(ConnectionEvent::Kind::send_stalled, 52ms);
    story.send_reply({.began = 51ms, .time = 600ms, .progress = Progress::finished});
    story.lose_events(ann, 700ms);
    story.close(800ms);
    story.events.emplace_back(ProcessExited{at(900ms), pid});
    return story;
}

/// Of the sample's events, the first few of each kind.
struct Excerpt : EventSink {
    std::vector<Event> events;
    std::map<std::size_t, int> counts;

    void on_event(const Event& event) override {
        if (++counts[event.index()] <= 6) events.push_back(event);
    }
};

}  // namespace

Seeds recording_seeds(const std::string& sample_path) {
    StackPool stacks;
    Excerpt excerpt;
    RecordingReader(InputStream(sample_path), stacks).replay(excerpt);
    Bytes start_of_file(1024);
    start_of_file.resize(InputStream(sample_path).read(start_of_file));
    return {records_of(convoy(), 1s),
            records_of(deadlock(), 20s),
            records_of(slow_proxy(), 1s),
            records_of(RandomRxServer(1, 2), 1s),
            records_of(RandomRxServer(2, 3, 3), 200s),
            records_of(excerpt.events),
            std::string(text_of(start_of_file))};
}

Seeds report_seeds() {
    using namespace samples;
    Call delayed = call(write4, {{Phase::cpu, 20us}, {Phase::lock, 9ms}});
    delayed.waits = {lock_wait(0xa0, 9ms, stack({"nfs4_op_write"}))};
    Aggregate builder;
    builder.on_call(delayed);
    builder.on_lock_wait({.wait = delayed.waits[0], .call = delayed.id});
    // Mutations of the parts that diff does not read would be wasted.
    Report report = builder.build(facts());
    report.peers.clear();
    report.concurrency.clear();
    report.slowest.clear();
    report.findings.clear();
    std::string json = report_json(report);
    std::erase_if(json, [](char letter) { return letter == ' ' || letter == '\n'; });
    return {json, report_json(Aggregate().build(facts()))};
}

}  // namespace rpcscope::fuzz
