// When bytes reached the host, and the order in which events leave a source.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <vector>

#include "source/live/arrivals.h"
#include "source/live/late_senders.h"
#include "source/reorder_buffer.h"
#include "unit/layers.h"

namespace rpcscope {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

Time at(Duration offset) {
    return Time(1000s + offset);
}

TEST(StreamArrivals, EachByteHasItsSegmentsTimeAcrossTheWrap) {
    StreamArrivals arrivals;
    arrivals.add(1, {.time = at(1ms), .first_sequence = 0xffffff00, .end_sequence = 0xfffffff0});
    arrivals.add(1, {.time = at(2ms), .first_sequence = 0xfffffff0, .end_sequence = 0x10});
    arrivals.add(1, {.time = at(3ms), .first_sequence = 0x10, .end_sequence = 0x20});
    EXPECT_EQ(arrivals.find(2, 0xffffff00), std::nullopt);
    EXPECT_EQ(arrivals.find(1, 0xfffffeff), std::nullopt);
    EXPECT_EQ(arrivals.find(1, 0xffffffef), at(1ms));
    EXPECT_EQ(arrivals.find(1, 0xfffffff0), at(2ms));
    EXPECT_EQ(arrivals.find(1, 0xf), at(2ms));
    EXPECT_EQ(arrivals.find(1, 0x10), at(3ms));
    EXPECT_EQ(arrivals.find(1, 0x20), std::nullopt);
}

TEST(StreamArrivals, BytesPastAHoleArriveWhenItIsFilled) {
    StreamArrivals arrivals;
    arrivals.add(1, {.time = at(200ms), .first_sequence = 100, .end_sequence = 200, .may_fill_hole = true});
    EXPECT_EQ(arrivals.find(1, 300), at(200ms));
    arrivals.add(1, {.time = at(201ms), .first_sequence = 500, .end_sequence = 600});
    EXPECT_EQ(arrivals.find(1, 499), at(200ms));
    EXPECT_EQ(arrivals.find(1, 500), at(201ms));
}

TEST(StreamArrivals, BytesWhoseSegmentWasNotSeenHaveNoTime) {
    for (const bool may_fill_hole : {false, true}) {
        StreamArrivals arrivals;
        arrivals.add(
            1, {.time = at(1ms), .first_sequence = 100, .end_sequence = 200, .may_fill_hole = may_fill_hole});
        arrivals.note_loss(at(2ms));
        arrivals.add(1, {.time = at(3ms), .first_sequence = 500, .end_sequence = 600});
        EXPECT_EQ(arrivals.find(1, 199), at(1ms));
        EXPECT_EQ(arrivals.find(1, 300), std::nullopt);
        EXPECT_EQ(arrivals.find(1, 500), at(3ms));
    }
}

TEST(StreamArrivals, ASegmentThatTcpDroppedArrivesWithItsResend) {
    StreamArrivals arrivals;
    arrivals.add(1, {.time = at(1ms), .first_sequence = 100, .end_sequence = 200});
    arrivals.add(1, {.time = at(201ms), .first_sequence = 100, .end_sequence = 200});
    EXPECT_EQ(arrivals.find(1, 100), at(201ms));
    arrivals.forget(1);
    EXPECT_EQ(arrivals.find(1, 100), std::nullopt);
}

TEST(StreamArrivals, ASendersOwnTimeEndsAtTheFirstFullWindowOfItsMessage) {
    StreamArrivals arrivals;
    std::uint32_t sequence = 0;
    for (const auto& [time, fills_window] : {std::pair(1ms, false),
                                             {600ms, true},
                                             {610ms, true},
                                             {900ms, true},
                                             {950ms, false},
                                             {1500ms, false}}) {
        arrivals.add(1, {at(time), sequence, sequence + 100, false, fills_window});
        sequence += 100;
    }
    EXPECT_EQ(arrivals.find(1, 0), at(1ms));
    EXPECT_EQ(arrivals.find_end(1, 299, at(1ms)), at(600ms));
    EXPECT_EQ(arrivals.find_end(1, 399, at(1ms)), at(600ms));
    EXPECT_EQ(arrivals.find(1, 400), at(950ms));
    EXPECT_EQ(arrivals.find_end(1, 599, at(950ms)), at(1500ms));
}

class Datagrams : public testing::Test {
  protected:
    void arrive(std::optional<std::uint64_t> prefix, Duration time, std::uint32_t bytes = 100) {
        arrivals.add(queue, {.time = at(time), .bytes = bytes, .prefix_hash = prefix});
    }

    std::optional<Time> read(std::uint64_t prefix, Duration time, bool leaves_socket_empty = false) {
        const auto arrival = arrivals.take(queue, {.time = at(time), .bytes = 100, .prefix_hash = prefix},
                                           leaves_socket_empty);
        return arrival ? std::optional(arrival->time) : std::nullopt;
    }

    DatagramArrivals arrivals;
    DatagramArrivals::Queue queue{.network_namespace = 1, .local_port = 2049, .peer = {.port = 700}};
};

TEST_F(Datagrams, EachReadTakesTheOldestArrivalWithItsContent) {
    arrive(1, 1ms);
    arrive(2, 2ms);
    arrive(1, 3ms);
    EXPECT_EQ(read(2, 10ms), at(2ms));
    EXPECT_EQ(read(1, 11ms), at(1ms));
    EXPECT_EQ(read(1, 12ms), at(3ms));
    EXPECT_EQ(read(1, 13ms), std::nullopt);
}

TEST_F(Datagrams, AResendIsNotTimedFromTheCopyThatWasDropped) {
    arrive(1, 1ms);
    arrive(2, 2ms);
    EXPECT_EQ(read(1, 100ms, true), at(1ms));
    arrive(2, 1s);
    EXPECT_EQ(read(2, 1001ms), at(1s));
}

TEST_F(Datagrams, ADropJustBeforeTheSocketEmptiedDoesNotTimeTheResend) {
    arrive(1, 1ms);
    arrive(2, 2ms);
    EXPECT_EQ(read(1, 3ms, true), at(1ms));
    arrive(2, 1s);
    EXPECT_EQ(read(2, 1001ms, true), at(1s));
}

TEST_F(Datagrams, CopiesThatAFirewallDroppedDoNotTimeTheResendOnAQuietServer) {
    for (const Duration time : {1s, 2s, 4s}) arrive(1, time);
    EXPECT_EQ(read(1, 4001ms, true), at(4s));
}

TEST_F(Datagrams, CopiesThatAllWaitedInTheSocketKeepTheirOwnTimes) {
    for (const Duration time : {1s, 2s}) arrive(1, time);
    EXPECT_EQ(read(1, 2001ms), at(1s));
    EXPECT_EQ(read(1, 2002ms, true), at(2s));
}

TEST(LateSenders, EventsAreHeldWhileASenderIsPreemptedButNotForEver) {
    const auto record = [](record_kind kind, std::uint32_t tid, Duration time) {
        return record_header{.time = static_cast<std::uint64_t>(at(time).time_since_epoch().count()),
                             .tid = tid,
                             .kind = static_cast<std::uint8_t>(kind)};
    };
    LateSenders senders;
    senders.note(record(RECORD_PREEMPTED_IN_SEND, 1, 10ms));
    senders.note(record(RECORD_PREEMPTED_IN_SEND, 2, 20ms));
    senders.note(record(RECORD_RESUMED, 1, 400ms));
    EXPECT_EQ(senders.hold(at(500ms)), at(10ms));
    senders.note(record(RECORD_RX_DATAGRAM, 1, 501ms));
    EXPECT_EQ(senders.hold(at(600ms)), at(20ms));
    EXPECT_EQ(senders.hold(at(3s)), at(3s));
}

TEST_F(Datagrams, SizeDecidesWhenTheContentWasOutOfReach) {
    arrive(std::nullopt, 1ms, 60);
    arrive(std::nullopt, 2ms, 100);
    EXPECT_EQ(read(1, 3ms), at(2ms));
}

TEST_F(Datagrams, AnArrivalNamesTheSenderUnlessOnlyItsSizeIsKnownAndThatFitsSeveral) {
    arrivals.remember_senders();
    const auto sender_of = [&](std::uint64_t prefix) {
        return arrivals.take_sender(queue, {.bytes = 100, .prefix_hash = prefix}, false)
            .value_or(Endpoint{})
            .port;
    };
    for (const std::uint16_t port : {700, 701}) {
        queue.peer.port = port;
        arrive(1, 1ms);
        arrive(std::nullopt, 2ms);
    }
    EXPECT_EQ(sender_of(1), 700);
    EXPECT_EQ(sender_of(1), 701);
    EXPECT_EQ(sender_of(2), 0);
}

TEST_F(Datagrams, OtherPeersPortsAndNamespacesAreApart) {
    const DatagramArrivals::Datagram datagram{.time = at(1ms), .bytes = 100, .prefix_hash = 1};
    arrivals.add({.network_namespace = 2, .local_port = 2049, .peer = {.port = 700}}, datagram);
    arrivals.add({.network_namespace = 1, .local_port = 2050, .peer = {.port = 700}}, datagram);
    arrivals.add({.network_namespace = 1, .local_port = 2049, .peer = {.port = 701}}, datagram);
    EXPECT_EQ(read(1, 3ms), std::nullopt);
}

TEST(SlidingVectors, GivesBackTheRoomOfABurstAndKeepsItsOrder) {
    const auto token = std::make_shared<int>();
    SlidingVector<std::pair<int, std::shared_ptr<int>>> queue;
    constexpr int burst = 10'000;
    for (int number = 0; number < burst; ++number) queue.emplace_back(number, token);
    for (int number = 0; number < burst - 1; ++number, queue.pop_front())
        ASSERT_EQ(queue.front().first, number);
    EXPECT_EQ(queue.size(), 1U);
    EXPECT_LE(token.use_count(), 100);
}

/// Events are told apart by a number, which rides in DatagramsDropped.
class Reordering : public testing::Test, public EventSink {
  protected:
    static constexpr std::size_t capacity = 100;

    void add(std::uint64_t number, Duration time) {
        buffer.add(DatagramsDropped{.time = at(time), .count = number});
    }

    void on_event(const Event& event) override {
        if (const auto* numbered = std::get_if<DatagramsDropped>(&event)) numbers.push_back(numbered->count);
        if (const auto* miss = std::get_if<Missed>(&event)) missed[miss->what] += miss->count;
        if (const auto* tick = std::get_if<Tick>(&event)) ticks.push_back(tick->time);
    }

    ReorderBuffer buffer{*this, capacity};
    std::vector<std::uint64_t> numbers;
    std::vector<Time> ticks;
    MissCounts missed;
};

TEST_F(Reordering, ReleasesUpToATimeInOrderAndKeepsTheOrderOfEquals) {
    add(4, 30ms);
    add(2, 20ms);
    add(3, 20ms);
    add(1, 10ms);
    buffer.release_until(at(20ms));
    EXPECT_THAT(numbers, ElementsAre(1, 2, 3));
    EXPECT_THAT(ticks, ElementsAre(at(20ms)));
    EXPECT_EQ(missed[Miss::late_events], 0U);
}

TEST_F(Reordering, ALateEventIsDeliveredAndCountedAndTimeNeverRunsBack) {
    buffer.release_until(at(20ms));
    add(1, 10ms);
    buffer.release_until(at(15ms));
    buffer.release_until(at(30ms));
    EXPECT_THAT(numbers, ElementsAre(1));
    EXPECT_THAT(ticks, ElementsAre(at(20ms), at(20ms), at(30ms)));
    EXPECT_EQ(missed[Miss::late_events], 1U);
}

TEST_F(Reordering, AFullBufferPassesNothingOnFromAfterTheEnd) {
    buffer.end_at(at(10ms));
    add(1, 10ms);
    for (std::size_t later = 0; later < 2 * capacity; ++later) add(2, 11ms);
    buffer.release_until(at(10ms));
    EXPECT_THAT(numbers, ElementsAre(1));
}

TEST_F(Reordering, AFullBufferReleasesItsOldestAndLosesNothing) {
    std::vector<std::uint64_t> sent(1000);
    for (std::size_t index = 0; index < sent.size(); ++index) sent[index] = index;
    std::mt19937 random(1);
    for (auto group = sent.begin(); group != sent.end(); group += 50) std::shuffle(group, group + 50, random);
    for (const std::uint64_t number : sent) add(number, number * 1us);
    EXPECT_EQ(numbers.size(), sent.size() - capacity);
    buffer.release_until(at(1s));
    std::sort(sent.begin(), sent.end());
    EXPECT_EQ(numbers, sent);
    EXPECT_EQ(missed[Miss::late_events], 0U);
}

}  // namespace
}  // namespace rpcscope
