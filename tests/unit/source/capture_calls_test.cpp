// From a capture's packets, through the framer and the decoders, to calls.
#include <gmock/gmock.h>

#include <map>
#include <random>

#include "correlate/correlator.h"
#include "source/capture/capture_source.h"
#include "unit/capture_builder.h"
#include "unit/output/scratch_directory.h"

namespace rpcscope {
namespace {

using namespace test;
using Capture = CaptureBuilder;

struct Seen {
    std::uint32_t procedure = 0;
    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    std::int32_t status = 0;

    bool operator==(const Seen&) const = default;
};

/// Pipelined NFSv3 calls and their replies, in records of one fragment or of many.
struct Conversation {
    std::array<std::string, 2> streams;
    std::map<std::uint32_t, Seen> calls;

    explicit Conversation(std::mt19937& random) {
        const auto body = [&] { return std::string(random() % 2 * (random() % 900), 'x'); };
        const auto fragment_bytes = [&] {
            return std::array<std::size_t, 3>{SIZE_MAX, 512, 33}[random() % 3];
        };
        for (std::uint32_t xid = 1; xid <= 8; ++xid) {
            const std::uint32_t procedure = 1 + random() % 20;
            const std::uint32_t status = random() % 3;
            const Xdr call = rpc_call(xid, 100003, 3, procedure).opaque("handle").fixed(body());
            const Xdr reply = rpc_reply(xid).u32(status).fixed(body());
            streams[Capture::client] += record(call, fragment_bytes());
            streams[Capture::server] += record(reply, fragment_bytes());
            calls[xid] = {procedure, call.bytes().size(), reply.bytes().size(), static_cast<int>(status)};
        }
    }

    /// One segment in `loss_odds`, unless that is 0, is missing from the capture.
    [[nodiscard]] std::string captured(std::size_t longest, unsigned loss_odds, std::mt19937& random) const {
        Capture capture;
        capture.connect();
        for (const Capture::Side side : {Capture::client, Capture::server}) {
            for (std::size_t offset = 0; offset < streams[side].size();) {
                const std::string segment = streams[side].substr(offset, 1 + random() % longest);
                offset += segment.size();
                if (loss_odds != 0 && random() % loss_odds == 0) {
                    capture.sequence[side] += segment.size();
                } else {
                    capture.tcp(side, segment);
                }
            }
        }
        return capture.file;
    }
};

class CapturedCalls : public ScratchDirectory, public ResultSink {
  protected:
    void read(const std::string& file) {
        calls.clear();
        put("file", file);
        std::vector<InputStream> inputs;
        inputs.emplace_back(path("file"));
        Correlator correlator(*this);
        warnings = read_captures(std::move(inputs), correlator);
        facts = correlator.finish();
    }

    void on_call(const Call& call) override {
        EXPECT_TRUE(calls.emplace(call.id.xid, call).second) << "XID " << call.id.xid << " twice";
        for (const Phase phase : all_phases) EXPECT_GE(call.phases[phase], Duration{}) << name_of(phase);
    }

    std::map<std::uint32_t, Call> calls;
    std::vector<std::string> warnings;
    TraceFacts facts;
};

TEST_F(CapturedCalls, AnySplitOfAStreamGivesTheSameCalls) {
    for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const Conversation conversation(random);
        read(conversation.captured(std::array{7, 60, 600, 9000}[seed % 4], 0, random));
        std::map<std::uint32_t, Seen> seen;
        for (const auto& [xid, call] : calls) {
            EXPECT_EQ(call.outcome, Outcome::answered);
            seen[xid] = {call.id.procedure.number, call.request_bytes, call.reply_bytes, call.status.code};
        }
        EXPECT_EQ(seen, conversation.calls);
    }
}

TEST_F(CapturedCalls, MissingSegmentsInventNoCall) {
    std::size_t answered = 0;
    for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const Conversation conversation(random);
        read(conversation.captured(seed % 2 == 0 ? 100 : 600, 3 + seed % 20, random));
        for (const auto& [xid, call] : calls) {
            ASSERT_TRUE(conversation.calls.contains(xid));
            const Seen& truth = conversation.calls.at(xid);
            EXPECT_EQ(call.id.procedure.number, truth.procedure);
            if (call.status.table == Status::Table::nfs3) {
                EXPECT_EQ(call.status.code, truth.status);
            }
            if (call.outcome == Outcome::answered) ++answered;
        }
    }
    EXPECT_GT(answered, 0U);
}

}  // namespace
}  // namespace rpcscope
