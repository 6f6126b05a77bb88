#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "top/controls.h"
#include "unit/output/sample_incident.h"

namespace rpcscope::top {
namespace {

using namespace samples;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr Canvas plain;

State showing(State state, Report report) {
    return after_period(std::move(state),
                        std::make_shared<const PeriodReport>(PeriodReport{std::move(report)}));
}

State showing(State state, const std::vector<Call>& calls, const Filters& filters = {}) {
    Aggregate builder(filters);
    for (const Call& each : calls) builder.on_call(each);
    return showing(std::move(state), builder.build(facts()));
}

State typing(State state, std::string bytes) {
    for (const Key pressed : take_keys(bytes, false)) state = after_key(std::move(state), pressed, plain);
    return state;
}

std::string screen(const State& state) {
    std::string text;
    for (const std::string& line : draw(state, plain)) text += line + '\n';
    return text;
}

Call open_call(std::uint64_t serial, Duration age) {
    Call opened = call(lookup3, {{Phase::lock, age}}, "192.0.2." + std::to_string(serial));
    opened.id.serial = serial;
    opened.outcome = Outcome::open;
    opened.open_state = OpenState{Phase::lock};
    return opened;
}

TEST(Keys, ASequenceMayComeInPieces) {
    std::string bytes = "j\x1b";
    EXPECT_THAT(take_keys(bytes, true), ElementsAre(key('j')));
    EXPECT_THAT(take_keys(bytes += "[6", true), IsEmpty());
    EXPECT_THAT(take_keys(bytes += "~\x1bOA\x1b[1;5C\xc3\xa9\x1b", true),
                ElementsAre(Key::page_down, Key::up));
    EXPECT_THAT(take_keys(bytes, false), ElementsAre(Key::escape));
}

TEST(Frame, RatesCountTheCallsThatEndedInTheWindow) {
    const std::string text = screen(showing({}, incident()));
    EXPECT_THAT(text, HasSubstr("last 10 s to 09:30:10 UTC"));
    EXPECT_THAT(text, HasSubstr("1,200/s, 0.0 errors/s, 8 in flight, oldest 900ms"));
    EXPECT_THAT(text, ContainsRegex("nfs3 GETATTR +900 +0.0 +0 "));
    EXPECT_THAT(text, ContainsRegex("nfs3 LOOKUP +0.0 +0.0 +8 +- +- +[0-9]+% +L+\n"));
    EXPECT_THAT(text, HasSubstr("Calls may be missing: 1,234 events lost"));
    EXPECT_THAT(text, HasSubstr("deadlock"));
}

TEST(Frame, FitsAnyScreenAfterAnyKeysAndKeepsNamesAsText) {
    const std::string hostile = "\x1b[2J\xff\n\xc3\xa9" + std::string(200, 'x');
    const std::vector<Key> keys{key('1'), key('2'),   key('3'), key('4'),    key('5'),  key('6'),
                                key('s'), key('r'),   key('/'), key('p'),    key('f'),  key('?'),
                                Key::up,  Key::enter, Key::end, Key::escape, Key::down, Key::page_down};
    const Report report = incident(hostile);
    std::seed_seq seed{1};
    std::mt19937 random(seed);
    State state{.targets = hostile};
    for (int step = 0; step < 3000; ++step) {
        const Canvas canvas{{1 + random() % 140, 1 + random() % 40}, random() % 2 == 0};
        if (step % 50 == 49) state = showing(state, step % 200 == 199 ? Report() : report);
        state = after_key(state, keys[random() % keys.size()], canvas);
        const std::vector<std::string> lines = draw(state, canvas);
        ASSERT_EQ(lines.size(), canvas.size.rows);
        for (const std::string& line : lines) {
            ASSERT_LE(display_width(line), canvas.size.columns) << line;
            ASSERT_EQ(line.find("\x1b[2J"), std::string::npos);
            ASSERT_EQ(line.find_first_of(canvas.colour ? "\xff\n" : "\xff\n\x1b"), std::string::npos);
        }
    }
}

TEST(Frame, ANarrowScreenHasWholeFiguresOrNone) {
    const State state = showing({}, std::vector(12340, call(getattr3, 1ms)));
    for (std::size_t columns = 1; columns < 80; ++columns) {
        for (const std::string& line : draw(state, {{columns, 24}}))
            EXPECT_THAT(line, Not(ContainsRegex("^(>|Calls|Latency).* (1|1,|1,2|1,23|1\\.0*m?)$")))
                << columns;
    }
}

TEST(Controls, TheCursorReachesEveryRowAndFollowsItsCall) {
    std::vector<Call> calls;
    for (int serial = 1; serial <= 100; ++serial) calls.push_back(open_call(serial, 200ms - serial * 1ms));
    State state = typing(showing({}, calls), "4");
    for (int serial = 1; serial < 100; ++serial, state = typing(state, "j"))
        ASSERT_THAT(screen(state), ContainsRegex("\n> nfs3[^\n]*192.0.2." + std::to_string(serial) + ":914"));
    EXPECT_THAT(screen(typing(state, "j")), HasSubstr("100/100"));

    calls.erase(calls.begin(), calls.begin() + 90);
    EXPECT_THAT(screen(showing(state, calls)), HasSubstr(" 10/10"));
}

TEST(Controls, AnOpenedCallIsFollowedToItsEndAndOutlastsTheWindow) {
    State state = typing(showing({}, {open_call(7, 1s)}), "4\r");
    EXPECT_THAT(screen(state), HasSubstr("in flight for 1.00s, now in lock"));

    Call ended = open_call(7, 2s);
    ended.outcome = Outcome::answered;
    ended.open_state.reset();
    state = showing(state, {open_call(8, 3s), ended});
    EXPECT_THAT(screen(state), HasSubstr("answered after 2.00s"));
    EXPECT_THAT(screen(state), Not(HasSubstr("no longer listed")));

    state = showing(state, {open_call(8, 4s)});
    EXPECT_THAT(screen(state), HasSubstr("answered after 2.00s"));
    EXPECT_THAT(screen(state), HasSubstr("no longer listed"));
}

TEST(Controls, PauseHoldsTheFiguresUntilItEnds) {
    const State paused = typing(showing({}, {open_call(1, 1s)}), "p");
    const State later = showing(paused, {open_call(1, 5s)});
    EXPECT_EQ(screen(later), screen(paused));
    EXPECT_THAT(screen(typing(later, "p")), HasSubstr("oldest 5.00s"));
    EXPECT_THAT(screen(showing(typing({}, "ppp"), incident())), HasSubstr("PAUSED"));
}

TEST(Controls, KeysAreTextWhileAFilterIsTyped) {
    const State state = typing(showing({}, incident()), "/wriq\x7f");
    EXPECT_FALSE(state.wants_to_quit);
    EXPECT_THAT(screen(state), HasSubstr("> nfs4 WRITE"));
    EXPECT_THAT(screen(state), Not(HasSubstr("nfs3 GETATTR")));
    EXPECT_THAT(screen(typing(state, "zz\r")), HasSubstr("No row matches"));
    EXPECT_TRUE(typing(state, "\rq").wants_to_quit);
}

TEST(Listings, SlowerThanRestrictsTheCallsListedAndNoFigure) {
    const State state = showing({}, {open_call(1, 90ms), open_call(2, 10ms)}, {.slower_than = 50ms});
    EXPECT_THAT(screen(typing(state, "4")), HasSubstr("2 in flight"));
    EXPECT_THAT(screen(typing(state, "4")), HasSubstr(" 1/1"));
}

TEST(Listings, ALongAddressKeepsItsEnd) {
    const State state = showing({}, {call(getattr3, 1ms, "2001:db8:1111:2222:3333:4444:5555:6789")});
    EXPECT_THAT(screen(typing(state, "2")), ContainsRegex("> 2001:db8[^ ]*\\.\\.[^ ]*:6789 "));
}

}  // namespace
}  // namespace rpcscope::top
