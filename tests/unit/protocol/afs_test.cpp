#include <gtest/gtest.h>

#include <random>
#include <set>

#include "protocol/names.h"
#include "protocol/statuses.h"
#include "unit/protocol/checked_rx.h"

namespace rpcscope::test {
namespace {

constexpr std::uint32_t volume = 536870915;
constexpr std::uint8_t rxkad = 2;
constexpr std::uint32_t ciphertext = 0x8badf00d;

constexpr Ports to(std::uint16_t port) {
    return {.destination = port};
}

std::string called(const RxBytes& bytes, Ports ports = {}) {
    const Procedure procedure = checked_body<RxData>(bytes, ports).procedure;
    return program_name(procedure) + " " + procedure_name(procedure);
}

std::optional<std::uint32_t> volume_of(const Xdr& request, const RxHeader& header = {}) {
    return checked_body<RxData>(rx_data(header, request)).volume;
}

TEST(Afs, NamesEachService) {
    const std::vector<std::tuple<std::uint16_t, std::uint32_t, std::string>> calls = {
        {1, 130, "rxafs FetchData"},
        {1, 134, "rxafs StoreACL"},
        {1, 164, "rxafs StoreACL"},
        {1, 220, "rxafs FsCmd"},
        {1, 65542, "rxafs GetStatistics64"},
        {1, 204, "rxafscb CallBack"},
        {1, 218, "rxafscb GetCacheConfig"},
        {1, 80, "bozo CreateBnode"},
        {1, 116, "bozo SetRestrictedMode"},
        {4, 116, "afsvol ListVolumes"},
        {4, 65538, "afsvol DumpV2"},
        {50, 10000, "ubik_vote Beacon"},
        {51, 20013, "ubik_disk SetVersion"},
        {52, 527, "vl GetEntryByNameU"},
        {73, 508, "pr GetCPS"},
        {409, 0, "rxstats RetrieveProcessRPCStats"},
        {900, 12, "rxosd read"},
    };
    for (const auto& [service, opcode, name] : calls) {
        EXPECT_TRUE(rx::is_known_service(service));
        for (const Ports ports : {to(7000), to(7001), to(7007), to(5555)}) {
            EXPECT_EQ(called(rx_data({.service = service}, {opcode, 1}), ports), name);
            EXPECT_EQ(called(rx_data({.security_index = rxkad, .service = service}, {opcode, 1}), ports),
                      name);
        }
    }
}

TEST(Afs, AProcedureIsItsServiceAndOpcode) {
    EXPECT_EQ(checked_body<RxData>(rx_data({}, {132, volume, 1, 1})).procedure,
              (Procedure{.protocol = Protocol::rx, .program = 1, .number = 132}));
    EXPECT_EQ(checked_body<RxData>(rx_data({}, {206})).procedure.form, Procedure::Form::afs_callback);
}

TEST(Afs, AnUnknownNumberIsItsOwnName) {
    EXPECT_EQ(called(rx_data({}, {9999})), "rxafs 9999");
    EXPECT_EQ(called(rx_data({}, {9999}), to(7001)), "rxafscb 9999");
    EXPECT_EQ(called(rx_data({}, {65537}), to(7007)), "bozo 65537");
    EXPECT_EQ(called(rx_data({.service = 22314}, {132})), "22314 132");
    EXPECT_FALSE(rx::is_known_service(22314));
}

TEST(Afs, CollidingOpcodesGoByPortThenLength) {
    EXPECT_EQ(called(rx_data({}, {65538}), to(7000)), "rxafs StoreData64");
    for (const Ports ports : {to(7001), to(5555)}) {
        EXPECT_EQ(called(rx_data({}, {65536, 3}), ports), "rxafscb GetCE64");
        EXPECT_EQ(called(rx_data({}, {65537, 3}), ports), "rxafscb GetCellByNum");
        EXPECT_EQ(called(rx_data({}, {65538}), ports), "rxafscb TellMeAboutYourself");
    }
    EXPECT_EQ(called(rx_data({}, {65536, 1, volume, 1, 1}), to(5555)), "rxafs InlineBulkStatus");
    EXPECT_EQ(called(rx_data({}, {65537, volume, 1, 1, 0, 0, 0, 4096}), to(5555)), "rxafs FetchData64");
    EXPECT_EQ(called(rx_jumbogram({.flags = rx_flag::client}, 1, 1412, {65538}), to(5555)),
              "rxafs StoreData64");
    EXPECT_EQ(called(rx_data({}, {65540}), to(5555)), "rxafs GetCapabilities");
}

TEST(Afs, CiphertextIsNeverNamed) {
    const RxBytes hidden = rx_data({.security_index = rxkad}, {ciphertext, 132});
    EXPECT_EQ(called(hidden, to(7000)), "rxafs (encrypted)");
    EXPECT_EQ(called(hidden, to(7001)), "rxafscb (encrypted)");
    EXPECT_EQ(called(hidden, to(7007)), "bozo (encrypted)");
    EXPECT_EQ(called(hidden, {.source = 7000, .destination = 5555}), "rxafscb (encrypted)");
    EXPECT_EQ(called(rx_data({.security_index = rxkad, .service = 52}, {132, 1})), "vl (encrypted)");
    EXPECT_EQ(called(rx_data({.security_index = rxkad}, {132})), "rxafs (encrypted)") << "it lacks its FID";
    for (const std::uint8_t index : RxBytes{1, 3, 4, 5, 6})
        EXPECT_EQ(called(rx_data({.security_index = index}, {132, volume, 1, 1})), "rxafs (encrypted)");
}

TEST(Afs, EncryptedCallsToOneServerAreOneProcedure) {
    const auto procedure = [](std::uint32_t word, std::uint16_t port) {
        return checked_body<RxData>(rx_data({.security_index = rxkad}, {word, word}), to(port)).procedure;
    };
    EXPECT_EQ(procedure(ciphertext, 7000), procedure(ciphertext + 1, 7000));
    EXPECT_NE(procedure(ciphertext, 7000), procedure(ciphertext, 7007));
}

TEST(Afs, OnlyTheClientsFirstPacketHasAnOpcode) {
    EXPECT_EQ(called(rx_data({.sequence = 2}, {132})), "rxafs (unknown)");
    EXPECT_EQ(called(rx_data({.sequence = 2}, {132}), to(7007)), "bozo (unknown)");
    EXPECT_EQ(called(rx_data({.flags = 0}, {132}), {.source = 7001, .destination = 7000}),
              "rxafscb (unknown)");
    EXPECT_EQ(called(rx_data({.flags = 0}, {132}), {.source = 7000, .destination = 7001}), "rxafs (unknown)");
    EXPECT_EQ(called(rx_data({.service = 409}, {})), "rxstats (unknown)");
}

TEST(Afs, FindsTheVolume) {
    EXPECT_EQ(volume_of({132, volume, 1, 1}), volume);
    EXPECT_EQ(volume_of({132, volume, 1, 1}, {.security_index = rxkad}), volume);
    EXPECT_EQ(volume_of({149, volume}), volume);
    for (const std::uint32_t bulk : {147U, 155U, 65536U})
        EXPECT_EQ(volume_of({bulk, 2, volume, 1, 1, 9, 1, 1}), volume);
    EXPECT_EQ(volume_of({108, volume, 2, 0}, {.service = 4}), volume);
    EXPECT_EQ(volume_of({121, 2, volume}, {.service = 4}), volume);
    EXPECT_EQ(volume_of({518, volume, 0}, {.service = 52}), volume);
}

TEST(Afs, InventsNoVolume) {
    EXPECT_FALSE(volume_of({160, 2, 1}));
    EXPECT_FALSE(volume_of({147, 0, 5}));
    EXPECT_FALSE(volume_of({104, 17}, {.service = 4})) << "a transaction id";
    EXPECT_FALSE(volume_of({132, volume, 1, 1}, {.sequence = 2}));
    EXPECT_FALSE(volume_of({132, volume, 1, 1}, {.security_index = 4}));
    EXPECT_FALSE(volume_of({ciphertext, volume, 1, 1}, {.security_index = rxkad}));
}

RxData first_packet(const Xdr& request, const RxHeader& header = {}) {
    return checked_body<RxData>(rx_data(header, request));
}

TEST(Afs, OnlyACallAboutOneFileHasAFid) {
    constexpr Fid fid{volume, 7, 9};
    EXPECT_EQ(first_packet({132, volume, 7, 9}).fid, fid);
    EXPECT_EQ(first_packet({155, 1, volume, 7, 9}).fid, fid);
    EXPECT_FALSE(first_packet({155, 2, volume, 7, 9, volume, 8, 9}).fid);
    EXPECT_FALSE(first_packet({150, volume, 2, 1, 5000}).fid) << "a volume and its quota";
    EXPECT_FALSE(first_packet({132, volume, 7}).fid);
}

TEST(Afs, VolserverCallsOpenUseAndEndTransactions) {
    const auto told = [](const Xdr& request) {
        const RxData data = first_packet(request, {.service = 4});
        return std::tuple(data.step, data.transaction, data.volume.value_or(0));
    };
    constexpr std::uint32_t name = 0x726f6f74;
    EXPECT_EQ(told({108, volume, 0, 4}), std::tuple(TransactionStep::opens, 0U, volume));
    EXPECT_EQ(told({100, 0, 4, name, 0, volume - 1, volume}), std::tuple(TransactionStep::opens, 0U, volume));
    EXPECT_EQ(told({109, 17, 0}), std::tuple(TransactionStep::uses, 17U, 0U));
    EXPECT_EQ(told({104, 17}), std::tuple(TransactionStep::ends, 17U, 0U));
    EXPECT_EQ(told({114, 4, name, 0, volume, 0}), std::tuple(TransactionStep::none, 0U, volume));

    constexpr RxHeader reply{.flags = rx_flag::last, .service = 4};
    EXPECT_EQ(first_packet({17}, reply).transaction, 17U);
    EXPECT_EQ(first_packet({volume, 17}, reply).transaction, 17U);
    EXPECT_EQ(first_packet({17, 17, 17}, reply).transaction, 0U);
    EXPECT_EQ(first_packet({17}, {.flags = rx_flag::last}).transaction, 0U) << "a fileserver's reply";
}

TEST(Afs, LevelAuthShowsTheVolumeAndFid) {
    constexpr RxHeader sealed{.security_index = rxkad};
    constexpr Fid fid{volume, 7, 9};
    const RxData status = first_packet({ciphertext, ciphertext, volume, 7, 9}, sealed);
    EXPECT_EQ(status.procedure.form, Procedure::Form::encrypted);
    EXPECT_EQ(status.volume, volume);
    EXPECT_EQ(status.fid, fid);
    EXPECT_EQ(first_packet({ciphertext, ciphertext, volume, 7, 9, 0}, sealed).fid, fid) << "padded to blocks";
    EXPECT_EQ(first_packet({ciphertext, ciphertext, 1, volume, 7, 9}, sealed).fid, fid);
    EXPECT_EQ(volume_of({ciphertext, ciphertext, 2, volume, 7, 9, volume, 8, 9}, sealed), volume);
    EXPECT_EQ(volume_of({ciphertext, ciphertext, volume, 0, 4}, {.security_index = rxkad, .service = 4}),
              volume);
    const Xdr store{ciphertext, ciphertext, volume, 7, 9, 0, 0};
    EXPECT_EQ(checked_body<RxData>(rx_jumbogram(sealed, 1, 100, store)).fid, fid);
}

TEST(Afs, LevelAuthTakesNoOtherArgumentForAVolume) {
    constexpr RxHeader sealed{.security_index = rxkad};
    constexpr std::uint32_t text = 0x726f6f74;
    EXPECT_FALSE(volume_of({ciphertext, ciphertext, 16, text, text, text, text}, sealed))
        << "a volume's name";
    EXPECT_FALSE(volume_of({ciphertext, ciphertext, 0x44010203}, sealed)) << "an address";
    EXPECT_FALSE(volume_of({65560, volume, 7, 9, 0}, sealed)) << "an unknown opcode in the clear";
    EXPECT_FALSE(
        volume_of({ciphertext, ciphertext, 17, 1700000000, 0}, {.security_index = rxkad, .service = 4}))
        << "a date";
    EXPECT_FALSE(volume_of({ciphertext, ciphertext, volume, 7, 9}, {.security_index = rxkad, .service = 73}));
}

TEST(Afs, LevelCryptNeverPassesForAVolume) {
    std::mt19937 random(1);  // NOLINT(cert-msc*,bugprone-random-generator-seed): the same bytes in every run.
    for (unsigned round = 0; round < 50000; ++round) {
        RxBytes body(8 * (3 + round % 10));
        for (std::uint8_t& byte : body) byte = static_cast<std::uint8_t>(random());
        const RxBytes bytes = rx_packet(RxType::data, {.security_index = rxkad}, body);
        const auto packet = rx::decode({.head = bytes, .length = static_cast<std::uint32_t>(bytes.size())});
        ASSERT_FALSE(std::get<RxData>(packet.value().body).volume) << round;
    }
}

TEST(Afs, AnUnsealedRequestIsReadAsFarAsItGoes) {
    const RxBytes header = rx_packet(RxType::data, {.call_number = 5, .security_index = rxkad});
    const RxPacket packet = rx::decode_unsealed(header, Xdr{65538, volume, 7, 9}.bytes()).value();
    EXPECT_EQ(packet.call_number, 5U);
    EXPECT_EQ(procedure_name(std::get<RxRequest>(packet.body).procedure), "StoreData64");
    EXPECT_EQ(std::get<RxRequest>(packet.body).fid, (Fid{volume, 7, 9}));
    EXPECT_FALSE(std::get<RxRequest>(rx::decode_unsealed(header, Xdr{65538}.bytes()).value().body).volume);
    EXPECT_FALSE(rx::decode_unsealed(header, {}));
}

// A name that is missing or doubled anywhere in a run of codes moves the run's last name.
TEST(Afs, EachRunOfAbortCodesEndsAtItsLastName) {
    const std::vector<std::pair<std::int32_t, std::string>> last = {
        {0, "OK"},
        {-1, "RX_CALL_DEAD"},
        {-450, "RXGEN_CC_MARSHAL"},
        {-100, "VRESTARTING"},
        {40, "ELOOP"},
        {113, "VSALVAGING"},
        {49733498, "UAEMEDIUMTYPE"},
        {19270412, "RXKADILLEGALLEVEL"},
        {1233242891, "RXGK_BAD_QOP"},
        {5413, "UMUTEXDESTROY"},
        {39436, "BZENCREQ"},
        {267282, "PRNAMETOOLONG"},
        {363552, "VL_DBBAD"},
        {1492325137, "VOLSERFAILEDOP"},
        {-999, "-999"},
    };
    for (const auto& [code, name] : last) {
        EXPECT_EQ(status_name({Status::Table::rx, code}), name);
        EXPECT_EQ(is_error({Status::Table::rx, code}), code != 0);
    }
}

TEST(Afs, NoAbortCodeHasTwoNames) {
    std::set<std::int32_t> codes;
    for (const StatusName& entry : status_table(Status::Table::rx).names)
        EXPECT_TRUE(codes.insert(entry.code).second) << entry.name;
}

}  // namespace
}  // namespace rpcscope::test
