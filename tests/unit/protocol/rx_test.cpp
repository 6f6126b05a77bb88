#include "protocol/rx/rx.h"

#include <gtest/gtest.h>

#include <random>

#include "unit/protocol/checked_rx.h"

namespace rpcscope::test {
namespace {

using Reason = RxAck::Reason;

constexpr RxHeader from_server{.flags = 0};
constexpr RxHeader challenge{.call_number = 0, .sequence = 0, .flags = 0, .security_index = 2};
constexpr RxHeader response{.call_number = 0, .sequence = 0, .flags = rx_flag::client, .security_index = 2};

RxBytes resized(RxBytes bytes, std::size_t size) {
    bytes.resize(size);
    return bytes;
}

TEST(Rx, DecodesTheHeader) {
    const RxBytes bytes =
        rx_data({.epoch = 5, .cid = 0x106, .call_number = 7, .sequence = 8, .serial = 9}, {1, 2});
    const RxPacket packet = checked_rx(bytes).value();
    EXPECT_EQ(std::tie(packet.epoch, packet.cid, packet.call_number, packet.serial),
              std::tuple(5U, 0x106U, 7U, 9U));
    EXPECT_TRUE(packet.from_client);
    const auto& data = std::get<RxData>(packet.body);
    EXPECT_EQ(std::tie(data.sequence, data.packets, data.last, data.bytes), std::tuple(8U, 1, true, 8U));
    EXPECT_FALSE(checked_rx(rx_data(from_server, {})).value().from_client);
}

TEST(Rx, UserStatusAndChecksumMayBeAnything) {
    RxBytes bytes = rx_data({.service = 52}, {514});
    bytes[22] = bytes[24] = bytes[25] = 0xff;
    EXPECT_EQ(checked_body<RxData>(bytes).procedure.program, 52U);
}

TEST(Rx, CountsAJumbogramFromItsLength) {
    for (const unsigned full : {1U, 3U}) {
        for (const unsigned rest : {0U, 1U, 1412U}) {
            const auto data = checked_body<RxData>(rx_jumbogram(from_server, full, rest));
            EXPECT_EQ(data.packets, full + 1);
            EXPECT_EQ(data.bytes, full * 1412 + rest);
            EXPECT_FALSE(data.last);
            EXPECT_TRUE(checked_body<RxData>(rx_jumbogram({.flags = rx_flag::last}, full, rest)).last);
        }
    }
}

TEST(Rx, ALongPacketWithoutTheFlagIsOnePacket) {
    const auto data = checked_body<RxData>(rx_packet(RxType::data, from_server, RxBytes(5664, 0xff)));
    EXPECT_EQ(std::tie(data.packets, data.last, data.bytes), std::tuple(1, false, 5664U));
}

TEST(Rx, RejectsImpossibleData) {
    EXPECT_FALSE(checked_rx(rx_data({.call_number = 0}, {132})));
    EXPECT_FALSE(checked_rx(rx_data({.sequence = 0}, {132})));
    EXPECT_FALSE(checked_rx(rx_data({.security_index = 7}, {132})));
    EXPECT_FALSE(checked_rx(rx_data({.service = 0}, {132})));
    for (const std::uint8_t flags : RxBytes{16, 64, 128})
        EXPECT_FALSE(checked_rx(rx_data({.flags = flags}, {132})));
    EXPECT_FALSE(checked_rx(rx_packet(RxType::data, {.flags = rx_flag::jumbogram}, RxBytes(1415))));
    EXPECT_FALSE(checked_rx(rx_jumbogram({.sequence = 0xffffffff}, 1, 10)));
}

TEST(Rx, AcceptsAWrappedSerialOnAKnownService) {
    EXPECT_TRUE(checked_rx(rx_data({.serial = 0}, {132})));
    EXPECT_TRUE(checked_rx(rx_data({.serial = 1, .service = 22314}, {132})));
    EXPECT_FALSE(checked_rx(rx_data({.serial = 0, .service = 22314}, {132})));
}

TEST(Rx, TheLengthBoundsTheHead) {
    const RxBytes bytes = rx_data({}, {132, 77, 1, 1});
    EXPECT_FALSE(rx::decode({.head = bytes, .length = 27}));
    EXPECT_FALSE(rx::decode({.head = bytes, .length = 65536}));
    EXPECT_FALSE(std::get<RxData>(rx::decode({.head = bytes, .length = 32}).value().body).volume);
}

TEST(Rx, DecodesAnAck) {
    const RxHeader header{.sequence = 0, .flags = rx_flag::client | rx_flag::slow_start};
    const auto ack = checked_body<RxAck>(rx_ack(header, Reason::out_of_sequence, 40, 55, "0110"));
    EXPECT_EQ(ack.reason, Reason::out_of_sequence);
    EXPECT_EQ(std::tie(ack.first_packet, ack.echoed_serial, ack.count), std::tuple(40U, 55U, 4));
    EXPECT_EQ(ack.received, 0b0110U);
    EXPECT_EQ(checked_body<RxAck>(rx_ack(header, Reason::idle, 1, 0, std::string(255, '1'))).received.count(),
              255U);
}

TEST(Rx, AnAckCutShortCountsOnlyTheEntriesSeen) {
    const RxBytes bytes = rx_ack({}, Reason::delay, 1, 0, "1111");
    const auto packet = rx::decode({.head = std::span(bytes).first(48), .length = 69});
    EXPECT_EQ(std::get<RxAck>(packet.value().body).count, 2);
}

TEST(Rx, ChecksAnAcksReasonAndLength) {
    EXPECT_FALSE(checked_rx(rx_ack({}, Reason{0}, 1, 1)));
    EXPECT_FALSE(checked_rx(rx_ack({}, Reason{10}, 1, 1)));
    EXPECT_FALSE(checked_rx(rx_ack({.call_number = 0}, Reason::delay, 1, 1)));
    EXPECT_TRUE(checked_rx(resized(rx_ack({}, Reason::delay, 1, 1, "11"), 48))) << "the trailer is optional";
    EXPECT_FALSE(checked_rx(resized(rx_ack({}, Reason::delay, 1, 1, "11"), 47)));
    EXPECT_TRUE(checked_rx(resized(rx_ack({}, Reason::ping, 1, 1), 1444))) << "an MTU probe";
    EXPECT_FALSE(checked_rx(resized(rx_ack({}, Reason::delay, 1, 1), 1444)));
}

TEST(Rx, DecodesAnAbort) {
    EXPECT_EQ(checked_body<RxAbort>(rx_abort(from_server, -455)).code, -455);
    EXPECT_EQ(checked_body<RxAbort>(rx_abort({.call_number = 0, .sequence = 0, .serial = 0}, 110)).code, 110);
    EXPECT_FALSE(checked_rx(resized(rx_abort({}, 1), 31)));
    EXPECT_FALSE(checked_rx(resized(rx_abort({}, 1), 200)));
}

TEST(Rx, AYesVoteIsNoError) {
    constexpr RxHeader from_voter{.flags = 0, .service = 50};
    constexpr std::int32_t time_of_day = 1'767'605'400;
    constexpr std::int32_t ticket_expired = 19'270'409;
    EXPECT_EQ(checked_body<RxAbort>(rx_abort(from_voter, time_of_day)).code, 0);
    EXPECT_EQ(checked_body<RxAbort>(rx_abort(from_voter, ticket_expired)).code, ticket_expired);
    EXPECT_EQ(checked_body<RxAbort>(rx_abort(from_server, time_of_day)).code, time_of_day);
}

TEST(Rx, DecodesSignals) {
    EXPECT_EQ(checked_body<RxSignal>(rx_packet(RxType::busy, from_server)), RxSignal::busy);
    EXPECT_EQ(checked_body<RxSignal>(rx_packet(RxType::ack_all, {})), RxSignal::ack_all);
    EXPECT_EQ(checked_body<RxSignal>(rx_packet(RxType::challenge, challenge, RxBytes(16))),
              RxSignal::challenge);
    EXPECT_EQ(checked_body<RxSignal>(rx_packet(RxType::response, response, RxBytes(900))),
              RxSignal::response);
}

TEST(Rx, RejectsImpossibleSignals) {
    EXPECT_FALSE(checked_rx(rx_packet(RxType::busy, {.call_number = 0})));
    EXPECT_FALSE(checked_rx(rx_packet(RxType::ack_all, {}, RxBytes(100))));
    EXPECT_FALSE(checked_rx(rx_packet(RxType::challenge, response, RxBytes(16))));
    EXPECT_FALSE(checked_rx(rx_packet(RxType::response, challenge, RxBytes(16))));
    EXPECT_FALSE(checked_rx(rx_packet(RxType::challenge, challenge)));
    EXPECT_FALSE(checked_rx(rx_packet(RxType::response, {.call_number = 0}, RxBytes(16))));
    EXPECT_FALSE(checked_rx(rx_packet(RxType::response, {.security_index = 2}, RxBytes(16))));
}

TEST(Rx, IgnoresDebugParamsAndVersion) {
    for (unsigned type = 0; type < 256; ++type) {
        const RxBytes bytes = rx_packet(static_cast<RxType>(type), {.epoch = 999}, RxBytes(8));
        EXPECT_EQ(rx::is_ignored(bytes), type >= 8 && type <= 13) << type;
        EXPECT_TRUE((type >= 1 && type <= 7) || !checked_rx(bytes)) << type;
    }
    EXPECT_TRUE(rx::is_ignored(rx_packet(RxType::version, {.call_number = 0, .service = 0})));
    EXPECT_FALSE(rx::is_ignored(resized(rx_packet(RxType::debug, {}), 27)));
    EXPECT_FALSE(rx::is_ignored(rx_packet(RxType::debug, {.flags = 128})));
}

// Type, flags and security index let through about 7 in a million, nearly all as DATA.
TEST(Rx, RandomPayloadsAlmostNeverPass) {
    constexpr std::size_t trials = 2'000'000;
    constexpr std::size_t head_size = 512;
    std::mt19937 random(1);  // NOLINT(cert-msc*): the test must be repeatable.
    RxBytes noise(trials + head_size);
    for (std::uint8_t& byte : noise) byte = static_cast<std::uint8_t>(random());

    unsigned passed = 0;
    for (std::size_t start = 0; start < trials; ++start) {
        const auto length = static_cast<std::uint32_t>(random() % 1473);
        if (rx::decode({.head = std::span(noise).subspan(start, head_size), .length = length})) ++passed;
    }
    EXPECT_LT(passed, trials / 50'000);
}

TEST(Rx, OncRpcIsNotRx) {
    for (std::uint32_t procedure = 0; procedure < 22; ++procedure) {
        EXPECT_FALSE(checked_rx(rpc_call(7, 100003, 3, procedure, auth_sys(1000)).bytes()));
        EXPECT_FALSE(checked_rx(rpc_reply(7).words({procedure, 1, 1, 1}).bytes()));
    }
}

}  // namespace
}  // namespace rpcscope::test
