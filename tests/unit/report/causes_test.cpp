// From events to findings: each cause must come out as the root, however calls come to wait for it.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <functional>

#include "report/aggregate/period.h"
#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr Duration trace_start = -1s, fault_start = 10ms, fault_end = 2s, trace_end = 3s;
constexpr std::uint32_t dan = 104, eve = 105, fay = 106;
constexpr std::uint64_t table_lock = 0xa0, leaked_lock = 0xb0;
constexpr Procedure write3{.program = 100003, .version = 3, .number = 7};

Label text(const std::string& words) {
    return std::make_shared<const std::string>(words);
}

/// The pool's frame, and then these of the server's own.
StackRef in_pool(std::initializer_list<std::string> functions) {
    Stack stack{
        {{"work_pool_thread", std::make_shared<const Module>(Module{"/lib/libntirpc.so.4"}), 0x10, true}},
        true};
    for (const std::string& name : functions)
        stack.frames.push_back(
            {name, std::make_shared<const Module>(Module{"/lib/libserver.so"}), 0x20, true});
    return std::make_shared<const Stack>(stack);
}

/// A server whose workers read their own calls.
class Server : public Scenario {
  public:
    Server() {
        SocketState listener{.pid = pid, .flow = tcp(98, 0), .listening = true};
        events.emplace_back(SocketSnapshot{at(trace_start), {listener}});
    }

    /// It never ends if `to` is empty.
    ThreadBlocked& wait(std::uint32_t tid, WaitKind kind, const std::string& function, Duration from,
                        std::optional<Duration> to = std::nullopt) {
        if (to)
            events.emplace_back(ThreadResumed{.time = at(*to), .pid = pid, .tid = tid, .woken_at = at(*to)});
        return std::get<ThreadBlocked>(events.emplace_back(
            ThreadBlocked{.time = at(from),
                          .pid = pid,
                          .tid = tid,
                          .kind = kind,
                          .before_trace = from == trace_start,
                          .place = std::hash<std::string>()(function) + static_cast<unsigned>(kind),
                          .stack = function.empty() ? in_pool({}) : in_pool({"dispatch", function})}));
    }

    void rest(std::uint32_t tid, Duration from, std::optional<Duration> to = std::nullopt) {
        wait(tid, WaitKind::condition, "", from, to);
    }

    void take_call(std::uint32_t tid, Duration time) {
        rest(tid, trace_start, time - 1ms);
        read_call({.xid = tid, .tid = tid, .flow = tcp(tid, tid), .time = time, .procedure = write3});
    }

    void answer(std::uint32_t tid, Duration time) {
        send_reply({.xid = tid, .tid = tid, .flow = tcp(tid, tid), .time = time});
        rest(tid, time + 1ms);
    }

    void wait_for_lock(std::uint32_t tid, std::uint64_t address, std::uint32_t owner, Duration from,
                       std::optional<Duration> to) {
        ThreadBlocked& blocked = wait(tid, WaitKind::mutex, "take_" + std::to_string(address), from, to);
        blocked.address = address;
        blocked.owner_tid = owner;
        blocked.lock_name = text(address == table_lock ? "table_lock" : "leaked_lock");
    }

    /// Quick calls that take far more time together than any fault does.
    void add_bystanders() {
        for (std::uint32_t xid = 1000; xid < 20'000; ++xid) {
            const Duration time = xid * 100us;
            read_call({.xid = xid, .tid = fay, .flow = tcp(7, 7, 9), .arrived = time - 3ms, .time = time});
            send_reply({.xid = xid, .tid = fay, .flow = tcp(7, 7, 9), .time = time + 50us});
        }
        rest(fay, 2100ms);
    }

    void leave_unread(const Flow& flow, Duration since, std::uint64_t bytes = 100) {
        for (Duration time = since; time <= trace_end; time += 500ms) {
            const SocketState listener{.pid = pid, .flow = tcp(98, 0), .listening = true};
            events.emplace_back(
                SocketSnapshot{at(time), {listener, {.pid = pid, .flow = flow, .unread_bytes = bytes}}});
        }
    }

    /// Those of a trace, which a live view of the same moment must agree with.
    std::vector<Finding> findings() const {
        Period live({});
        Correlator watched(live);
        play(watched, trace_end);
        const Report view = std::move(live).report_at(watched.snapshot(SIZE_MAX)).report;
        Aggregate aggregate;
        Correlator correlator(aggregate);
        play(correlator, trace_end);
        const Report whole = aggregate.build(correlator.finish());
        EXPECT_EQ(view.finding_ids(), whole.finding_ids());
        return whole.findings;
    }

    std::vector<std::string> ids(bool of_effects) const {
        std::vector<std::string> ids;
        for (const Finding& finding : findings()) {
            if (finding.caused_by.has_value() == of_effects) ids.push_back(finding.id);
        }
        return ids;
    }
    std::vector<std::string> roots() const { return ids(false); }
    std::vector<std::string> effects() const { return ids(true); }
};

/// Something that keeps one thread between two times.
struct Fault {
    std::string id;
    std::string named;
    std::function<void(Server&, std::uint32_t, Duration, std::optional<Duration>)> plant;
    bool can_end = true;
    bool shows_while_it_lasts = true;
};

void PrintTo(const Fault& fault, std::ostream* out) {
    *out << fault.id;
}

const Fault slow_disk{"slow_storage", "/srv (/dev/sdb)", [](Server& server, auto tid, auto from, auto to) {
                          server.wait(tid, WaitKind::file_system, "write_file", from, to).target = {
                              WaitTarget::Kind::file, text("/srv"), text("/dev/sdb")};
                      }};

const Fault slow_back_end{
    .id = "slow_downstream",
    .named = "192.0.2.21:6800",
    .plant =
        [](Server& server, auto tid, auto from, auto to) {
            server.wait(tid, WaitKind::condition, "ask_cluster", from);
            server.events.emplace_back(
                ThreadResumed{at(*to), pid, tid, at(*to), 0, false, text("192.0.2.21:6800"), at(*to - 1ms)});
        },
    .shows_while_it_lasts = false};

const Fault slow_service{"slow_downstream", "/run/nss", [](Server& server, auto tid, auto from, auto to) {
                             server.wait(tid, WaitKind::socket_receive, "look_up_user", from, to).target = {
                                 WaitTarget::Kind::local_socket, text("/run/nss")};
                         }};

const Fault sleeping{"slow_wait", "back_off (libserver.so)",
                     [](Server& server, auto tid, auto from, auto to) {
                         server.wait(tid, WaitKind::sleep, "back_off", from, to);
                     }};

const Fault spinning{"cpu_bound", "scan_table", [](Server& server, auto tid, auto from, auto to) {
                         for (Duration time = from + 1ms; time < to.value_or(trace_end);
                              time += sample_period)
                             server.events.emplace_back(
                                 ThreadSampled{at(time), pid, tid, in_pool({"dispatch", "scan_table"})});
                     }};

const Fault starving{
    .id = "cpu_starved",
    .named = "processor",
    .plant = [](Server& server, auto tid, auto from, auto to) { server.preempt(tid, from, *to); },
    .shows_while_it_lasts = false};

const Fault stopping{"server_stalled", "stopped", [](Server& server, auto tid, auto from, auto to) {
                         server.wait(tid, WaitKind::other, "anywhere", from, to).stopped = true;
                     }};

const Fault leaking{.id = "lock_leaked",
                    .named = "leaked_lock",
                    .plant =
                        [](Server& server, auto tid, auto from, auto to) {
                            server.wait(eve, WaitKind::poll, "", trace_start);
                            server.wait_for_lock(tid, leaked_lock, eve, from, to);
                        },
                    .can_end = false};

class EachFault : public testing::TestWithParam<Fault>, public Server {
  protected:
    /// Gives the thread a call that meets the fault.
    void meet(const Fault& fault, std::uint32_t tid) {
        take_call(tid, 0ms);
        fault.plant(*this, tid, fault_start, fault.can_end ? std::optional(fault_end) : std::nullopt);
        if (fault.can_end) answer(tid, fault_end + 1ms);
    }

    void expect_only_root() const {
        ASSERT_THAT(roots(), ElementsAre(GetParam().id));
        const Finding root = findings().front();
        EXPECT_THAT(root.summary, HasSubstr(GetParam().named));
        EXPECT_FALSE(root.advice.empty());
        EXPECT_EQ(root.chain.back().time, root.time);
    }
};

TEST_P(EachFault, InACall) {
    meet(GetParam(), ann);
    expect_only_root();
}

TEST_P(EachFault, AmongBusyBystanders) {
    meet(GetParam(), ann);
    add_bystanders();
    expect_only_root();
}

TEST_P(EachFault, BehindALock) {
    meet(GetParam(), ann);
    take_call(bob, 20ms);
    wait_for_lock(bob, table_lock, ann, 21ms,
                  GetParam().can_end ? std::optional(fault_end + 600us) : std::nullopt);
    if (GetParam().can_end) {
        events.emplace_back(
            FutexWake{at(fault_end + 500us), pid, ann, bob, in_pool({"dispatch", "unlock_table"})});
        answer(bob, fault_end + 2ms);
    }
    expect_only_root();
    EXPECT_THAT(effects(), Contains("lock_convoy"));
    EXPECT_EQ(findings().front().calls, 2U);
}

TEST_P(EachFault, InEveryWorkerOfThePool) {
    for (const std::uint32_t tid : {ann, bob, cat}) meet(GetParam(), tid);
    if (GetParam().can_end) {
        rest(dan, fault_end, fault_end + 1ms);
        read_call({.xid = 9, .tid = dan, .flow = tcp(9, 9), .arrived = 100ms, .time = fault_end + 2ms});
        send_reply({.xid = 9, .tid = dan, .flow = tcp(9, 9), .time = fault_end + 3ms});
        rest(dan, fault_end + 4ms);
    } else {
        leave_unread(tcp(9, 9), 100ms);
    }
    expect_only_root();
    // Without processors, or in a stopped process, more threads would be no use.
    const bool fills_pool = GetParam().id != "cpu_starved" && GetParam().id != "server_stalled";
    EXPECT_EQ(std::ranges::count(effects(), "pool_exhausted"), fills_pool ? 1 : 0);
}

TEST_P(EachFault, BeforeTheTrace) {
    const Fault& fault = GetParam();
    if (fault.id == "cpu_starved") {
        // A thread that waits for a processor is not found at the start, so a later call must show it.
        meet(fault, ann);
    } else {
        fault.plant(*this, ann, trace_start,
                    fault.shows_while_it_lasts ? std::nullopt : std::optional(fault_end));
        if (!fault.shows_while_it_lasts) rest(ann, fault_end + 1ms);
    }
    rest(bob, trace_start);
    rest(cat, trace_start);
    expect_only_root();
}

TEST_P(EachFault, BesideAnother) {
    const Fault& other = GetParam().id == slow_disk.id ? sleeping : slow_disk;
    meet(GetParam(), ann);
    meet(other, bob);
    EXPECT_THAT(roots(), UnorderedElementsAre(GetParam().id, other.id));
}

INSTANTIATE_TEST_SUITE_P(Causes, EachFault,
                         testing::Values(slow_disk, slow_back_end, slow_service, sleeping, spinning, starving,
                                         stopping, leaking));

class Causes : public testing::Test, public Server {};

TEST_F(Causes, AnIdleOrBusyServerHasNone) {
    for (const std::uint32_t tid : {ann, bob, cat}) rest(tid, trace_start);
    EXPECT_THAT(roots(), IsEmpty());
    add_bystanders();
    EXPECT_THAT(roots(), IsEmpty());
}

TEST_F(Causes, APoolThatRanOutBeforeTheTraceShowsWhileItLasts) {
    for (const std::uint32_t tid : {ann, bob, cat}) slow_disk.plant(*this, tid, trace_start, std::nullopt);
    leave_unread(tcp(9, 9), trace_start);
    EXPECT_THAT(roots(), ElementsAre("slow_storage"));
    EXPECT_THAT(effects(), ElementsAre("pool_exhausted", "stuck_call"));
}

TEST(QueueTime, IsWithinASixteenthOfTheWaitWhereverInItTheFaultEnds) {
    constexpr Duration arrived = 100ms, read = 2s;
    for (Duration end = 1400ms; end < read; end += 37ms) {
        Server server;
        for (const std::uint32_t tid : {ann, bob, cat}) {
            server.take_call(tid, 0ms);
            slow_disk.plant(server, tid, fault_start, end);
            server.send_reply({.xid = tid, .tid = tid, .flow = tcp(tid, tid), .time = read - 1ms});
        }
        server.read_call({.xid = 9, .tid = ann, .flow = tcp(9, 9), .arrived = arrived, .time = read});
        server.send_reply({.xid = 9, .tid = ann, .flow = tcp(9, 9), .time = read + 1ms});
        const std::vector<Finding> findings = server.findings();
        const auto pool = std::ranges::find(findings, "pool_exhausted", &Finding::id);
        ASSERT_NE(pool, findings.end());
        EXPECT_LE(std::chrono::abs(pool->time - (end - arrived)), (read - arrived) / 16) << end.count();
    }
}

TEST_F(Causes, InputBesideIdleWorkersIsTheServersOwnFault) {
    for (const std::uint32_t tid : {ann, bob, cat}) rest(tid, trace_start);
    leave_unread(tcp(9, 9), trace_start);
    EXPECT_THAT(roots(), ElementsAre("server_stalled"));
    add_bystanders();
    EXPECT_THAT(roots(), ElementsAre("server_stalled"));
}

TEST_F(Causes, AWorkerThatHappenedToReadASocketAloneIsNotStalledWhileAnotherIsStarved) {
    for (std::uint32_t xid = 1; xid <= 10; ++xid) {
        read_call({.xid = xid, .tid = ann, .flow = tcp(9, 9), .time = xid * 100us});
        send_reply({.xid = xid, .tid = ann, .flow = tcp(9, 9), .time = xid * 100us + 50us});
    }
    take_call(bob, 2ms);
    send_reply({.xid = bob, .tid = bob, .flow = tcp(bob, bob), .time = 3ms});
    rest(ann, 4ms, fault_end);
    preempt(bob, 5ms, fault_end);
    read_call({.xid = 11, .tid = ann, .flow = tcp(9, 9), .arrived = fault_start, .time = fault_end + 1ms});
    send_reply({.xid = 11, .tid = ann, .flow = tcp(9, 9), .time = fault_end + 2ms});
    EXPECT_THAT(roots(), ElementsAre("cpu_starved"));
}

TEST_F(Causes, ConnectionsThatARunningServerLeavesQueuedAreNoBacklog) {
    take_call(ann, trace_start + 2ms);
    send_reply({.xid = ann, .tid = ann, .flow = tcp(ann, ann), .time = trace_start + 3ms});
    for (Duration time = 0s; time <= trace_end; time += 500ms) {
        events.emplace_back(SocketSnapshot{
            at(time), {{.pid = pid, .flow = tcp(98, 0), .listening = true, .unread_bytes = 8}}});
    }
    ASSERT_THAT(roots(), ElementsAre("server_stalled"));
    EXPECT_THAT(findings().front().advice, HasSubstr("file descriptors"));
}

TEST_F(Causes, ALockThatRecordsNoHolderLeadsToTheOnlyOtherStuckWorker) {
    slow_disk.plant(*this, ann, trace_start, std::nullopt);
    for (const std::uint32_t tid : {bob, cat})
        wait(tid, WaitKind::condition, "get_vnode", trace_start).address = table_lock;
    ASSERT_THAT(roots(), ElementsAre("slow_storage"));
    EXPECT_THAT(findings().at(1).summary, HasSubstr("probably held by thread 101"));

    sleeping.plant(*this, dan, trace_start, std::nullopt);
    EXPECT_THAT(roots(), UnorderedElementsAre("slow_storage", "slow_wait", "stuck_call"));
}

TEST_F(Causes, APeerIsSlowOnlyUntilItHasTakenEverything) {
    rest(bob, trace_start);
    take_call(ann, 0ms);
    connection_event(ConnectionEvent::Kind::send_stalled, 1ms, tcp(ann, ann));
    rest(ann, 2ms);
    EXPECT_THAT(roots(), ElementsAre("slow_peer"));
    connection_event(ConnectionEvent::Kind::drained, 50ms, tcp(ann, ann));
    EXPECT_THAT(roots(), ElementsAre("server_stalled"));
}

TEST_F(Causes, ACallWhoseClientHasGoneIsOpenWhileItsWorkerIsStuck) {
    take_call(ann, 0ms);
    slow_disk.plant(*this, ann, fault_start, std::nullopt);
    close(50ms, tcp(ann, ann));
    EXPECT_THAT(roots(), ElementsAre("slow_storage"));
    EXPECT_EQ(run(trace_end).call(ann).outcome, Outcome::open);
}

TEST_F(Causes, ALeakedLockIsNotHeldByItsOwnersNextCall) {
    take_call(ann, 0ms);
    send_reply({.xid = ann, .tid = ann, .flow = tcp(ann, ann), .time = 1ms});
    take_call(bob, 5ms);
    wait_for_lock(bob, leaked_lock, ann, 6ms, std::nullopt);
    read_call({.xid = 2, .tid = ann, .time = 10ms});
    slow_disk.plant(*this, ann, 11ms, std::nullopt);
    EXPECT_THAT(roots(), UnorderedElementsAre("lock_leaked", "slow_storage"));
    EXPECT_EQ(run(trace_end).call(bob).waits.at(0).holder->call(), nullptr);
}

TEST_F(Causes, AHelperThatRestsIsNoLockWhateverItsName) {
    take_call(ann, 0ms);
    answer(ann, 1ms);
    const auto timer =
        std::make_shared<const Stack>(Stack{{{.name = "expire_locks", .address = 0x30}}, true});
    for (int turn = 0; turn < 400; ++turn)
        wait(bob, WaitKind::condition, "timer", turn * 5ms, turn * 5ms + 4ms).stack = timer;
    const Results results = run(trace_end);
    EXPECT_THAT(results.lock_waits, IsEmpty());
    EXPECT_THAT(results.facts.blocked_threads, IsEmpty());
}

TEST_F(Causes, ABackEndThatAnswersOnlyAfterAnotherIsItsEffect) {
    for (const std::uint32_t tid : {ann, bob}) take_call(tid, 0ms);
    slow_back_end.plant(*this, ann, fault_start, fault_end);
    slow_back_end.plant(*this, bob, fault_start, fault_end + 5ms);
    std::get<ThreadResumed>(events.back()).back_end = text("192.0.2.22:6800");
    for (const std::uint32_t tid : {ann, bob}) answer(tid, fault_end + 6ms);
    const std::vector<Finding> found = findings();
    ASSERT_EQ(found.size(), 2U);
    EXPECT_THAT(found[0].summary, HasSubstr("192.0.2.21:6800"));
    EXPECT_THAT(found[1].summary, HasSubstr("192.0.2.22:6800"));
    EXPECT_EQ(found[1].caused_by, 0U);
}

/// A function of the stripped "server", with what was inferred of it.
Frame stripped(std::uint64_t address, const std::string& name = "", const std::string& file = "",
               LockSource site = {}) {
    Frame frame{fmt::format("server+{:#x}", address), std::make_shared<const Module>(Module{"/sbin/server"}),
                address};
    frame.inferred = !name.empty();
    if (frame.inferred) frame.name = "~" + name;
    if (!file.empty()) frame.source_file = text(file);
    frame.lock_site = std::move(site);
    return frame;
}

Frame locking(const std::string& expression) {
    return stripped(0x30, "", "cache.c", {text(expression), text("get_parent"), text("cache.c"), 461});
}

/// Each stack is that of one call, which waits for the same mutex. The first waits longest.
Finding convoy_in(const std::vector<std::vector<Frame>>& stacks, const Label& global = nullptr) {
    Server server;
    std::uint32_t tid = dan;
    for (const std::vector<Frame>& frames : stacks) {
        server.take_call(tid, 0ms);
        ThreadBlocked& blocked =
            server.wait(tid, WaitKind::mutex, std::to_string(tid), (1 + tid - dan) * 100ms, fault_end);
        Stack stack = *in_pool({});
        stack.frames.insert(stack.frames.end(), frames.begin(), frames.end());
        blocked.stack = std::make_shared<const Stack>(stack);
        blocked.address = table_lock;
        blocked.lock_name = global;
        server.answer(tid++, fault_end + 1ms);
    }
    return server.findings().at(0);
}

testing::Matcher<Finding> tells_of(const std::string& phrase, const std::string& name) {
    return testing::AllOf(testing::Field(&Finding::summary, HasSubstr(" for " + phrase + ".")),
                          testing::Field(&Finding::locks, ElementsAre(name)));
}

TEST(InferredLocks, HaveOneNameWhateverTheSite) {
    for (const std::string expression :
         {"entry->content_lock", "(dir)->content_lock", "all[n->id].content_lock"}) {
        EXPECT_THAT(convoy_in({{locking(expression)}}),
                    tells_of(expression + " in ~get_parent (cache.c:461)", "~content_lock"));
    }
    EXPECT_THAT(convoy_in({{locking("table->parts[index].lock")}}).locks, ElementsAre("~parts.lock"));
    EXPECT_THAT(convoy_in({{locking("mutex")}}).locks, ElementsAre("~cache.c"));
}

TEST(InferredLocks, KeepTheExpressionsNameWhereACostlierSiteHasNone) {
    for (const Label& global : {Label(), text("server+0x4a040")}) {
        EXPECT_THAT(convoy_in({{stripped(0x40, "lookup")}, {locking("entry->content_lock")}}, global).locks,
                    ElementsAre("~content_lock"));
        EXPECT_THAT(convoy_in({{locking("entry->content_lock")}, {stripped(0x40, "lookup")}}, global).locks,
                    ElementsAre("~content_lock"));
    }
}

TEST(InferredLocks, YieldToASymbol) {
    EXPECT_THAT(convoy_in({{locking("pool.queue_lock")}}, text("pool+0x28")),
                tells_of("pool+0x28", "pool+0x28"));
    Frame with_symbol = locking("entry->content_lock");
    with_symbol.name = "lookup";
    with_symbol.named = true;
    EXPECT_THAT(convoy_in({{with_symbol}}),
                tells_of("entry->content_lock in lookup (cache.c:461)", "~content_lock"));
}

TEST(InferredLocks, WithNoExpressionHaveTheirFileAndNearestNamedCaller) {
    const Frame handler = stripped(0x50, "StoreData64");
    const Frame in_lock_package = stripped(0x60, "", "lock.c", {.file = text("lock.c"), .line = 90});
    EXPECT_THAT(convoy_in({{handler, stripped(0x70), stripped(0x80, "", "vnode.c"), in_lock_package}}),
                tells_of("a mutex in vnode.c, under ~StoreData64", "~vnode.c"));
    EXPECT_THAT(convoy_in({{handler, stripped(0x90, "", "host.c", {.file = text("host.c"), .line = 7})}},
                          text("server+0x4a040")),
                tells_of("a mutex at host.c:7, under ~StoreData64", "server+0x4a040"));
    EXPECT_THAT(convoy_in({{handler, stripped(0x70)}}),
                tells_of("a mutex in server, under ~StoreData64", "server+0x70"));
    EXPECT_THAT(convoy_in({{handler}}), tells_of("a mutex in ~StoreData64", "~StoreData64"));
}

}  // namespace
}  // namespace rpcscope::scenario
