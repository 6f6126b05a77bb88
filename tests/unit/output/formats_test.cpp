#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "base/text.h"
#include "base/units.h"
#include "output/json/record_json.h"
#include "output/json/report_json.h"
#include "output/phase_style.h"
#include "output/text/summary.h"
#include "output/text/text_page.h"
#include "unit/output/sample_incident.h"

namespace rpcscope {
namespace {

using namespace samples;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string json_string(std::string_view text) {
    std::string out;
    append_json_string(out, text);
    return out;
}

TEST(SafeText, ControlsAndInvalidBytesAreEscaped) {
    EXPECT_EQ(printable("é\x1b[2J\n\xff\xc2\x9b\xc0\xaf\xe2\x82"),
              R"(é\x1b[2J\x0a\xff\xc2\x9b\xc0\xaf\xe2\x82)");
    EXPECT_EQ(json_string("\"\\\n\x7f\xff\U0001f600"), R"("\"\\\u000a\u007f\ufffd\ud83d\ude00")");
    EXPECT_EQ(json_string("\xed\xa0\x80"), R"("\ufffd\ufffd\ufffd")");
    EXPECT_EQ(clip("éééééé", 5), "ééé..");
}

TEST(SafeText, WideCharactersTakeTwoColumnsAndAccentsNone) {
    EXPECT_EQ(display_width("\u9501\u5b9ae\u0301"), 5U);
    EXPECT_EQ(clip("\u9501\u9501\u9501\u9501", 5), "\u9501..");
    EXPECT_EQ(shortened("\u4e00\u4e8c\u4e09\u56db\u4e94\u516d", 9), "\u4e00..\u4e94\u516d");

    TextPage page({});
    page.table({{"LOCK", "WAITS"}, {{{"\u9501\u9501\u9501", "1"}}, {{"stats", "22"}}}});
    EXPECT_EQ(page.text(), "LOCK    WAITS\n\u9501\u9501\u9501      1\nstats      22\n");
}

TEST(Units, KeepToThreeDigits) {
    EXPECT_EQ(duration_text(850ns), "850ns");
    EXPECT_EQ(duration_text(12340us), "12.3ms");
    EXPECT_EQ(duration_text(999999us), "1.00s");
    EXPECT_EQ(duration_text(4014s), "66.9min");
    EXPECT_EQ(duration_text(3h), "3.00h");
    EXPECT_EQ(count_text(1234567), "1,234,567");
    EXPECT_EQ(bytes_text(4096), "4.00KiB");
}

TEST(PhaseBar, FillsItsWidthInProportion) {
    const Call sample = call(getattr3, {{Phase::socket_queue, 69ms}, {Phase::cpu, 1ms}, {Phase::lock, 30ms}});
    EXPECT_EQ(Terminal().phase_bar(sample.phases, 10), "qqqqqqqLLL");
    EXPECT_EQ(display_width(Terminal{.colour = true}.phase_bar(sample.phases, 10)), 10U);
    EXPECT_EQ(Terminal().phase_bar({}, 10), "");
}

TEST(PhaseBar, NoTwoPhasesLookAlike) {
    std::set<char> letters;
    std::set<int> colours;
    for (const PhaseStyle& style : phase_styles) {
        letters.insert(style.letter);
        colours.insert(style.terminal_colour);
    }
    EXPECT_EQ(letters.size(), all_phases.size());
    EXPECT_EQ(colours.size(), all_phases.size());
}

TEST(CallJson, HasItsKeysAndOnlyLongWaits) {
    Call write = call(write4, {{Phase::cpu, 90us}, {Phase::lock, 2ms}});
    write.minor_version = 1;
    write.operations = {{53, 22, 38}, 3};
    write.object = 0xbeef;
    write.arrival_seen = false;
    write.waits = {lock_wait(0xb0, 10us), lock_wait(0xa0, 1990us, stack({"main", "take"}))};
    CallRecord record;
    Describer(1ms).describe_call(write, record);
    std::string line;
    append_json(line, record);
    EXPECT_EQ(line, R"({"id":1,"role":"server","pid":812,"protocol":"oncrpc","transport":"tcp",)"
                    R"("local":"192.0.2.1:2049","peer":"192.0.2.7:914","xid":77,"program":"nfs","version":4,)"
                    R"("procedure":"COMPOUND","operation":"WRITE","program_number":100003,)"
                    R"("procedure_number":1,"minor_version":1,"operations":["SEQUENCE","PUTFH","WRITE"],)"
                    R"("object":"0000beef","file":"0000beef","outcome":"answered","status":"NFS4_OK",)"
                    R"("start":"2026-01-05T09:30:00.123456789Z","arrival_seen":false,"total_ns":2090000,)"
                    R"("phases_ns":{"cpu":90000,"lock":2000000},"request_bytes":100,"reply_bytes":40,)"
                    R"("resends":0,"waits":[{"tid":820,"count":1,"phase":"lock","wait_ns":1990000,)"
                    R"("lock":{"name":"0xa0","address":"0xa0","kind":"rwlock"},"stack":["main","take"]}]})");
}

std::string json_of(const Call& call) {
    CallRecord record;
    Describer(1ms).describe_call(call, record);
    std::string line;
    append_json(line, record);
    return line;
}

TEST(CallJson, AWaitHasItsHolderAndWhatThatWaitedFor) {
    const Call rename = call(rename3, 1ms);
    Call lookup = call(lookup3, {{Phase::lock, 2ms}});
    lookup.waits = {
        held_by(lock_wait(0xa0, 2ms), blocked(holder(stack({"give"}), &rename), io_wait("renameat", 2ms)))};
    EXPECT_THAT(json_of(lookup),
                HasSubstr(R"("holder":{"pid":812,"tid":819,"name":"svc_1","stack":["give"],"released":true,)"
                          R"("call":{"id":1,"xid":77,"peer":"192.0.2.7:914","program":"nfs","version":3,)"
                          R"("procedure":"RENAME"},"doing":"io","blocked_in":{"tid":819,"count":1,)"
                          R"("phase":"io","wait_ns":2000000,"system_call":"renameat","stack":[]}})"));
}

TEST(CallJson, AnRxCallHasItsOwnIdentityAndLinks) {
    Call fetch = call(fetch_data, {{Phase::downstream, 2ms}});
    fetch.rx = RxDetails{1, 2, 3, 4, 5, 6, 7, true, Role::client};
    fetch.round_trips.add(10us);
    fetch.round_trips.add(30us);
    fetch.parent = Work(CallRef{.serial = 42});
    fetch.waits = {
        {.phase = Phase::downstream, .duration = 2ms, .awaited = std::make_shared<const CallRef>(fetch.id)}};
    const std::string line = json_of(fetch);
    EXPECT_THAT(line, HasSubstr(R"("rx":{"epoch":1,"cid":2,"call":3,"resends_sent":4,"resends_received":5,)"
                                R"("resends_spurious":6,"busy_packets":7,"abort_throttled":true,)"
                                R"("owed_by":"client"},"parent":42,)"));
    EXPECT_THAT(line, HasSubstr(R"("rtt_ns":{"min":10000,"mean":20000,"max":30000})"));
    EXPECT_THAT(line, HasSubstr(R"("awaited":{"id":1,"peer":"192.0.2.7:914","program":"rxafs")"));
    EXPECT_THAT(line, Not(HasSubstr("xid")));
}

TEST(ReportJson, TransportCountsAreInThePeersRowAndInResends) {
    Aggregate builder;
    Call fetch = call(fetch_data, 1ms);
    fetch.rx = RxDetails{.resends_sent = 4,
                         .resends_received = 5,
                         .resends_spurious = 6,
                         .busy_packets = 7,
                         .abort_throttled = true};
    fetch.rx->packets_sent = 40;
    fetch.rx->packets_received = 50;
    builder.on_call(fetch);
    builder.on_retransmission({Retransmission::Kind::rx_resend_sent, fetch.id.flow});
    std::string json = report_json(builder.build(facts()));
    std::erase_if(json, [](char letter) { return letter == ' ' || letter == '\n'; });
    const std::string counts =
        R"("rx_sent":5,"rx_received":5,"rx_spurious":6,"busy_packets":7,"throttled_aborts":1})";
    EXPECT_THAT(json, HasSubstr(counts + R"(],"objects")"));
    EXPECT_THAT(json, HasSubstr(counts + R"(,"concurrency")"));
    const std::string packets = R"("rx_packets":{"sent":41,"received":50},)";
    EXPECT_THAT(json, HasSubstr(packets + R"("tcp_retransmits")"));
    EXPECT_THAT(json, HasSubstr(packets + R"("resends")"));
}

std::size_t widest_line(const std::string& text) {
    std::istringstream lines(text);
    std::size_t widest = 0;
    for (std::string line; std::getline(lines, line);) widest = std::max(widest, display_width(line));
    return widest;
}

TEST(Summary, ShowsEachPartOfAnIncident) {
    const std::string text = text_summary(incident(), {});
    for (const char* pattern :
         {"ganesha.nfsd \\(pid 812\\)", "SLOWEST CALL [^\n]*\nnfs3 RENAME ",
          "WARNING +Calls may be missing: 1,234 events lost", "12,009 served", "LL lock 42%",
          "nfs4 WRITE +3,000 ", "nfs3 RENAME [^\n]* i+\n", "2001:db8::17 +3,000 ", "5eed0000",
          "rwlock 0x7f3a5c0012a0 +8 +7.20s", "1 reply to a call that", "--debug-dir", "OPEN AT THE END",
          "BLOCKED AT THE END", "192.0.2.9:914 +68.4KiB +TLS", "1 duplicate call"}) {
        EXPECT_THAT(text, ContainsRegex(pattern));
    }
}

TEST(Summary, LeadsWithFindingsAndShowsStacksFromTheProgramsOwnFrame) {
    const std::string text = text_summary(incident(), {.columns = 132});
    EXPECT_LT(text.find("\nslow_storage   1 RENAME and 8 LOOKUPs waited"), text.find("\nCalls "));
    EXPECT_THAT(
        text,
        HasSubstr(
            "  LOOKUP waited in libganesha_nfsd.so.4.3+0x12f0 < (2 unnamed) < svc_worker < start_thread\n"
            "  Held by RENAME (xid 0x0000004d) in nfs3_rename\n"));
    EXPECT_THAT(text,
                ContainsRegex("nfs4 WRITE +3 +30.0ms +75%\n  100% libc.so.6\\+0x1500 under nfs4_op_write\n"
                              "ganesha.nfsd outside calls +1 +10.0ms +25%\n  100% lru_run\n"));
}

TEST(Summary, NamesThePhaseThatGrowsWithCallsInFlight) {
    Aggregate builder;
    Call next = call(getattr3, 100us);
    for (int round = 0; round < 20; ++round) {
        next.start += 1s;
        builder.on_call(next);
    }
    EXPECT_THAT(text_summary(builder.build(facts()), {}), Not(HasSubstr("DONE/S")));
    for (int round = 0; round < 20; ++round) {
        next.start += 1s;
        builder.on_call(next);
        Call second = call(getattr3, {{Phase::cpu, 100us}, {Phase::lock, 3ms}});
        second.start = next.start + 1us;
        builder.on_call(second);
    }
    const std::string text = text_summary(builder.build(facts()), {});
    EXPECT_THAT(text, HasSubstr("lock grows most, from 0ns to 3.00ms a call"));
    EXPECT_THAT(text, HasSubstr("DONE/S"));
}

TEST(Summary, ALongStackGoesOnBelow) {
    EXPECT_THAT(text_summary(incident(), {}), HasSubstr("< svc_worker\n    < start_thread\n"));
}

TEST(Summary, KeepsALongProcedureOnItsRow) {
    Report report = incident();
    report.procedures.front().name = {"rxafs", 0, "GiveUpAllCallBacks"};
    EXPECT_THAT(text_summary(report, {}), ContainsRegex("\nrxafs GiveUpAllCallBacks +8 "));
}

TEST(Summary, FitsTheTerminalAndStaysHarmlessWhateverTheNames) {
    Report report = incident("\x1b[2J\r\xff" + std::string(300, 'x'));
    report.peers.front().address = "2001:db8:1111:2222:3333:4444:5555:6666";
    report.procedures.front().name.operation = "BIND_CONN_TO_SESSION";
    report.procedures.front().figures.calls = report.procedures.front().figures.errors = 9'999'999'999;
    const std::string plain = text_summary(report, {});
    EXPECT_EQ(plain.find_first_of("\x1b\r\xff"), std::string::npos);
    EXPECT_EQ(widest_line(plain), 80U);
    EXPECT_THAT(plain, HasSubstr(report.peers.front().address));
    EXPECT_EQ(widest_line(text_summary(report, {.columns = 132, .colour = true})), 132U);
}

TEST(Summary, NegligibleLockWaitsAreNotContention) {
    Aggregate builder;
    Call brief = call(getattr3, {{Phase::cpu, 1s}, {Phase::lock, 2ms}});
    brief.waits = {lock_wait(0xa0, 2ms)};
    builder.on_call(brief);
    builder.on_lock_wait({.wait = brief.waits[0]});
    const std::string text = text_summary(builder.build(facts()), {});
    EXPECT_THAT(text, Not(HasSubstr("LOCK")));
    EXPECT_THAT(text, Not(HasSubstr("WARNING")));
}

TEST(Summary, SaysWhyThereAreNoCalls) {
    Aggregate builder(Filters{.procedures = {"WRTIE"}});
    EXPECT_THAT(text_summary(builder.build(facts()), {}), testing::EndsWith("\n\nNo calls were seen.\n"));
    builder.on_call(call(write4, 1ms));
    EXPECT_THAT(text_summary(builder.build(facts()), {}), HasSubstr("No calls matched the filters."));
}

}  // namespace
}  // namespace rpcscope
