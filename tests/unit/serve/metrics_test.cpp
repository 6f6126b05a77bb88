#include <gmock/gmock.h>

#include "serve/call_counter.h"
#include "serve/exposition.h"
#include "serve/http_reply.h"
#include "unit/layers.h"

namespace rpcscope {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

Call call_of(const Procedure& procedure, Status status = {}, Duration took = 1ms) {
    Call call{.id = {.procedure = procedure}, .outcome = Outcome::answered, .status = status};
    call.phases[Phase::cpu] = took;
    return call;
}

std::string page_of(const CallCounter& counter) {
    return exposition({.counters = counter.counters()}, {});
}

LockWait wait_for(const std::string& name) {
    return {.wait = {.duration = 1s, .lock = Lock{.name = std::make_shared<const std::string>(name)}}};
}

TEST(Labels, InventedNumbersAddNoRowsAndCrowdOutNothing) {
    using Form = Procedure::Form;
    CallCounter counter(0);
    for (std::uint32_t number = 1'000'000; number < 1'010'000; ++number) {
        const auto code = static_cast<std::int32_t>(number);
        for (const Procedure& procedure : std::initializer_list<Procedure>{
                 {.program = number, .version = number, .number = number},
                 {.program = 100003, .version = number, .number = 1, .operation = number},
                 {.program = 100003, .version = 3, .number = number},
                 {.program = 100003, .version = 4, .number = 1, .operation = number},
                 {.form = Form::nfs_callback, .program = number, .version = number, .number = 1},
                 {.protocol = Protocol::rx, .form = Form::encrypted, .program = number},
                 {.protocol = Protocol::rx, .program = 1, .number = number}})
            counter.on_call(call_of(procedure, {Status::Table::rx, number % 2 == 0 ? code : -code}));
    }
    counter.on_call(
        call_of({.program = 100003, .version = 4, .number = 1, .operation = 38}, {Status::Table::nfs4, 28}));

    EXPECT_EQ(counter.counters().procedures.size(), 8U);
    EXPECT_EQ(counter.counters().errors.size(), 5U);
    const std::string page = page_of(counter);
    EXPECT_THAT(page, HasSubstr(R"(calls_total{role="server",program="nfs",version="4",procedure="COMPOUND",)"
                                "operation=\"WRITE\",outcome=\"answered\"} 1\n"));
    EXPECT_THAT(page, HasSubstr("{role=\"server\",program=\"rxafs\",procedure=\"other\"} 10000\n"));
    EXPECT_THAT(page, HasSubstr("program=\"nfs\",status=\"NFS4ERR_NOSPC\"} 1\n"));
}

TEST(Labels, LockNamesAreCappedAndStayText) {
    CallCounter counter(0);
    counter.on_lock_wait(wait_for("a\"} 1\nb\\\xff"));
    counter.on_lock_wait(wait_for("0x7f3a5c0012a0"));
    for (int number = 0; number < 10'000; ++number)
        counter.on_lock_wait(wait_for("f" + std::to_string(number)));

    EXPECT_EQ(counter.counters().locks.at(LockKind::mutex).size(), CallCounter::most_locks + 1);
    const std::string page = page_of(counter);
    EXPECT_THAT(page, HasSubstr(R"(lock_waits_total{lock="a\"} 1\\x0ab\\\\xff",kind="mutex"} 1)"));
    EXPECT_THAT(page, HasSubstr("lock_wait_seconds_total{lock=\"other\",kind=\"mutex\"} 9490\n"));
    EXPECT_THAT(page, Not(HasSubstr("0x7f")));
}

TEST(Counters, ABoundIsInclusiveAndOnlyAnsweredCallsHaveADuration) {
    CallCounter counter(0);
    const Procedure null{.program = 100003, .version = 3};
    for (const Duration took : {Duration(1ms), 1ms + 1ns, Duration(61s)})
        counter.on_call(call_of(null, {}, took));
    for (const Outcome outcome : {Outcome::unanswered, Outcome::replayed}) {
        Call call = call_of(null);
        call.outcome = outcome;
        counter.on_call(call);
    }
    const std::string page = page_of(counter);
    for (const char* sample :
         {"le=\"0.0005\"} 0\n", "le=\"0.001\"} 1\n", "le=\"60\"} 2\n", "le=\"+Inf\"} 3\n",
          "outcome=\"unanswered\"} 1\n", "phase=\"cpu\"} 61.003000001\n"})
        EXPECT_THAT(page, HasSubstr(sample));
    EXPECT_EQ(counter.counters().procedures.begin()->second.resends, 1U);
}

TEST(Counters, ASumOfTimesDoesNotWrapAround) {
    TimeSum sum;
    for (int count = 0; count < 4; ++count) sum += Duration::max();
    EXPECT_DOUBLE_EQ(sum.seconds(), 0x1p65 / 1e9);
}

std::string status_of(std::string_view request, const char* page = "up 1\n") {
    const auto reply = reply_to(
        request, [&] { return page != nullptr ? std::make_shared<const std::string>(page) : nullptr; });
    return reply ? reply->head.substr(9, 3) : "more";
}

TEST(Http, ARequestIsAnsweredOnceItIsWhole) {
    const std::string_view request = "GET /metrics?x=1 HTTP/1.1\r\nHost: nfs1\r\n\r\n";
    for (std::size_t size = 0; size < request.size(); ++size)
        EXPECT_EQ(status_of(request.substr(0, size)), "more") << size;
    EXPECT_EQ(status_of(request), "200");
    EXPECT_EQ(status_of(request, nullptr), "503");
    EXPECT_EQ(status_of("GET http://nfs1:9749/metrics HTTP/1.0\n\n"), "200");
    EXPECT_EQ(status_of("GET /metricsx HTTP/1.1\r\n\r\n"), "404");
    for (const char* bad :
         {"\r\n\r\n", "GET\r\n", "GET HTTP/1.1\r\n\r\n", "GET  HTTP/1.1\n\n", "PRI * HTTP/2.0\r\n"})
        EXPECT_EQ(status_of(bad), "400") << bad;
    EXPECT_EQ(status_of(std::string(most_request_bytes, 'A')), "431");
    EXPECT_EQ(reply_to("HEAD / HTTP/1.1\r\n\r\n", {})->body, nullptr);
}

}  // namespace
}  // namespace rpcscope
