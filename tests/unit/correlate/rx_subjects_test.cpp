#include <gtest/gtest.h>

#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

constexpr Fid file{536870915, 7, 9};
constexpr Procedure known{.protocol = Protocol::rx, .program = 4, .number = 109};
constexpr Procedure hidden{.protocol = Protocol::rx, .form = Procedure::Form::encrypted, .program = 4};
constexpr RxRequest decrypted{known, file.volume, file};

class RxSubject : public testing::Test, public Scenario {
  protected:
    /// A packet of the latest call, 1 ms after the one before.
    RxMessage& add_packet(Direction direction, const decltype(RxPacket::body)& body) {
        const Time time = at(1ms * ++packets_);
        const RxPacket packet{9, 4, call_number_, ++serial_, direction == Direction::inbound, body};
        return std::get<RxMessage>(
            events.emplace_back(RxMessage{time, rx_transfer(direction, ann, time), packet, true}));
    }

    void ask(const RxRequest& request) {
        ++call_number_;
        add_packet(Direction::inbound, RxData{.sequence = 1,
                                              .last = true,
                                              .procedure = request.procedure,
                                              .volume = request.volume,
                                              .fid = request.fid,
                                              .step = request.step,
                                              .transaction = request.transaction});
    }

    void unseal(const RxRequest& request) {
        add_packet(Direction::outbound, request).packet.from_client = true;
    }

    void answer(std::uint32_t last_word = 0) {
        add_packet(Direction::outbound, RxData{.sequence = 1, .last = true, .transaction = last_word});
        add_packet(Direction::inbound, RxAck{.first_packet = 2});
    }

    void exchange(const RxRequest& request, std::uint32_t last_word = 0) {
        ask(request);
        answer(last_word);
    }

    /// In the order of their start, with 0 for none.
    [[nodiscard]] std::vector<std::uint32_t> volumes() const {
        std::vector<Call> calls = run().calls;
        std::ranges::sort(calls, {}, &Call::start);
        std::vector<std::uint32_t> found;
        found.reserve(calls.size());
        for (const Call& call : calls) found.push_back(call.object.value_or(0));
        return found;
    }

    /// Replaces the events so far by a checkpoint.
    void take_checkpoint() {
        Results ignored;
        correlate::Correlator correlator(ignored);
        correlator.enable_checkpoints();
        correlator.on_event(TraceStarted{.time = at(0ms)});
        for (const Event& event : events) correlator.on_event(event);
        correlator.on_event(Tick{time_of(events.back())});
        events = correlator.checkpoint();
    }

  private:
    std::uint32_t call_number_ = 0;
    std::uint32_t serial_ = 0;
    int packets_ = 0;
};

TEST_F(RxSubject, ATransactionStandsForItsVolumeUntilItEnds) {
    exchange({known, 100, {}, TransactionStep::opens}, 1);
    exchange({known, 200, {}, TransactionStep::opens}, 2);
    // This reply's last word is no transaction.
    exchange({known, {}, {}, TransactionStep::uses, 1}, 2);
    exchange({known, {}, {}, TransactionStep::ends, 2});
    exchange({known, {}, {}, TransactionStep::uses, 2});
    exchange({known, {}, {}, TransactionStep::uses, 3});
    EXPECT_EQ(volumes(), (std::vector<std::uint32_t>{100, 200, 100, 200, 0, 0}));
}

TEST_F(RxSubject, AnEncryptedReplyOpensNoTransaction) {
    ask({hidden});
    unseal({known, 100, {}, TransactionStep::opens});
    answer(1);
    exchange({known, {}, {}, TransactionStep::uses, 1});
    EXPECT_EQ(volumes(), (std::vector<std::uint32_t>{100, 0}));
}

TEST_F(RxSubject, AnUnsealedRequestNamesItsCallWhileThatIsOpen) {
    ask({hidden});
    unseal(decrypted);
    const Call call = run().call(0);
    EXPECT_EQ(call.outcome, Outcome::open);
    EXPECT_EQ(call.id.procedure, known);
    EXPECT_EQ(call.fid, file);
}

TEST_F(RxSubject, AnUnsealedRequestNamesNoOtherCall) {
    exchange({hidden});
    unseal(decrypted);
    ask({hidden});
    RxMessage& late = add_packet(Direction::outbound, decrypted);
    --late.packet.call_number;
    add_packet(Direction::outbound, decrypted).packet.cid += 4;
    answer();
    EXPECT_EQ(volumes(), (std::vector<std::uint32_t>{0, 0}));
}

TEST_F(RxSubject, TwoPeersWithTheSameNumbersStayEncrypted) {
    ask({hidden});
    RxMessage twin = std::get<RxMessage>(events.back());
    ++twin.transfer.flow.peer.port;
    events.emplace_back(twin);
    unseal(decrypted);
    EXPECT_EQ(volumes(), (std::vector<std::uint32_t>{0, 0}));
}

TEST_F(RxSubject, ACheckpointKeepsWhatWasUnsealed) {
    ask({hidden});
    unseal(decrypted);
    take_checkpoint();
    answer();
    const Call call = run().call(0);
    EXPECT_EQ(call.id.procedure, known);
    EXPECT_EQ(call.fid, file);
}

TEST_F(RxSubject, ACheckpointKeepsAnOpenCallsTransaction) {
    exchange({known, 100, {}, TransactionStep::opens}, 1);
    ask({known, {}, {}, TransactionStep::uses, 1});
    take_checkpoint();
    answer();
    exchange({known, {}, {}, TransactionStep::ends, 1});
    EXPECT_EQ(volumes(), (std::vector<std::uint32_t>{100, 100}));
}

}  // namespace
}  // namespace rpcscope::scenario
