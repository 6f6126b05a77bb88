#include <gmock/gmock.h>

#include "source/recording/recording_reader.h"
#include "source/recording/recording_writer.h"
#include "unit/output/scratch_directory.h"
#include "unit/source/recording_events.h"

namespace rpcscope::source::recording {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Varints, OfEveryLengthReadBackWhateverFollows) {
    for (unsigned bits = 0; bits < 64; ++bits) {
        for (const std::uint64_t value : {(1ULL << bits) - 1, 1ULL << bits, 0x9e3779b97f4a7c15ULL >> bits}) {
            for (const std::string& rest : {""s, std::string(9, '\xff')}) {
                std::string bytes;
                append_varint(bytes, value);
                bytes += rest;
                Cursor cursor(bytes);
                EXPECT_EQ(cursor.varint(), value);
                EXPECT_EQ(cursor.size(), rest.size());
            }
        }
    }
}

struct Pieces : ByteSink {
    std::vector<std::string> pieces;
    std::string all;

    void write(std::string bytes) override {
        all += bytes;
        pieces.push_back(std::move(bytes));
    }
};

struct Replayed : EventSink {
    std::vector<Event> events;
    std::vector<std::string> warnings;

    void on_event(const Event& event) override { events.push_back(event); }
};

const TraceStarted start{.time = Time(5s), .wall_time = WallTime(1'700'000'000s), .host = "nfs1"};

Pieces recorded(const std::vector<Event>& events) {
    Pieces sink;
    RecordingWriter writer(sink);
    writer.on_event(start);
    for (const Event& event : events) writer.on_event(event);
    writer.finish();
    return sink;
}

std::vector<Event> ticks(int count, Duration step) {
    std::vector<Event> events;
    for (int tick = 1; tick <= count; ++tick) events.emplace_back(Tick{start.time + tick * step});
    return events;
}

/// A recording whose second block has these records, under a valid checksum.
std::string crafted(const std::string& records) {
    const Pieces empty = recorded({});
    return empty.pieces[0] + empty.pieces[1] + BlockPacker().pack("\1" + records + "\0\0"s);
}

StackRef stack_named(const std::string& name) {
    const auto module = std::make_shared<const Module>(Module{"/usr/bin/server", "ab12"});
    return std::make_shared<const Stack>(Stack{{{name, module, 0x40, true}}, true});
}

class Recording : public ScratchDirectory {
  protected:
    Replayed replayed(const std::string& bytes, Duration shift = {}) {
        std::filesystem::remove(path("file"));
        put("file", bytes);
        StackPool stacks;
        Replayed result;
        result.warnings = RecordingReader(InputStream(path("file")), stacks).replay(result, shift);
        return result;
    }
};

TEST_F(Recording, EveryFieldOfEveryEventComesBack) {
    RandomEvents random;
    std::vector<Event> events(3000);
    for (Event& event : events) event = random.next();
    const Replayed result = replayed(recorded(events).all);

    EXPECT_THAT(result.warnings, IsEmpty());
    ASSERT_EQ(result.events.size(), events.size() + 1);
    EXPECT_EQ(printed(result.events[0]), printed(Event(start)));
    for (std::size_t index = 0; index < events.size(); ++index)
        ASSERT_EQ(printed(result.events[index + 1]), printed(events[index]));
}

TEST(RecordedNumbers, EnumeratorsKeepTheirNumbersOfFormat1) {
    const auto numbers = [](auto... values) { return std::vector<int>{static_cast<int>(values)...}; };
    EXPECT_THAT(
        numbers(Transport::udp, Protocol::rx, Direction::outbound, SourceKind::capture, AfsServer::bos,
                ThreadChanged::Kind::events_lost, RpcMessage::Progress::finished, RxSignal::response,
                Procedure::Form::unseen, BodyProtection::unknown, ConnectionEvent::Kind::destroyed,
                RxAck::Reason::idle, WaitKind::other, Status::Table::rx, Miss::malformed_packets),
        ElementsAre(1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 4, 9, 10, 13, 13));
    EXPECT_EQ(last_enumerator<Miss>() + 1, miss_descriptions.size());
    EXPECT_EQ(last_enumerator<RxAck::Reason>(), 9);
}

TEST_F(Recording, EqualStacksAreOneObjectEvenAfterTheTablesStartAfresh) {
    std::vector<Event> events{ThreadSampled{start.time, 1, 1, stack_named("serve")}};
    for (std::size_t bytes = 0; bytes < 2 * usual_table_bytes; bytes += max_text_bytes)
        events.emplace_back(
            ThreadNamed{start.time, 1, 1, std::make_shared<std::string>(max_text_bytes, 'x')});
    events.emplace_back(ThreadSampled{start.time, 1, 1, stack_named("sleep")});
    events.emplace_back(ThreadSampled{start.time, 1, 1, stack_named("serve")});
    const Replayed result = replayed(recorded(events).all);

    const auto stack_at = [&](std::size_t index) {
        return std::get<ThreadSampled>(result.events.at(index)).stack;
    };
    EXPECT_THAT(result.warnings, IsEmpty());
    EXPECT_EQ(stack_at(1), stack_at(events.size()));
    EXPECT_EQ(stack_at(events.size() - 1)->frames[0].name, "sleep");
}

TEST_F(Recording, AnOverlongNameIsCutAndCounted) {
    const Replayed result = replayed(recorded({ProcessNamed{start.time, 1, std::string(99'999, 'x')}}).all);
    ASSERT_EQ(result.events.size(), 3);
    EXPECT_EQ(std::get<ProcessNamed>(result.events[1]).name.size(), max_text_bytes);
    EXPECT_EQ(std::get<Missed>(result.events[2]).what, Miss::table_overflows);
}

TEST_F(Recording, AShiftMovesEveryTimeButTheWallClock) {
    const Replayed result = replayed(recorded({ThreadResumed{Time(7s), 1, 1, Time(6s)}}).all, 10s);
    EXPECT_EQ(time_of(result.events[0]), Time(15s));
    EXPECT_EQ(std::get<TraceStarted>(result.events[0]).wall_time, start.wall_time);
    EXPECT_EQ(time_of(result.events[1]), Time(17s));
    EXPECT_EQ(std::get<ThreadResumed>(result.events[1]).woken_at, Time(16s));
}

TEST_F(Recording, WithoutItsEndItLacksLessThanHalfASecond) {
    const Pieces file = recorded(ticks(299, 10ms));
    const Replayed result = replayed(file.all.substr(0, file.all.size() - file.pieces.back().size()));
    EXPECT_GT(time_of(result.events.back()), start.time + 2990ms - 500ms);
    EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("cut short")));
}

TEST_F(Recording, CutAtAnyLengthItGivesEveryWholeBlock) {
    const Pieces file = recorded(ticks(8, 1s));
    std::size_t length = 1;
    for (; length < file.pieces[0].size() + file.pieces[1].size(); ++length)
        EXPECT_THAT(failure_of([&] { replayed(file.all.substr(0, length)); }), HasSubstr("cut short"));
    for (std::size_t block = 2; block < file.pieces.size(); ++block) {
        for (const std::size_t end = length + file.pieces[block].size(); length < end; ++length) {
            const Replayed result = replayed(file.all.substr(0, length));
            EXPECT_EQ(time_of(result.events.back()), start.time + (block - 2) * 1s);
            EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("cut short")));
        }
    }
}

TEST_F(Recording, AFlippedByteIsNoticedAndNeverChangesAnEvent) {
    const Pieces file = recorded(ticks(8, 1s));
    for (std::size_t at = file.pieces[0].size() + file.pieces[1].size(); at < file.all.size(); ++at) {
        std::string bytes = file.all;
        bytes[at] = static_cast<char>(~bytes[at]);
        const Replayed result = replayed(bytes);
        EXPECT_EQ(result.warnings.size(), 1) << at;
        for (std::size_t index = 0; index + 1 < result.events.size(); ++index)
            EXPECT_EQ(time_of(result.events[index]), start.time + index * 1s);
    }
}

TEST_F(Recording, AMissingBlockAndTrailingBytesAreNoticed) {
    const Pieces file = recorded(ticks(2, 1s));
    EXPECT_THAT(replayed(file.pieces[0] + file.pieces[1] + file.pieces[3]).warnings,
                ElementsAre(HasSubstr("missing")));
    EXPECT_THAT(replayed(file.all + file.all).warnings, ElementsAre(HasSubstr("after its end")));
}

TEST_F(Recording, ANewerFormatIsRefusedByName) {
    EXPECT_THAT(failure_of([&] { replayed(std::string(magic) + word_of(7)); }), HasSubstr("in format 7"));
}

TEST_F(Recording, WhatALaterVersionAddsIsPassedOver) {
    const std::string new_event = "\x7f\x02\x01\x00"s;
    const std::string new_kind_of_miss = "\x12\x02\x02\x02\x7f"s;
    const std::string exit_with_new_field = "\x17\x02\x03\x42\x09\x63"s;
    const Replayed result = replayed(crafted(new_event + new_kind_of_miss + exit_with_new_field));
    ASSERT_EQ(result.events.size(), 2);
    EXPECT_EQ(printed(result.events[1]), printed(Event(ProcessExited{start.time + 3ns, 9})));
    EXPECT_THAT(result.warnings, ElementsAre(HasSubstr("2 records")));
}

TEST_F(Recording, ImpossibleValuesUnderAGoodChecksumAreDamage) {
    RpcCallHeader too_many_operations;
    too_many_operations.operations.count = 200;
    for (const Event& event :
         std::vector<Event>{Tick{Time::min()}, ThreadResumed{start.time, 1, 1, Time::max()}, start,
                            RpcMessage{.time = start.time, .header = too_many_operations},
                            RpcMessage{.time = start.time, .round_trip = Duration::max()},
                            RxMessage{.time = start.time, .packet = {.body = RxData{.packets = 0}}}}) {
        EXPECT_THAT(replayed(recorded({event}).all).warnings, ElementsAre(HasSubstr("damaged")));
    }
    const std::string undefined_label = "\x18\x00\x02\x08\x05"s;
    const std::string endless_list = "\x13\x00\x05\x02\xff\xff\xff\x7f"s;
    for (const std::string& records : {undefined_label, endless_list, "\x11\x00\x7f"s})
        EXPECT_THAT(replayed(crafted(records)).warnings, ElementsAre(HasSubstr("damaged")));
}

TEST_F(Recording, AnImpossibleSamplePeriodIsRefusedByName) {
    const auto with_period = [](Duration period) {
        std::string block(1, '\0');
        Encoder().append(TraceStarted{.sample_period = period}, block);
        return std::string(magic) + word_of(format_version) + BlockPacker().pack(block + "\0\0"s);
    };
    for (const Duration period : {Duration{}, sample_period})
        EXPECT_THAT(replayed(with_period(period)).warnings, IsEmpty());
    for (const Duration period : {-sample_period, Duration(1), Duration(1h), Duration(max_nanoseconds)}) {
        EXPECT_THAT(failure_of([&] { replayed(with_period(period)); }),
                    HasSubstr("sample_period is " + std::to_string(period.count()) + " ns"));
    }
}

TEST_F(Recording, AValueThatWouldDistortATotalIsNamedAndNotPassedOn) {
    const Time time = start.time;
    const std::vector<std::pair<Event, std::string>> cases{
        {Missed{time, Miss::lost_events, UINT64_MAX}, "what was missed"},
        {DatagramsDropped{time, UINT64_MAX}, "dropped datagrams"},
        {ConnectionsDropped{.time = time, .count = UINT64_MAX}, "dropped connections"},
        {RpcMessage{.time = time, .transfer = {.bytes = UINT64_MAX}}, "a message's size"},
        {RpcMessage{.time = time, .round_trip = -1s}, "round_trip"},
        {RpcMessage{.time = time, .transfer = {.last_run_queue = -1s}}, "last_run_queue"},
        {OrdinaryCall{.time = time, .send_run_queue = -1s}, "send_run_queue"},
        {OrdinaryCall{.time = time, .reply_bytes = UINT64_MAX}, "reply_bytes"},
        {RxMessage{.time = time, .packet = {.body = RxData{.bytes = 1U << 20}}}, "an Rx datagram's size"},
        {BriefLockWaits{.time = time, .count = 2, .total = 1h, .longest = 1ms}, "longest of brief waits"},
        {CpuThrottled{.time = time, .quota = 1ms, .throttled = 1s}, "period"},
        {CpuThrottled{.time = time, .quota = 1ms, .period = 1s, .throttled = -1s}, "time throttled"}};
    for (const auto& [event, name] : cases) {
        const Replayed result = replayed(recorded({event}).all);
        EXPECT_THAT(result.warnings, ElementsAre(HasSubstr(name)));
        EXPECT_TRUE(std::holds_alternative<Tick>(result.events.at(1))) << name;
    }
}

TEST(Decoder, SurvivesRecordsChangedAtRandom) {
    RandomEvents random;
    std::mt19937 choice(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string records;
        Encoder().append(random.next(), records);
        records[choice() % records.size()] = static_cast<char>(choice());
        StackPool stacks;
        Decoder decoder(stacks);
        Event event;
        try {
            for (Cursor block(records); !block.empty();) decoder.decode(block, event);
        } catch (const Damage&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 300);
}

}  // namespace
}  // namespace rpcscope::source::recording
